# Weft's build. Sources, tests, examples and benchmarks are found by their place and name, so adding
# one needs no change here: see docs/internals/contributing.md.
cmake_minimum_required(VERSION 3.21)
project(
    weft
    VERSION 0.1.0
    DESCRIPTION "Tracing for programs that are slow, stuck or dead"
    LANGUAGES C)

# A project that embeds Weft gets libweft alone, which needs nothing but the C library.
option(WEFT_BUILD_TOOLS "Build the weft program and libweft-db" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)
option(WEFT_INSTALL "Define install rules and packages" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Recorder.cmake)
if(WEFT_BUILD_TOOLS)
    include(cmake/Tools.cmake)
endif()
if(WEFT_INSTALL)
    include(cmake/Install.cmake)
endif()
if(WEFT_BUILD_TESTS)
    enable_language(CXX)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(bench)
    add_subdirectory(tests)
endif()
