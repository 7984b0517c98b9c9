foreach(example fashion_mnist replace_head)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE orlop::orlop m)
endforeach()
