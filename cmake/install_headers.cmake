# Runs at install time. Copies the public headers from `source` to `destination`: the `roots`, and
# all of ours that they include.
cmake_policy(VERSION 3.22)

set(pending ${roots})
set(copied "")
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST copied)
    continue()
  endif()
  list(APPEND copied ${header})
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX "${destination}" ${folder} OUTPUT_VARIABLE target)
  file(INSTALL "${source}/${header}" DESTINATION "${target}")

  file(STRINGS "${source}/${header}" includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
