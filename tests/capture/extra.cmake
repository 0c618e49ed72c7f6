# The benchmark measures the way without perf events too.
add_dependencies(bench_profile kernel_without_perf)
