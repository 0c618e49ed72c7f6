# libweft, the library that goes into traced programs. It links to the C library alone.

# It is compiled as one unit, in which all but its interface is static: it adds no other name to its host.
weft_find_sources(recorder_sources ring sdk)
list(TRANSFORM recorder_sources REPLACE "^.*/src/((ring|sdk)/.+)$" "#include \"\\1\"\n" OUTPUT_VARIABLE recorder_includes)
string(CONCAT recorder_unit "#define WEFT_ONE_UNIT\n" ${recorder_includes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/libweft.c CONTENT "${recorder_unit}")
# Never built: it gives clang-tidy and editors a command for each file.
weft_find_sources(recorder_files sdk)
add_library(weft_files OBJECT EXCLUDE_FROM_ALL ${recorder_files})

add_library(weft_static STATIC ${PROJECT_BINARY_DIR}/libweft.c)
target_link_libraries(weft_static PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
weft_publish_library(weft_static weft weft)

add_library(weft_shared SHARED ${PROJECT_BINARY_DIR}/libweft.c)
target_compile_definitions(weft_shared PRIVATE WEFT_STATIC_TLS) # Its thread-local data is small.
target_link_libraries(weft_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Threads keep pointers into the library, so it must outlive the plug-in that loaded it.
target_link_options(weft_shared PRIVATE LINKER:-z,nodelete)
weft_use_version_script(weft_shared src/sdk/libweft.map)
weft_publish_library(weft_shared weft shared)
