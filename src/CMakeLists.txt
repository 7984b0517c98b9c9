add_library(orlop_settings INTERFACE)
target_include_directories(orlop_settings INTERFACE . ../include)

if(WIN32)
  set(other_system posix)
  set(dependencies "")
else()
  find_package(Threads REQUIRED)
  set(other_system windows)
  set(dependencies Threads::Threads m ${CMAKE_DL_LIBS})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(gpu|kernels/vector|ops/image/decoder|ops/text/unicode)/")
list(FILTER sources EXCLUDE REGEX "/src/base/${other_system}/")
add_library(orlop_core OBJECT ${sources})
target_link_libraries(orlop_core PRIVATE orlop_settings)
set(objects $<TARGET_OBJECTS:orlop_core>)

if(ORLOP_MINIMAL)
  target_compile_definitions(orlop_settings INTERFACE OL_MINIMAL)
else()
  # minizip needs only zlib, whereas libzip would bring OpenSSL and bzip2 into every process.
  find_package(ZLIB REQUIRED)
  find_path(MINIZIP_INCLUDE_DIR minizip/zip.h)
  find_library(MINIZIP_LIBRARY minizip)
  if(NOT MINIZIP_INCLUDE_DIR OR NOT MINIZIP_LIBRARY)
    message(FATAL_ERROR "minizip was not found. Install it (on Debian, libminizip-dev), or build "
                        "without gzip and .npz by passing -DORLOP_MINIMAL=ON.")
  endif()
  target_include_directories(orlop_core SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS} ${MINIZIP_INCLUDE_DIR})
  list(APPEND dependencies
    $<BUILD_INTERFACE:${MINIZIP_LIBRARY}> $<BUILD_INTERFACE:ZLIB::ZLIB>
    $<INSTALL_INTERFACE:minizip> $<INSTALL_INTERFACE:z>)
endif()

if(ORLOP_IMAGE_DECODER)
  file(GLOB decoder_sources CONFIGURE_DEPENDS ops/image/decoder/*.c)
  target_sources(orlop_core PRIVATE ${decoder_sources})
  target_compile_definitions(orlop_settings INTERFACE OL_IMAGE_DECODER)
  target_include_directories(orlop_core SYSTEM PRIVATE ${JPEG_INCLUDE_DIRS} ${PNG_INCLUDE_DIRS})
  list(APPEND dependencies
    $<BUILD_INTERFACE:JPEG::JPEG> $<BUILD_INTERFACE:PNG::PNG>
    $<INSTALL_INTERFACE:jpeg> $<INSTALL_INTERFACE:png> $<INSTALL_INTERFACE:z> $<INSTALL_INTERFACE:m>)
endif()

# StringNormalizer, RegexFullMatch and Tokenizer. A wheel has them if their libraries are there.
if(ORLOP_UNICODE AND (NOT ORLOP_MINIMAL OR SKBUILD))
  find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
  find_library(UTF8PROC_LIBRARY utf8proc)
  find_path(PCRE2_INCLUDE_DIR pcre2.h)
  find_library(PCRE2_LIBRARY pcre2-8)
  if(UTF8PROC_INCLUDE_DIR AND UTF8PROC_LIBRARY AND PCRE2_INCLUDE_DIR AND PCRE2_LIBRARY)
    file(GLOB unicode_sources CONFIGURE_DEPENDS ops/text/unicode/*.c)
    target_sources(orlop_core PRIVATE ${unicode_sources})
    set_property(SOURCE ${unicode_sources} ops/ops.c
      APPEND PROPERTY COMPILE_DEFINITIONS OL_WITH_UNICODE)
    set_property(SOURCE lora/files/patterns.c APPEND PROPERTY COMPILE_DEFINITIONS OL_WITH_PCRE2)
    target_include_directories(orlop_core SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR} ${PCRE2_INCLUDE_DIR})
    list(APPEND dependencies
      $<BUILD_INTERFACE:${UTF8PROC_LIBRARY}> $<BUILD_INTERFACE:${PCRE2_LIBRARY}>
      $<INSTALL_INTERFACE:utf8proc> $<INSTALL_INTERFACE:pcre2-8>)
  elseif(NOT ORLOP_MINIMAL)
    message(FATAL_ERROR "utf8proc or PCRE2 was not found. Install them (on Debian, libutf8proc-dev "
                        "and libpcre2-dev), or pass -DORLOP_UNICODE=OFF.")
  else()
    string(APPEND lacks " It lacks text operators and adapters' regular expressions, which need "
                        "PCRE2 and utf8proc (on Debian, libpcre2-dev and libutf8proc-dev).")
  endif()
endif()

# Jansson, for safetensors and adapters' configs. A wheel has it if it is there.
if(NOT ORLOP_MINIMAL OR SKBUILD)
  find_path(JANSSON_INCLUDE_DIR jansson.h)
  find_library(JANSSON_LIBRARY jansson)
  if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
    set_property(SOURCE formats/json.c formats/safetensors_read.c formats/safetensors_write.c
      lora/files/config.c lora/files/write_config.c
      APPEND PROPERTY COMPILE_DEFINITIONS OL_WITH_JANSSON)
    target_include_directories(orlop_core SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
    list(APPEND dependencies $<BUILD_INTERFACE:${JANSSON_LIBRARY}> $<INSTALL_INTERFACE:jansson>)
  elseif(ORLOP_MINIMAL)
    string(APPEND lacks " It lacks checkpoints, safetensors and PEFT adapters, which need Jansson "
                        "(on Debian, libjansson-dev).")
  else()
    message(FATAL_ERROR "Jansson was not found. Install it (on Debian, libjansson-dev), or build "
                        "without safetensors by passing -DORLOP_MINIMAL=ON.")
  endif()
endif()

# pip hides a build's warnings, so the package repeats this one when it is imported.
if(lacks)
  string(CONCAT warning "Orlop was built without some of its libraries.${lacks} Install those, and "
                        "then Orlop again with pip's --force-reinstall --no-cache-dir.")
  message(WARNING "${warning}")
  set(orlop_build_warning "${warning}" PARENT_SCOPE)
endif()

# The vector kernels are compiled once for each instruction set.
file(GLOB vector_sources CONFIGURE_DEPENDS kernels/vector/*.c)
macro(add_instruction_set name)
  add_library(orlop_${name} OBJECT ${vector_sources})
  target_link_libraries(orlop_${name} PRIVATE orlop_settings)
  target_compile_options(orlop_${name} PRIVATE ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:orlop_${name}>)
endmacro()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_instruction_set(avx2 -mavx2 -mfma -mf16c -DOL_ISA_AVX2)
  if(ORLOP_SIMDE)
    find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
    # Vectors that the CPU lacks make long code, which takes minutes to optimize fully.
    add_instruction_set(avx512 -O1 -Wno-psabi -DOL_ISA_AVX512)
    target_include_directories(orlop_avx512 SYSTEM PRIVATE kernels/simd/emulated ${SIMDE_INCLUDE_DIR})
    set(offered OL_WITH_AVX2 OL_WITH_SIMDE)
  else()
    add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c
      -DOL_ISA_AVX512)
    set(offered OL_WITH_AVX2 OL_WITH_AVX512)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  add_instruction_set(neon -march=armv8.2-a+dotprod -DOL_ISA_NEON)
  set(offered OL_WITH_NEON)
  # GCC would move a tile's loads ahead of its arithmetic, and spill the sums to make room.
  set_property(SOURCE ${vector_sources}
    APPEND PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
set_property(SOURCE kernels/kernels.c APPEND PROPERTY COMPILE_DEFINITIONS ${offered})

add_library(orlop SHARED ${objects})
add_library(orlop_static STATIC ${objects})
set_target_properties(orlop PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(orlop_static PROPERTIES OUTPUT_NAME orlop)
foreach(library orlop orlop_static)
  add_library(orlop::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${dependencies})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# The same library for the NuGet package, which carries those that it needs beside it. The DLL has
# them inside.
if(NOT WIN32)
  add_library(orlop_carried MODULE ${objects})
  target_link_libraries(orlop_carried PRIVATE ${dependencies})
  set_target_properties(orlop_carried PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
endif()

if(ORLOP_GPU)
  add_subdirectory(gpu)
endif()
