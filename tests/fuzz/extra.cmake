# Each targets/NAME.c becomes tests/fuzz/NAME: a libFuzzer program in the fuzz preset, and in every
# other build a program that replays the files that it is given.

file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/targets/*.c)
add_custom_target(fuzzers)
foreach(source IN LISTS fuzz_targets)
    cmake_path(GET source STEM name)
    weft_add_test_program(fuzz ${name} ${source} fuzz_helpers)
    if(WEFT_SANITIZE MATCHES "fuzzer")
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz_${name} PRIVATE fuzz/replay/main.c)
    endif()
    add_dependencies(fuzzers fuzz_${name})
endforeach()
