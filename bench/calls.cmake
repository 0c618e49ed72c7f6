add_executable(call_loops tools/call_loops.c)
target_compile_options(call_loops PRIVATE -finstrument-functions)
target_link_libraries(call_loops PRIVATE Threads::Threads)
add_dependencies(bench_calls call_loops)
