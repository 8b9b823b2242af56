add_library(abi_layout OBJECT layout.c)
target_link_libraries(abi_layout PRIVATE twinq Vulkan::Headers)

# Programs built against the first release's header, which tests/run runs on today's library.
foreach(source 0.1/first.c ${PROJECT_SOURCE_DIR}/examples/network.c)
    get_filename_component(example ${source} NAME_WE)
    add_executable(${example}_0.1 ${source})
    set_target_properties(${example}_0.1 PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(${example}_0.1 BEFORE PRIVATE 0.1)
    target_link_libraries(${example}_0.1 PRIVATE twinq)
endforeach()
