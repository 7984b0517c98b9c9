foreach(example fashion_mnist replace_head)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE orlop::orlop m)
endforeach()

# A plug-in needs only the header.
add_library(snake_plugin MODULE snake_plugin.c)
target_include_directories(snake_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(snake_plugin PRIVATE m)
