# What `cmake --install` puts where. Each component is also one Debian package.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS simai COMPONENT program)
install(DIRECTORY examples DESTINATION ${data}/simai USE_SOURCE_PERMISSIONS COMPONENT program)
if(EXISTS ${PROJECT_SOURCE_DIR}/schemas)
  install(DIRECTORY schemas DESTINATION ${data}/simai COMPONENT program)
endif()
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  install(FILES ${manual}/simai.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
  install(FILES ${manual}/simai.bash DESTINATION ${data}/bash-completion/completions RENAME simai
          COMPONENT program)
  install(FILES ${manual}/simai.zsh DESTINATION ${data}/zsh/site-functions RENAME _simai
          COMPONENT program)
endif()

if(TARGET simai-ns3)
  install(TARGETS simai-ns3 COMPONENT ns3)
endif()
if(TARGET simai-mpi)
  # scripts/quickstart does not build it.
  install(TARGETS simai-mpi OPTIONAL COMPONENT mpi)
endif()

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/simai)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/simai)
install(TARGETS simai_library simai_cli simai_astra simai_page_frame simai_configs simai_network
                simai_workload simai_system
        EXPORT simaiTargets COMPONENT dev INCLUDES DESTINATION ${headers})
# The second root declares what simai::cli offers.
install(CODE "set(roots astra/api.h astra/cli/commands.h)
              set(source [[${PROJECT_SOURCE_DIR}]])
              set(destination [[${headers}]])
              include([[${CMAKE_CURRENT_LIST_DIR}/install_headers.cmake]])"
        COMPONENT dev)
foreach(path IN LISTS simai_moved_headers)
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${simai_forwarding_headers}/${path} DESTINATION ${headers}/${folder} COMPONENT dev)
endforeach()
install(EXPORT simaiTargets NAMESPACE simai:: DESTINATION ${package} COMPONENT dev)
write_basic_package_version_file(simaiConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/simaiConfig.cmake cmake/linked_libraries.cmake
              ${PROJECT_BINARY_DIR}/simaiConfigVersion.cmake
        DESTINATION ${package} COMPONENT dev)
