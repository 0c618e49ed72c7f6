# pip builds the package's C code. It is compiled here too, for the project's warnings and for clang-tidy.
find_package(Python3 3.10 QUIET COMPONENTS Development.Module)
if(Python3_FOUND)
    add_library(python_modules OBJECT ${PROJECT_SOURCE_DIR}/python/src/db.c ${PROJECT_SOURCE_DIR}/python/src/record.c)
    target_include_directories(python_modules SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
    target_include_directories(python_modules PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(python_modules PRIVATE WEFT_PROGRAM="weft")
endif()
