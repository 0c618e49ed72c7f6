# Each NAME.c or NAME.cc here becomes the target bench_NAME and the program bench/NAME. They are
# built on request only: the target `benchmarks` builds them all.

# The harness and the trace generator, which tests use too.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(bench_support STATIC ${support_sources})
target_include_directories(bench_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(bench_support PUBLIC WEFT_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                                WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(bench_support PUBLIC m)

foreach(tool generate_trace run_measured)
    add_executable(${tool} tools/${tool}.c)
    target_link_libraries(${tool} PRIVATE bench_support)
endforeach()

add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench_${name} PRIVATE bench_support weft_program weft::weft)
    add_dependencies(bench_${name} generate_trace run_measured)
    add_dependencies(benchmarks bench_${name})
endforeach()

# NAME.cmake adds what one benchmark needs beyond that, such as a peer's library.
weft_include_extras(*.cmake)
