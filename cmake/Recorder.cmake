# libweft, the library that goes into traced programs. It links to the C library alone.

weft_find_sources(recorder_sources sdk)
add_library(weft_objects OBJECT ${recorder_sources})

add_library(weft_static STATIC $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(weft_static PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
weft_publish_library(weft_static weft weft)

add_library(weft_shared SHARED $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(weft_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Threads keep pointers into the library, so it must outlive the plug-in that loaded it.
target_link_options(weft_shared PRIVATE LINKER:-z,nodelete)
weft_use_version_script(weft_shared src/sdk/libweft.map)
weft_publish_library(weft_shared weft shared)
