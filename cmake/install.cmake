# Every path in what is installed is relative, so that the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orlop)
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET orlop_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS orlop_cli)
get_property(backends GLOBAL PROPERTY orlop_backends)
install(TARGETS ${backends} DESTINATION ${CMAKE_INSTALL_LIBDIR}/orlop)
if(TARGET orlop_mpi)
  install(TARGETS orlop_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/orlop)
endif()

# The program writes its own manual and completions, so they need it to run here.
function(install_from_cli file destination)
  set(written ${PROJECT_BINARY_DIR}/share/${file})
  add_custom_command(OUTPUT ${written} COMMAND orlop_cli ${ARGN} > ${written} DEPENDS orlop_cli)
  add_custom_target(orlop_write_${file} ALL DEPENDS ${written})
  install(FILES ${written} DESTINATION ${destination})
endfunction()
if(NOT CMAKE_CROSSCOMPILING AND NOT ORLOP_SANITIZE)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  install_from_cli(orlop.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  install_from_cli(orlop ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  install_from_cli(_orlop ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
  install_from_cli(orlop.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()

install(TARGETS orlop orlop_static EXPORT orlop-targets)
install(FILES include/orlop.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT orlop-targets NAMESPACE orlop:: DESTINATION ${package_dir})
write_basic_package_version_file(orlop-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/orlop-config.cmake ${PROJECT_BINARY_DIR}/orlop-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Static linking needs the libraries that this build links, by the names that it exports them with.
get_target_property(linked orlop LINK_LIBRARIES)
list(FILTER linked INCLUDE REGEX "INSTALL_INTERFACE")
list(TRANSFORM linked REPLACE ".*:(.*)>" "\\1")
list(APPEND linked m ${CMAKE_DL_LIBS})
list(TRANSFORM linked PREPEND -l)
list(JOIN linked " " private_libraries)
configure_file(cmake/orlop.pc.in orlop.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/orlop.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
