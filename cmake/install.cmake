# Every path in what is installed is relative, so that the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orlop)
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET orlop_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS orlop_cli)
install(TARGETS orlop orlop_static EXPORT orlop-targets)
install(FILES include/orlop.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT orlop-targets NAMESPACE orlop:: DESTINATION ${package_dir})
write_basic_package_version_file(orlop-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/orlop-config.cmake ${PROJECT_BINARY_DIR}/orlop-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_libraries "-lm -pthread")
if(NOT ORLOP_MINIMAL)
  string(PREPEND private_libraries "-ljansson -lutf8proc -lpcre2-8 -lminizip -lz ")
endif()
if(ORLOP_IMAGE_DECODER)
  string(PREPEND private_libraries "-ljpeg -lpng ")
endif()
configure_file(cmake/orlop.pc.in orlop.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/orlop.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
