# Runs at install time: writes the .pc file `output` from the variables that Install.cmake sets.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
# Outside /usr the loader would not find the shared library by itself.
set(run_path "")
if(NOT prefix STREQUAL "/usr")
    set(run_path " -Wl,-rpath,\${libdir}")
endif()
string(REPLACE " " "\\ " prefix "${prefix}")
foreach(folder libdir includedir)
    if(NOT IS_ABSOLUTE "${${folder}}")
        set(${folder} "\${prefix}/${${folder}}")
    endif()
endforeach()

file(WRITE "${output}" "prefix=${prefix}
libdir=${libdir}
includedir=${includedir}

Name: ${name}
Description: ${description}
Version: ${version}
Cflags: -I\${includedir}
Libs: -L\${libdir}${run_path} -l${name}
Libs.private: ${private_libs}
")
