# Programs that were written against the first release. README.md says what they hold.

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(simai_compat_tests ${sources})
target_link_libraries(simai_compat_tests PRIVATE simai::simai GTest::gtest_main)
# Nobody edits these, so they are always one unit.
set_target_properties(simai_compat_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(simai_compat_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
gtest_discover_tests(simai_compat_tests DISCOVERY_MODE PRE_TEST)

add_executable(simai_compat_command_line command_line.cpp)
target_link_libraries(simai_compat_command_line PRIVATE simai::cli)
add_test(NAME ReleasedCommandLine.RunsInAProgram COMMAND simai_compat_command_line)

# Adds to `target` a source that compiles only if `header`, by itself, declares all the names.
function(require_names target header)
  list(TRANSFORM ARGN REPLACE "(.+)" "using astra::\\1" OUTPUT_VARIABLE lines)
  list(JOIN lines ";\n" lines)
  string(MAKE_C_IDENTIFIER ${target}_${header} stem)
  file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "#include <${header}>\n\n${lines};\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# A header that has moved forwards to <astra/api.h>, so it needs no check of its own.
add_library(simai_compat_headers OBJECT)
target_link_libraries(simai_compat_headers PRIVATE simai::simai)
set(all_names)
macro(released header)
  list(APPEND all_names ${ARGN})
  if(EXISTS ${PROJECT_SOURCE_DIR}/${header})
    require_names(simai_compat_headers ${header} ${ARGN})
  endif()
endmacro()
include(${CMAKE_CURRENT_SOURCE_DIR}/released_names.cmake)
list(REMOVE_DUPLICATES all_names)
require_names(simai_compat_tests astra/api.h ${all_names})

# A user may include the headers in any order, and in some GCC says that the enumerator
# Device::kNvSwitch shadows the constant of that name.
foreach(target simai_compat_tests simai_compat_command_line simai_compat_headers)
  target_compile_options(${target} PRIVATE -O0 -Wno-shadow)
endforeach()
