# find_package(weft) gives weft::weft and weft::shared, which record, and weft::db and weft::db_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")
