# The ABI check reads the types of the public functions from their debugging information.
target_compile_options(weft_shared PRIVATE -g2)
file(GLOB db_sources ${PROJECT_SOURCE_DIR}/src/db/*.c)
set_property(SOURCE ${db_sources} DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY COMPILE_OPTIONS -g2)
