# HLSL and Slang, through twinq_add_shader in a project of the test's own.
add_executable(languages_tests languages_test.c ../command/program.c $<TARGET_OBJECTS:test_support>)
target_link_libraries(languages_tests PRIVATE test_support twinq twinq_command_objects)
target_compile_definitions(languages_tests PRIVATE
    PACKAGE_FOLDER="${PROJECT_SOURCE_DIR}/cmake/package" SDK_PROGRAMS="${TWINQ_SDK_DIR}/bin")
add_dependencies(languages_tests twinq_command)
