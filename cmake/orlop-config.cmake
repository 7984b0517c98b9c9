# find_package(orlop) defines orlop::orlop, the shared library, and orlop::orlop_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/orlop-targets.cmake")
