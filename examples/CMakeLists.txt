# Each NAME.c or NAME.cc here becomes the target example_NAME and the program examples/NAME.

file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(example_${name} ${source})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(example_${name} PRIVATE weft::weft m)
endforeach()

weft_include_extras(*.cmake)
