# Each back end is a library of its own, made of the shared layer, the little of the core that this
# needs, and one driver.
find_package(OpenCL QUIET)
find_path(CLBLAST_INCLUDE_DIR clblast_c.h)
find_library(CLBLAST_LIBRARY clblast)

find_package(CUDAToolkit 12 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_INCLUDE_DIR AND EXISTS ${CUDNN_INCLUDE_DIR}/cudnn_version.h)
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h cudnn_major REGEX "^#define CUDNN_MAJOR ")
  string(REGEX MATCH "[0-9]+" cudnn_major "${cudnn_major}")
endif()

file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_custom_command(OUTPUT source_files.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -DOUTPUT=source_files.c -P ${embed}
  DEPENDS ${kernel_files} ${embed})

file(GLOB shared CONFIGURE_DEPENDS *.c lower/*.c)
set(from_core base/arena.c base/ceiling.c base/faults.c base/file.c base/hash.c base/map.c
  base/memory.c base/path.c base/sink.c base/status.c base/system.c base/text.c kernels/window.c
  tensor/dtype.c)
list(TRANSFORM from_core PREPEND ../)
file(GLOB system CONFIGURE_DEPENDS ../base/posix/*.c)
add_library(orlop_gpu_base STATIC EXCLUDE_FROM_ALL ${from_core} ${system})
target_link_libraries(orlop_gpu_base PUBLIC orlop_settings Threads::Threads m ${CMAKE_DL_LIBS})
# The linter sees these files in the core. A second entry would have it read them twice.
set_target_properties(orlop_gpu_base PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(orlop_gpu OBJECT EXCLUDE_FROM_ALL ${shared} source_files.c)
target_link_libraries(orlop_gpu PUBLIC orlop_gpu_base)

function(add_backend name)
  file(GLOB driver CONFIGURE_DEPENDS ${name}/*.c)
  add_library(orlop_${name} MODULE ${driver})
  target_link_libraries(orlop_${name} PRIVATE orlop_gpu ${ARGN})
  if(NOT ORLOP_SANITIZE)
    target_link_options(orlop_${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(orlop_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/orlop)
  set_property(GLOBAL APPEND PROPERTY orlop_backends orlop_${name})
  add_dependencies(orlop orlop_${name})
endfunction()

if(OpenCL_FOUND AND CLBLAST_INCLUDE_DIR AND CLBLAST_LIBRARY)
  add_backend(opencl OpenCL::OpenCL ${CLBLAST_LIBRARY})
  target_include_directories(orlop_opencl SYSTEM PRIVATE ${CLBLAST_INCLUDE_DIR})
  target_compile_definitions(orlop_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
else()
  message(STATUS "No OpenCL back end: it needs OpenCL's headers and CLBlast")
endif()

if(TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND TARGET CUDA::cublas AND CUDNN_LIBRARY
    AND cudnn_major GREATER_EQUAL 9)
  # The driver comes first, so that the stand-in of tests/cuda can take the place of all four.
  add_backend(cuda CUDA::cuda_driver CUDA::nvrtc CUDA::cublas ${CUDNN_LIBRARY} ${CMAKE_DL_LIBS})
  target_include_directories(orlop_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  # CMake's own search path would include the toolkit's stub of the driver.
  cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
  set_target_properties(orlop_cuda PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR};${cudnn_folder}")
else()
  message(STATUS "No CUDA back end: it needs the CUDA toolkit, 12 or later, and cuDNN, 9 or later")
endif()
