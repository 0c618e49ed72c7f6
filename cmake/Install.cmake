# What `cmake --install` and CPack deliver. The target weft_product builds all of it.

include(CMakePackageConfigHelpers)
add_custom_target(weft_product)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)

function(weft_install_targets)
    install(TARGETS ${ARGN} EXPORT weft)
    add_dependencies(weft_product ${ARGN})
endfunction()

# `cmake --install --prefix` chooses the prefix, so a .pc file can only be written then.
function(weft_install_pkg_config name description private_libs)
    set(file ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc)
    install(CODE "
        set(name [[${name}]])
        set(description [[${description}]])
        set(version [[${PROJECT_VERSION}]])
        set(private_libs [[${private_libs}]])
        set(libdir [[${CMAKE_INSTALL_LIBDIR}]])
        set(includedir [[${CMAKE_INSTALL_INCLUDEDIR}]])
        set(output [[${file}]])
        include([[${PROJECT_SOURCE_DIR}/cmake/WritePkgConfig.cmake]])")
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

weft_install_targets(weft_static weft_shared)
weft_install_pkg_config(weft "Trace points and a flight recorder" "-pthread -ldl")
install(DIRECTORY include/weft TYPE INCLUDE PATTERN db.h EXCLUDE PATTERN arrow.h EXCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

find_program(WEFT_PYTHON python3)
if(WEFT_PYTHON)
    set(two_files ${PROJECT_BINARY_DIR}/amalgamation/weft.c ${PROJECT_BINARY_DIR}/amalgamation/weft.h)
    file(GLOB_RECURSE recorder_files CONFIGURE_DEPENDS include/*.h src/wire/*.h src/ring/*.[ch] src/sdk/*.[ch])
    add_custom_command(
        OUTPUT ${two_files}
        COMMAND ${WEFT_PYTHON} ${PROJECT_SOURCE_DIR}/tools/amalgamate.py ${PROJECT_BINARY_DIR}/amalgamation
        DEPENDS tools/amalgamate.py ${recorder_files})
    add_custom_target(weft_amalgamation ALL DEPENDS ${two_files})
    add_dependencies(weft_product weft_amalgamation)
    install(FILES ${two_files} DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)
endif()

if(TARGET weft)
    install(TARGETS weft)
    add_dependencies(weft_product weft)
    weft_install_targets(weft_db_static weft_db_shared)
    # With Requires.private, even a dynamic link would need those libraries' development packages.
    list(JOIN READER_DEPS_STATIC_LDFLAGS " " reader_libs)
    weft_install_pkg_config(weft-db "Open traces and query them with SQL" "${reader_libs} -pthread -lm")
    install(FILES include/weft/db.h include/weft/arrow.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)
endif()

# The man page and the completions are made from the program's own --help.
if(TARGET weft AND WEFT_PYTHON AND NOT CMAKE_CROSSCOMPILING)
    set(help ${PROJECT_BINARY_DIR}/help)
    set(help_files ${help}/weft.1 ${help}/weft ${help}/_weft ${help}/weft.fish)
    add_custom_command(
        OUTPUT ${help_files}
        COMMAND ${WEFT_PYTHON} ${PROJECT_SOURCE_DIR}/tools/generate_help.py $<TARGET_FILE:weft>
                ${PROJECT_VERSION} ${help}
        DEPENDS tools/generate_help.py weft)
    add_custom_target(weft_help ALL DEPENDS ${help_files})
    add_dependencies(weft_product weft_help)
    install(FILES ${help}/weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${help}/weft DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    # Debian's zsh looks for site-functions only below /usr/local.
    install(CODE [[
        set(zsh_folder site-functions)
        if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
            set(zsh_folder vendor-completions)
        endif()]])
    install(FILES ${help}/_weft DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")
    install(FILES ${help}/weft.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The Weft project" CACHE STRING "The maintainer that packages name")
    set(CPACK_PACKAGE_DESCRIPTION "Weft records what a program did, keeps the record when the program dies,
and answers questions about it with SQL, reports and a timeline.")
    set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13 | libarchive13t64, libtracecmd1, libmicrohttpd12 | libmicrohttpd12t64") # Loaded at run time, so not found above.
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    include(CPack)
endif()
