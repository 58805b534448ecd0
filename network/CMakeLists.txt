simai_sources(sources EXCEPT ns3/helper)
add_library(simai_network ${sources})
target_link_libraries(simai_network PUBLIC simai_system)
add_subdirectory(ns3)
