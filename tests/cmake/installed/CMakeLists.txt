# A project that builds the programs of tests/compat against an installed simai.
cmake_minimum_required(VERSION 3.22)
project(installed LANGUAGES CXX)

find_package(simai REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()
add_subdirectory(../../compat compat)

# Every released include path must be installed.
set(includes "")
macro(released header)
  string(APPEND includes "#include <${header}>\n")
endmacro()
include(../../compat/released_names.cmake)
file(CONFIGURE OUTPUT released_paths.cpp CONTENT "${includes}")
target_sources(simai_compat_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/released_paths.cpp)
