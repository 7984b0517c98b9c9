# For what goes to other machines: the wheel, the NuGet package and, through CPack, the .deb.

# There the modules find CUDA, OpenCL and MPI wherever the loader does, not where they are here.
get_property(modules GLOBAL PROPERTY orlop_backends)
if(TARGET orlop_mpi)
  list(APPEND modules orlop_mpi)
endif()
foreach(module ${modules})
  set_target_properties(${module} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "")
endforeach()

# CPack writes into the top of the build, which in another's project is theirs.
if(SKBUILD OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Orlop contributors" CACHE STRING
  "Who answers for the .deb, as NAME <ADDRESS>")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Orlop is a C library that runs and trains plain .onnx files, with no Python and
no preparation step, and can stand in for ONNX Runtime's library.

This package has the orlop command, the shared and static libraries, and the
header. The suggested packages are only for training on a GPU or under MPI.")

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
get_target_property(CPACK_ORLOP_SOVERSION orlop SOVERSION)
include(CPack)
