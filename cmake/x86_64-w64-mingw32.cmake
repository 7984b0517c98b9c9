# Cross-compiles with Debian's gcc-mingw-w64-x86-64-win32, and runs the tests under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-win32)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

get_filename_component(sysroot ../build/sysroot-windows ABSOLUTE BASE_DIR ${CMAKE_CURRENT_LIST_DIR})
set(sysroot_libraries ${sysroot}/usr/lib)
include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
set(CMAKE_PREFIX_PATH /usr)
