set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Callbacks share signatures, and records leave out the fields that they do not need.
add_compile_options(
  -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wno-format-nonliteral -Wno-unused-parameter -Wno-missing-field-initializers)

# Multiplies and adds fuse only where the source says so, which keeps results repeatable.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_definitions(_GNU_SOURCE)

if(MINGW)
  # GCC cannot align a Windows stack beyond 16 bytes, but spills vectors as if it had (bug 54412).
  add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
  # Windows 10, and a printf and a strtod that follow C11.
  add_compile_definitions(_WIN32_WINNT=0x0A00 __USE_MINGW_ANSI_STDIO=1)
  # Nothing but Windows' own DLLs is needed at run time.
  add_link_options(-static)
endif()

if(ORLOP_WERROR)
  add_compile_options(-Werror)
endif()

if(ORLOP_SANITIZE)
  add_compile_options(-fsanitize=${ORLOP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(OL_SANITIZED)
  add_link_options(-fsanitize=${ORLOP_SANITIZE})
endif()

# GCC defines this by itself, and it makes the allocator and the arena guard their blocks.
if(ORLOP_SANITIZE MATCHES address AND CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_definitions(__SANITIZE_ADDRESS__)
endif()

if(ORLOP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
