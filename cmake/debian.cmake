# CPack runs this on the staged files, to do what Debian's policy asks and CPack does not.

set(stage ${CPACK_TEMPORARY_DIRECTORY})
set(scratch ${CPACK_TOPLEVEL_DIRECTORY}/scratch)

file(GLOB_RECURSE license ${stage}/LICENSE)
cmake_path(REPLACE_FILENAME license copyright OUTPUT_VARIABLE copyright)
file(RENAME ${license} ${copyright})

# Policy wants a changelog. The history is in git, so its one entry only names the release.
cmake_path(REPLACE_FILENAME license changelog OUTPUT_VARIABLE changelog)
set(maintainer ${CPACK_DEBIAN_PACKAGE_MAINTAINER})
if(NOT maintainer MATCHES "<.*>")
  string(APPEND maintainer " <>")
endif()
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${changelog} "orlop (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
  "  * Release ${CPACK_PACKAGE_VERSION}.\n\n -- ${maintainer}  ${date}\n")

file(GLOB_RECURSE manual ${stage}/orlop.1)
execute_process(COMMAND gzip --best --no-name ${manual} ${changelog} COMMAND_ERROR_IS_FATAL ANY)

# Debian's zsh looks for the completions of packages under another name.
file(GLOB_RECURSE completion ${stage}/_orlop)
cmake_path(GET completion PARENT_PATH folder)
file(RENAME ${folder} ${folder}/../vendor-completions)

# A copy of the shim finds liborlop with no help, in the system's folder.
file(GLOB_RECURSE shim ${stage}/libonnxruntime.so.1)
file(RPATH_SET FILE ${shim} NEW_RPATH $ORIGIN)

file(WRITE ${scratch}/triggers "activate-noawait ldconfig\n")
file(WRITE ${scratch}/shlibs
  "liborlop ${CPACK_ORLOP_SOVERSION} orlop (>= ${CPACK_PACKAGE_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${scratch}/triggers ${scratch}/shlibs)

# CPack's own call of dpkg-shlibdeps would require all that the modules link. CUDA's back end is
# left out: its libraries' packages have other names at each source, or are not packages at all.
file(GLOB_RECURSE required ${stage}/orlop ${stage}/liborlop.so.${CPACK_PACKAGE_VERSION})
list(FILTER required EXCLUDE REGEX "/completions/orlop$")
file(GLOB_RECURSE optional ${stage}/liborlop_opencl.so ${stage}/liborlop_mpi.so)

# It insists on a source package's folder, and knows our own library by a DEBIAN folder above it.
file(WRITE ${scratch}/debian/control "")
file(COPY ${scratch}/shlibs DESTINATION ${stage}/DEBIAN)
execute_process(COMMAND dpkg-shlibdeps -O -xorlop -dDepends ${required} -dSuggests ${optional}
  WORKING_DIRECTORY ${scratch} OUTPUT_VARIABLE fields COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${stage}/DEBIAN)

if(fields MATCHES "shlibs:Depends=([^\n]+)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ${CMAKE_MATCH_1})
endif()
if(fields MATCHES "shlibs:Suggests=([^\n]+)")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS ${CMAKE_MATCH_1})
endif()
