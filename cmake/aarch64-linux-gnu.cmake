# Cross-compiles with Debian's gcc-aarch64-linux-gnu, and runs the tests under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu neoverse-n1)

get_filename_component(sysroot ../build/sysroot-aarch64 ABSOLUTE BASE_DIR ${CMAKE_CURRENT_LIST_DIR})
set(sysroot_libraries ${sysroot}/usr/lib/aarch64-linux-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${sysroot}/usr/include/aarch64-linux-gnu)

# The old kind of run path also serves the libraries that those libraries need.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--disable-new-dtags,-rpath-link,\"${sysroot_libraries}\"")
