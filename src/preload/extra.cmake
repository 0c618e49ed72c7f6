# libweft-preload.so, which `weft record` loads into unmodified programs. It holds a copy of the recorder,
# and links to the C library alone. Finding the code at an address without a lock needs glibc 2.35.

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h WEFT_HAVE_DL_FIND_OBJECT)
unset(CMAKE_REQUIRED_DEFINITIONS)

# The program looks for it beside itself, and then where it is installed.
set(preload_folder ${CMAKE_INSTALL_LIBDIR}/weft)
file(RELATIVE_PATH preload_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/weft)
set_property(SOURCE src/capture/preload/library.c APPEND PROPERTY COMPILE_DEFINITIONS
                                                                  WEFT_PRELOAD_FOLDER="${preload_from_program}")

if(WEFT_HAVE_DL_FIND_OBJECT AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    weft_find_sources(preload_sources ring sdk preload)
    add_library(weft_preload MODULE ${preload_sources})
    set_target_properties(weft_preload PROPERTIES OUTPUT_NAME weft-preload)
    target_compile_definitions(weft_preload PRIVATE WEFT_PRELOADED=1 WEFT_STATIC_TLS)
    # It defines the very functions that fortified headers would, and its hosts have no sanitizer's runtime.
    target_compile_options(weft_preload PRIVATE -O2 -U_FORTIFY_SOURCE -fno-sanitize=all -fasynchronous-unwind-tables)
    target_link_options(weft_preload PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,defs)
    weft_use_version_script(weft_preload src/preload/${CMAKE_SYSTEM_PROCESSOR}.map)
    add_dependencies(weft weft_preload)
    install(TARGETS weft_preload LIBRARY DESTINATION ${preload_folder})
endif()
