cmake_minimum_required(VERSION 3.21)

file(STRINGS include/orlop.h version_line REGEX "^#define ORLOP_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" orlop_version "${version_line}")
project(orlop VERSION ${orlop_version} DESCRIPTION "Runs and trains ONNX models" LANGUAGES C)

option(ORLOP_MINIMAL "Build the engine alone, needing only libc and pthreads" OFF)
option(ORLOP_PYTHON "Build the Python package" OFF)
option(ORLOP_SIMDE "For tests: emulate the avx512 kernels with SIMDe, on any x86-64 CPU" OFF)
option(ORLOP_TESTS "Build the C tests" OFF)
option(ORLOP_WERROR "Treat warnings as errors" OFF)
set(ORLOP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/images.cmake)
include(cmake/flags.cmake)
add_subdirectory(src)

# A wheel holds the Python package alone.
if(NOT SKBUILD)
  add_subdirectory(cli)
  add_subdirectory(shim)
  add_subdirectory(examples)
  add_subdirectory(tools)
  include(cmake/install.cmake)
endif()

if(ORLOP_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(ORLOP_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(bench)
endif()
