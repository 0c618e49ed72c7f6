# A plug-in, and a host that shares libweft.so with it.

add_library(sdk_plugin MODULE sdk/plugin/plugin.c)
add_executable(sdk_real_life_shared sdk/programs/real_life.c)
target_link_libraries(sdk_plugin PRIVATE weft::shared)
target_link_libraries(sdk_real_life_shared PRIVATE weft::shared Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(sdk_plugin PROPERTIES OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY sdk)
set_target_properties(sdk_real_life_shared PROPERTIES OUTPUT_NAME real_life_shared RUNTIME_OUTPUT_DIRECTORY sdk)

# The same plug-in with a copy of the library, which is unloaded with it.

add_library(sdk_plugin_static MODULE sdk/plugin/plugin.c)
target_link_libraries(sdk_plugin_static PRIVATE weft::weft)
set_target_properties(sdk_plugin_static PROPERTIES OUTPUT_NAME plugin_static LIBRARY_OUTPUT_DIRECTORY sdk)

set_target_properties(sdk_suspended PROPERTIES CXX_STANDARD 20)
