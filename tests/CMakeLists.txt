# Tests are found by name, in the folders below this one:
#   AREA/NAME_test.c, .cc    a cmocka program: target AREA_NAME_test, test AREA/NAME
#   AREA/NAME_test.sh, .py   a script that is given the build folder: test AREA/NAME
#   AREA/OTHER.c             helpers, linked into the cmocka programs of that area
#   AREA/programs/NAME.c     a traced program for tests to run: target AREA_NAME, tests/AREA/NAME
#   AREA/extra.cmake         anything else
# A test that exits with status 77 is skipped.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(WEFT_PYTHON python3 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC bench_support weft_program PkgConfig::CMOCKA)

# Registers a command as a test that runs from the top of the source tree.
function(weft_add_test name)
    add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set(environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1
                    WEFT_SANITIZE=${WEFT_SANITIZE} XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache
                    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.txt:print_suppressions=0)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

# Builds the program tests/`area`/`name` as the target `area`_`name`.
function(weft_add_test_program area name source)
    add_executable(${area}_${name} ${source})
    set_target_properties(${area}_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${area})
    target_link_libraries(${area}_${name} PRIVATE ${ARGN} weft::weft m)
endfunction()

function(weft_add_test_area area)
    file(GLOB helpers CONFIGURE_DEPENDS ${area}/*.c)
    list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
    set(libraries test_support)
    if(helpers)
        add_library(${area}_helpers STATIC ${helpers})
        target_link_libraries(${area}_helpers PUBLIC test_support weft::weft)
        set(libraries ${area}_helpers)
    endif()

    file(GLOB programs CONFIGURE_DEPENDS ${area}/programs/*.c ${area}/programs/*.cc)
    foreach(source IN LISTS programs)
        cmake_path(GET source STEM name)
        weft_add_test_program(${area} ${name} ${source})
    endforeach()

    file(GLOB tests CONFIGURE_DEPENDS ${area}/*_test.*)
    foreach(source IN LISTS tests)
        cmake_path(GET source STEM stem)
        string(REGEX REPLACE "_test$" "" name ${stem})
        if(source MATCHES "\\.cc?$")
            weft_add_test_program(${area} ${stem} ${source} ${libraries})
            weft_add_test(${area}/${name} ${area}_${stem})
        elseif(source MATCHES "\\.sh$")
            weft_add_test(${area}/${name} bash ${source} ${PROJECT_BINARY_DIR})
        elseif(source MATCHES "\\.py$")
            weft_add_test(${area}/${name} ${WEFT_PYTHON} ${source} ${PROJECT_BINARY_DIR})
        endif()
    endforeach()
endfunction()

file(GLOB areas CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM areas CMakeLists.txt support)
foreach(area IN LISTS areas)
    weft_add_test_area(${area})
endforeach()

weft_include_extras(*/extra.cmake)

# CTest starts the longest tests first if it knows them, which in a new build folder it does not.
foreach(name faults/input kernel/system sql/db_threads sql/executor)
    if(TEST ${name})
        set_tests_properties(${name} PROPERTIES COST 100)
    endif()
endforeach()
