# What the tests need to be built for Windows. They get the stack that most programs there have.
add_library(test_posix OBJECT posix.c)
target_link_libraries(test_posix PUBLIC orlop_settings PkgConfig::cmocka pthread)
target_include_directories(test_posix PUBLIC . PRIVATE ..)
# cmocka declares that it prints as Microsoft's printf does, but it is built with MinGW's.
target_compile_options(test_posix INTERFACE -Wno-format -include ${CMAKE_CURRENT_SOURCE_DIR}/posix.h)
target_compile_definitions(test_posix INTERFACE _FILE_OFFSET_BITS=64)
target_link_options(test_posix INTERFACE LINKER:--wrap=__imp_WriteFile LINKER:--stack,1048576)

add_test(NAME check_dlls COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_dlls.sh ${CMAKE_OBJDUMP}
  $<TARGET_FILE:orlop> $<TARGET_FILE:orlop_shim> ${PROJECT_SOURCE_DIR}/include/orlop.h)
