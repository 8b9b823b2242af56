# What `cmake --install` and CPack give. The result is relocatable: libraries that a system may lack go into
# lib/twinq, and every path is relative.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)

set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(private_dir ${CMAKE_INSTALL_LIBDIR}/twinq)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/twinq)

# tools/run compiles the CUDA kernels only for its own machine, but an installation may be moved to any other. So
# installing, which CPack does too, first compiles the rest. The step stays from then on, in case it is interrupted.
if(TWINQ_BUILT_FOR_LOCAL_GPUS)
    set(TWINQ_BUILD_BEFORE_INSTALL ON CACHE INTERNAL "")
    install(CODE "
        message(NOTICE [[twinq: compiling the CUDA kernels for every GPU, which takes a few minutes]])
        execute_process(COMMAND [[${CMAKE_COMMAND}]] -DTWINQ_LOCAL_GPUS= [[${CMAKE_BINARY_DIR}]]
            OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)")
endif()
if(TWINQ_BUILD_BEFORE_INSTALL)
    install(CODE "
        execute_process(COMMAND [[${CMAKE_COMMAND}]] --build [[${CMAKE_BINARY_DIR}]]
            --target twinq twinq_static $<TARGET_NAME_IF_EXISTS:twinq_command> COMMAND_ERROR_IS_FATAL ANY)")
endif()

# Installs a library under the name that the loader looks for, and sets `installed_name` to that.
function(twinq_install_private_library path)
    file(REAL_PATH ${path} file)
    cmake_path(GET file FILENAME name)
    string(REGEX REPLACE "(\\.so\\.[0-9]+)\\..*" "\\1" name ${name})
    install(FILES ${file} DESTINATION ${private_dir} RENAME ${name})
    set(installed_name ${name} PARENT_SCOPE)
endfunction()

set(pkgconfig_private "")
foreach(library IN LISTS TWINQ_COMPILER_LIBRARIES)
    get_target_property(path ${library} LOCATION)
    twinq_install_private_library(${path})
    target_link_libraries(twinq_static INTERFACE $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${private_dir}/${installed_name}>)
    string(APPEND pkgconfig_private " -l:${installed_name}")
endforeach()
foreach(library IN LISTS TWINQ_SYSTEM_LIBRARIES)
    target_link_libraries(twinq_static INTERFACE $<INSTALL_INTERFACE:${library}>)
    string(APPEND pkgconfig_private " -l${library}")
endforeach()

set_target_properties(twinq PROPERTIES INSTALL_RPATH "$ORIGIN/twinq")
install(TARGETS twinq twinq_static EXPORT twinq)
install(DIRECTORY core/include/ TYPE INCLUDE)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/twinq)

twinq_install_notice(glslang glslang glslang-dev)
twinq_install_notice(SPIRV-Tools spirv-tools spirv-tools)
twinq_install_notice(volk vulkan-volk libvulkan-volk-dev ${TWINQ_SDK_DIR}/../LICENSE.txt)
if(TWINQ_WITH_CUDA)
    twinq_install_notice(cudart cuda-cudart nvidia-cuda-dev ${CUDAToolkit_BIN_DIR}/../EULA.txt
        ${CUDAToolkit_BIN_DIR}/../dist-info/nvidia_cuda_runtime-*/licenses/* /usr/share/doc/cuda-cudart-*/copyright)
endif()

if(TWINQ_COMMAND)
    get_target_property(jansson PkgConfig::jansson INTERFACE_LINK_LIBRARIES)
    twinq_install_private_library(${jansson})
    twinq_install_notice(Jansson jansson libjansson4)
    get_target_property(libpng PkgConfig::libpng INTERFACE_LINK_LIBRARIES)
    list(FILTER libpng INCLUDE REGEX "/libpng[^/]*$")
    twinq_install_private_library(${libpng})
    twinq_install_notice(libpng libpng libpng-dev)
    file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(twinq_command PROPERTIES
        INSTALL_RPATH "$ORIGIN/${lib_from_bin};$ORIGIN/${lib_from_bin}/twinq")
    install(TARGETS twinq_command EXPORT twinq)
    install(FILES tools/twinq/twinq.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${templates}/TwinqShader.cmake ${templates}/TwinqShaderHeader.cmake DESTINATION ${package_dir})
endif()

set(generated ${PROJECT_BINARY_DIR}/package)
configure_file(${templates}/twinq-config.cmake.in ${generated}/twinq-config.cmake @ONLY)
write_basic_package_version_file(${generated}/twinq-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${generated}/twinq-config.cmake ${generated}/twinq-config-version.cmake DESTINATION ${package_dir})
install(EXPORT twinq NAMESPACE twinq:: FILE twinq-targets.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${templates}/twinq.pc.in ${generated}/twinq.pc @ONLY)
install(FILES ${generated}/twinq.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME twinq-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_STRIP_FILES ON)
    include(CPack)
endif()
