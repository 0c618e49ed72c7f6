# The recording benchmark times one program, linked to each recorder in turn.

function(weft_add_trace_loops name)
    add_executable(${name} EXCLUDE_FROM_ALL tools/trace_loops.c)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE Threads::Threads ${ARGN})
    add_dependencies(bench_record ${name})
endfunction()

weft_add_trace_loops(trace_loops_static weft::weft)
weft_add_trace_loops(trace_loops_shared weft::shared)

pkg_check_modules(LTTNG QUIET IMPORTED_TARGET lttng-ust)
if(LTTNG_FOUND)
    weft_add_trace_loops(trace_loops_lttng weft::weft PkgConfig::LTTNG ${CMAKE_DL_LIBS})
    target_compile_definitions(trace_loops_lttng PRIVATE WITH_LTTNG)
    target_compile_definitions(bench_record PRIVATE HAVE_LTTNG)
endif()
