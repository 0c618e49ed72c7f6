# The reading side: libweft-db and the weft program. Two internal archives hold their code, so that a
# test links only the objects that it calls.

find_package(PkgConfig REQUIRED)
pkg_check_modules(READER_DEPS REQUIRED IMPORTED_TARGET sqlite3 libpcre2-8>=10.36 libzstd libisal zlib libdw libelf)
find_library(IBERTY_LIBRARY iberty REQUIRED) # For its demanglers. It is a static library, without a .pc file.
target_link_libraries(PkgConfig::READER_DEPS INTERFACE ${IBERTY_LIBRARY})
list(APPEND READER_DEPS_LDFLAGS -liberty)
list(APPEND READER_DEPS_STATIC_LDFLAGS -liberty)
pkg_check_modules(ARCHIVE REQUIRED libarchive) # Its headers: the library is loaded on first use.
pkg_check_modules(TRACECMD REQUIRED libtracecmd) # The same.
pkg_check_modules(XXHASH REQUIRED libxxhash)
pkg_check_modules(PROGRAM_DEPS REQUIRED IMPORTED_TARGET libedit libtracefs libtraceevent)
pkg_check_modules(HTTP REQUIRED libmicrohttpd) # Its headers: the viewer loads the library itself.

# weft_core: everything from bytes to SQL.
weft_find_sources(core_sources ring base formats symbols schema store model import export analysis transform render sql db)
add_library(weft_core_objects OBJECT ${core_sources})
target_compile_definitions(weft_core_objects PUBLIC XXH_INLINE_ALL= WEFT_VERSION_TEXT="${PROJECT_VERSION}")
target_include_directories(weft_core_objects SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS} ${ARCHIVE_INCLUDE_DIRS} ${TRACECMD_INCLUDE_DIRS})
target_link_libraries(weft_core_objects PUBLIC PkgConfig::READER_DEPS Threads::Threads m ${CMAKE_DL_LIBS})
# Unless asked, gcc at -O2 vectorises only loops of a known length, and the loops over columns are not such.
target_compile_options(weft_core_objects PRIVATE -ftree-vectorize)
add_library(weft_core STATIC)
target_link_libraries(weft_core PUBLIC weft_core_objects)

add_library(weft_db_shared SHARED $<TARGET_OBJECTS:weft_core_objects>)
target_link_libraries(weft_db_shared PRIVATE PkgConfig::READER_DEPS Threads::Threads m ${CMAKE_DL_LIBS})
weft_use_version_script(weft_db_shared src/db/libweft-db.map)
weft_publish_library(weft_db_shared weft-db db)

# The static libweft-db is one object whose internal names are local, so none clashes with a user's.
set(db_object ${PROJECT_BINARY_DIR}/weft-db.o)
add_custom_command(
    OUTPUT ${db_object}
    COMMAND ${CMAKE_LINKER} -r --unique --whole-archive $<TARGET_FILE:weft_core> -o ${db_object}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=weft_* ${db_object}
    DEPENDS weft_core
    VERBATIM)
add_library(weft_db_static STATIC ${db_object})
set_target_properties(weft_db_static PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(weft_db_static INTERFACE ${READER_DEPS_LDFLAGS} Threads::Threads m ${CMAKE_DL_LIBS})
weft_publish_library(weft_db_static weft-db db_static)

# weft_program: the commands, the launcher and the viewer's server, without main().
weft_find_sources(program_sources capture server cli)
list(FILTER program_sources EXCLUDE REGEX "/src/cli/main\\.c$")
add_library(weft_program STATIC ${program_sources})
target_include_directories(weft_program SYSTEM PRIVATE ${HTTP_INCLUDE_DIRS})
target_link_libraries(weft_program PUBLIC weft_core PkgConfig::PROGRAM_DEPS)

add_executable(weft src/cli/main.c)
target_link_libraries(weft PRIVATE weft_program)

weft_include_extras(${PROJECT_SOURCE_DIR}/src/*/extra.cmake)
