# A plug-in, and a host that shares libweft.so with it.

add_library(sdk_plugin MODULE sdk/plugin/plugin.c)
add_executable(sdk_real_life_shared sdk/programs/real_life.c)
target_link_libraries(sdk_plugin PRIVATE weft::shared)
target_link_libraries(sdk_real_life_shared PRIVATE weft::shared Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(sdk_plugin PROPERTIES OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY sdk)
set_target_properties(sdk_real_life_shared PROPERTIES OUTPUT_NAME real_life_shared RUNTIME_OUTPUT_DIRECTORY sdk)
