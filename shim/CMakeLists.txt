# A program that was linked to ONNX Runtime demands the version node of that exact release. The
# loader takes a symbol with no version for it, as long as the node exists.
set(nodes "")
foreach(minor RANGE 0 32)
  foreach(patch RANGE 0 5)
    string(APPEND nodes "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT versions.map CONTENT "${nodes}")

add_library(orlop_shim SHARED shim.c)
target_link_libraries(orlop_shim PRIVATE orlop::orlop)
target_link_options(orlop_shim PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map")
set_target_properties(orlop_shim PROPERTIES
  OUTPUT_NAME onnxruntime
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/orlop/compat)
