file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(orlop_cli ${sources})
set_target_properties(orlop_cli PROPERTIES OUTPUT_NAME orlop)
target_link_libraries(orlop_cli PRIVATE orlop::orlop m)
