# The tests of the CUDA back end that need no GPU. The sanitizers cannot see into NVIDIA's libraries
# or follow the stand-in's fibers.
if(NOT TARGET orlop_cuda OR ORLOP_SANITIZE)
  return()
endif()

find_package(CUDAToolkit REQUIRED QUIET)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# From an archive, the test takes only the files that need no driver.
add_library(orlop_gpu_archive STATIC $<TARGET_OBJECTS:orlop_gpu> $<TARGET_OBJECTS:orlop_cuda>)
add_executable(test_nvrtc test_nvrtc.c)
target_link_libraries(test_nvrtc PRIVATE
  orlop_gpu_archive orlop::orlop_static orlop_settings CUDA::nvrtc PkgConfig::cmocka ${CMAKE_DL_LIBS})
target_link_options(test_nvrtc PRIVATE LINKER:--wrap=nvrtcDestroyProgram)
set_target_properties(test_nvrtc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME test_nvrtc COMMAND test_nvrtc)
set_tests_properties(test_nvrtc PROPERTIES TIMEOUT 300)

# One libcuda.so.1 stands in for all four libraries. The back end lists the driver first among those
# that it needs, so the loader looks there first for each function.
file(GLOB stand_in CONFIGURE_DEPENDS stand_in/*.c)
add_library(cuda_stand_in SHARED ${stand_in})
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
target_link_libraries(cuda_stand_in PRIVATE ${CUDNN_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(cuda_stand_in PRIVATE LINKER:-Bsymbolic)
target_compile_definitions(cuda_stand_in PRIVATE
  STAND_IN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/stand_in"
  STAND_IN_LIBRARY="$<TARGET_FILE:cuda_stand_in>")
set_target_properties(cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/device_language.h)

# For the test that has the toolkit's stub as its driver.
find_library(CUDA_STUB_LIBRARY cuda PATHS ${CUDAToolkit_LIBRARY_DIR}/stubs NO_DEFAULT_PATH)
if(CUDA_STUB_LIBRARY)
  file(CREATE_LINK ${CUDA_STUB_LIBRARY} ${CMAKE_CURRENT_BINARY_DIR}/stub.so SYMBOLIC)
endif()
