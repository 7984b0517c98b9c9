# Lays the package out in <build>/python/orlop. The extension uses the stable ABI, so that one build
# serves every Python from 3.11 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/python/orlop)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(orlop_python MODULE ${sources})
target_compile_definitions(orlop_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(orlop_python PRIVATE orlop::orlop_static Python::Module)
set_target_properties(orlop_python PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
set_property(SOURCE native/module.c
  APPEND PROPERTY COMPILE_DEFINITIONS BUILD_WARNING="${orlop_build_warning}")
if(NOT APPLE)
  # Keeps this copy of the library apart from any other in the process.
  target_link_options(orlop_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

set(source ${CMAKE_CURRENT_SOURCE_DIR}/orlop)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${source} orlop/*.py orlop/*.pyi orlop/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${source}/${module} ${package}/${module} SYMBOLIC)
endforeach()

# The extension finds the back ends beside itself.
get_property(backends GLOBAL PROPERTY orlop_backends)
foreach(backend ${backends})
  add_dependencies(orlop_python ${backend})
  set(file lib${backend}${CMAKE_SHARED_MODULE_SUFFIX})
  file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/orlop/${file} ${package}/${file} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS orlop_python ${backends} LIBRARY DESTINATION orlop COMPONENT python)
endif()
