# Debian's CMake package for ns-3 is broken, and so are the compiler flags of its pkg-config files.
if(SIMAI_NS3)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(NS3 QUIET ns3-core>=3.37 ns3-network ns3-point-to-point ns3-traffic-control)
  endif()
endif()
if(NOT SIMAI_NS3 OR NOT NS3_FOUND)
  message(STATUS "Building without the ns3 backend, which needs libns3-dev and SIMAI_NS3=ON")
  return()
endif()
set(ns3_version ${NS3_ns3-core_VERSION})
pkg_get_variable(NS3_HEADERS ns3-core includedir)
string(REPLACE "\"" "" NS3_HEADERS "${NS3_HEADERS}")

add_executable(simai-ns3
  helper/fabric.cpp
  helper/main.cpp
  helper/options.cpp
  helper/queue_pair.cpp
  helper/route.cpp
  helper/traffic.cpp)
# The headers of ns-3 3.37 do not compile as C++20.
set_target_properties(simai-ns3 PROPERTIES CXX_STANDARD 17
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(simai-ns3 PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(simai-ns3 SYSTEM PRIVATE ${NS3_HEADERS})
target_link_libraries(simai-ns3 PRIVATE ${NS3_LINK_LIBRARIES})

add_dependencies(simai_network simai-ns3)
set_source_files_properties(helper_process.cpp TARGET_DIRECTORY simai_network PROPERTIES
  COMPILE_DEFINITIONS
  "SIMAI_NS3_HELPER=\"${PROJECT_BINARY_DIR}/simai-ns3\";SIMAI_BUILD_FOLDER=\"${CMAKE_BINARY_DIR}\"")
