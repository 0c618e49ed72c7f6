# Builds the viewer's page into the program, with CMake alone.
file(GLOB_RECURSE ui_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ui/*)
add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/assets.c
    COMMAND ${CMAKE_COMMAND} -DUI=${PROJECT_SOURCE_DIR}/ui -DOUTPUT=${PROJECT_BINARY_DIR}/assets.c -P
            ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${ui_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    COMMENT "Embedding the viewer's page"
    VERBATIM)
target_sources(weft_program PRIVATE ${PROJECT_BINARY_DIR}/assets.c)
