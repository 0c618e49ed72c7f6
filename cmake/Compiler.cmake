# Compiler settings, and the helpers that every other build file uses.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# These are properties of Weft's directory, so none reaches a project that embeds it.
add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral -ffunction-sections
                    -fdata-sections "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-format-truncation) # Messages are cut to fit on purpose.
else()
    add_compile_options(-Wno-missing-field-initializers) # What an initialiser leaves out is zero.
endif()
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(WEFT_WARNINGS_AS_ERRORS)
    add_compile_options(-Werror)
endif()
if(WEFT_SANITIZE)
    add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()
if(WEFT_SANITIZE MATCHES "fuzzer")
    # Readers then skip checksums, which would keep a fuzzer from all that lies behind them.
    add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_C_COMPILER_LAUNCHER)
    find_program(WEFT_CCACHE ccache)
    if(WEFT_CCACHE)
        # With relative paths, several checkouts share their cached objects.
        set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${WEFT_CCACHE})
        set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
        file(RELATIVE_PATH relative_build_dir ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
        add_compile_options(-fdebug-prefix-map=${PROJECT_BINARY_DIR}=./${relative_build_dir})
    endif()
endif()

# Sets `out` to the C files in and below the given folders of src/.
function(weft_find_sources out)
    list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c" OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Includes each file that matches the pattern: the hook for targets that follow no convention.
macro(weft_include_extras pattern)
    file(GLOB weft_extras CONFIGURE_DEPENDS ${pattern})
    foreach(weft_extra IN LISTS weft_extras)
        include(${weft_extra})
    endforeach()
endmacro()

# Limits what a shared library exports to what the version script lists.
function(weft_use_version_script target script)
    target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/${script})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/${script})
endfunction()

# Gives a library the file name, version and include path that its users see, and the name weft::`export`.
function(weft_publish_library target file_name export)
    set_target_properties(
        ${target}
        PROPERTIES OUTPUT_NAME ${file_name}
                   EXPORT_NAME ${export}
                   VERSION ${PROJECT_VERSION}
                   SOVERSION ${PROJECT_VERSION_MAJOR})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    add_library(weft::${export} ALIAS ${target})
endfunction()
