# Builds the SQL modules into the library, with CMake alone.
file(GLOB_RECURSE sql_modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/modules/*.sql)
add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/builtin_modules.c
    COMMAND ${CMAKE_COMMAND} -DMODULES=${CMAKE_CURRENT_LIST_DIR}/modules
            -DOUTPUT=${PROJECT_BINARY_DIR}/builtin_modules.c -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${sql_modules} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    COMMENT "Embedding the SQL modules"
    VERBATIM)
target_sources(weft_core_objects PRIVATE ${PROJECT_BINARY_DIR}/builtin_modules.c)
