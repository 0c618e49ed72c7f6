find_program(WEFT_NODE node)
if(WEFT_NODE AND NOT WEFT_SANITIZE)
    weft_add_test(viewer/browser ${WEFT_NODE} ${CMAKE_CURRENT_LIST_DIR}/browser.mjs ${PROJECT_BINARY_DIR})
endif()
