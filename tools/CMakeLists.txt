# It links the static library, since it reads the operator records.
add_executable(list_operators list_operators.c)
target_link_libraries(list_operators PRIVATE orlop::orlop_static orlop_settings)
