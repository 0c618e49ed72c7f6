# One test for each folder of .test files, and for each part of the optional outside corpus.

file(GLOB golden_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/*/*.test)
list(TRANSFORM golden_files REPLACE "/.*" "" OUTPUT_VARIABLE golden_areas)
list(REMOVE_DUPLICATES golden_areas)
foreach(area IN LISTS golden_areas)
    weft_add_test(golden/${area} ${WEFT_PYTHON} tests/golden/run.py ${PROJECT_BINARY_DIR} tests/golden/${area})
endforeach()

set(check_corpus ${WEFT_PYTHON} tests/golden/corpus.py ${PROJECT_BINARY_DIR})
foreach(format json proto fxt ftrace)
    weft_add_test(corpus/${format} ${check_corpus} corpus/EXPECTED.tsv ${format}/)
endforeach()
weft_add_test(corpus/cases ${check_corpus} cases/CASES.tsv)
weft_add_test(corpus/faults ${check_corpus} cases/FAULTS.tsv)
weft_add_test(corpus/formats ${check_corpus} corpus/FORMATS.tsv)
weft_add_test(corpus/format_cases ${check_corpus} cases/FORMATS.tsv)
