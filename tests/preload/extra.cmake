# These stand for programs that know nothing of Weft, built as distributions build them.

foreach(name waits transfers allocations calls)
    target_compile_options(preload_${name} PRIVATE -O2 -g -fno-optimize-sibling-calls)
endforeach()
target_compile_options(preload_transfers PRIVATE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64)
target_compile_options(preload_calls PRIVATE -finstrument-functions)
