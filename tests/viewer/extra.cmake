weft_add_test_program(viewer write_profile viewer/tool/write_profile.c weft_core)

find_program(WEFT_NODE node)
if(WEFT_NODE AND NOT WEFT_SANITIZE)
    # They take turns, so they start early: left until last, they would run alone.
    foreach(name browser answers navigation live profiles saved)
        weft_add_test(viewer/${name} ${WEFT_NODE} ${CMAKE_CURRENT_LIST_DIR}/${name}.mjs ${PROJECT_BINARY_DIR})
        set_tests_properties(viewer/${name} PROPERTIES RESOURCE_LOCK browser COST 100)
    endforeach()
    foreach(name browser saved)
        weft_add_test(viewer/${name}_firefox ${WEFT_NODE} ${CMAKE_CURRENT_LIST_DIR}/${name}.mjs ${PROJECT_BINARY_DIR} firefox)
        set_tests_properties(viewer/${name}_firefox PROPERTIES RESOURCE_LOCK browser COST 100)
    endforeach()
endif()
