# Programs import from ONNX Runtime's DLL by ordinal. Both linkers number in alphabetical order.
if(WIN32)
  add_library(orlop_shim SHARED shim.c)
  target_link_libraries(orlop_shim PRIVATE orlop::orlop)
  set_target_properties(orlop_shim PROPERTIES OUTPUT_NAME onnxruntime PREFIX "")
  return()
endif()

# A program that was linked to ONNX Runtime demands the version node of that exact release.
set(script "ORLOP_PRIVATE { local: versioned_*; };\n")
set(nodes "")
foreach(minor RANGE 0 32)
  foreach(patch RANGE 0 9)
    string(APPEND script "VERS_1.${minor}.${patch} {};\n")
    string(APPEND nodes "NODE(${minor}_${patch}, \"VERS_1.${minor}.${patch}\")\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT versions.map CONTENT "${script}")
file(CONFIGURE OUTPUT nodes.inc CONTENT "${nodes}")

set(folder ${PROJECT_BINARY_DIR}/lib/orlop/compat)
add_library(orlop_shim SHARED shim.c)
target_include_directories(orlop_shim PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(orlop_shim PRIVATE orlop::orlop)

# Once loaded it stays, so that a client that leaks a session and calls dlclose does not pull the
# code from under that session's threads.
target_link_options(orlop_shim PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map" "LINKER:-z,nodelete")

# It looks for liborlop beside itself, and then by an absolute path, which serves copies of it and
# links to it. Installing rewrites that path in place; the slashes keep room for it.
string(REPEAT "/" 1024 room)
set_target_properties(orlop_shim PROPERTIES
  OUTPUT_NAME onnxruntime
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${folder}
  LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/versions.map
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN;${PROJECT_BINARY_DIR}/lib${room}")

# Go's default name, the one that C# 1.24.1 asks for, and the SONAMEs of the releases before 1.19.
set(names onnxruntime.so onnxruntime.dll)
set(last_patches 0 2 0 1 0 3 0 2 2 1 0 1 1 1 1 1 3 3 2) # of 1.0 to 1.18
set(minor 0)
foreach(last_patch ${last_patches})
  foreach(patch RANGE 0 ${last_patch})
    list(APPEND names libonnxruntime.so.1.${minor}.${patch})
  endforeach()
  math(EXPR minor "${minor} + 1")
endforeach()

file(MAKE_DIRECTORY ${folder})
foreach(name ${names})
  file(CREATE_LINK libonnxruntime.so.1 ${folder}/${name} SYMBOLIC)
endforeach()
get_target_property(soversion orlop SOVERSION)
set(liborlop liborlop.so.${soversion})
file(CREATE_LINK ../../${liborlop} ${folder}/${liborlop} SYMBOLIC)

# A folder of its own, so that a real ONNX Runtime is never overwritten or shadowed.
set(destination ${CMAKE_INSTALL_LIBDIR}/orlop/compat)
list(TRANSFORM names PREPEND ${folder}/)
install(TARGETS orlop_shim LIBRARY DESTINATION ${destination})
install(FILES ${names} ${folder}/${liborlop} DESTINATION ${destination})
if(NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
  configure_file(set_path.cmake.in set_path.cmake @ONLY)
  install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/set_path.cmake)
endif()
