# The install tree is relocatable. Its folders are fixed, since the program and the library find
# ../lib/memest/plugins and ../share/memest/examples from where they lie.
include(CMakePackageConfigHelpers)

install(TARGETS memest RUNTIME DESTINATION bin)
install(TARGETS memest_library memest_plugin_api EXPORT memest LIBRARY DESTINATION lib)
install(TARGETS ${MEMEST_BUNDLED_PLUGINS} LIBRARY DESTINATION lib/memest/plugins)
install(DIRECTORY core/include/memest plugin_api/memest DESTINATION include)

set(package lib/cmake/memest)
install(EXPORT memest NAMESPACE memest:: FILE memestTargets.cmake DESTINATION ${package})
write_basic_package_version_file(memestConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/memestConfig.cmake cmake/memest_add_hook.cmake cmake/memest_plugin.map
              ${PROJECT_BINARY_DIR}/memestConfigVersion.cmake
        DESTINATION ${package})

configure_file(packaging/memest.pc.in memest.pc @ONLY)
configure_file(packaging/memest-plugin.pc.in memest-plugin.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/memest.pc ${PROJECT_BINARY_DIR}/memest-plugin.pc
        DESTINATION lib/pkgconfig)

add_executable(memest_fill packaging/fill.cpp)
target_link_libraries(memest_fill PRIVATE memest_cli)
target_compile_definitions(memest_fill PRIVATE MEMEST_VERSION="${PROJECT_VERSION}")
set_target_properties(memest_fill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(file memest.1 memest.bash)
  set(template ${PROJECT_SOURCE_DIR}/packaging/${file}.in)
  add_custom_command(OUTPUT ${file} COMMAND memest_fill ${template} ${file}
    DEPENDS memest_fill ${template} VERBATIM)
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/memest.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/memest.bash DESTINATION share/bash-completion/completions
        RENAME memest)

# share/memest stands for the checkout: the manual's commands run there as they are written.
set(MEMEST_EXAMPLES ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/test_cases)
install(DIRECTORY ${MEMEST_EXAMPLES} DESTINATION share/memest PATTERN __pycache__ EXCLUDE
        PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                 WORLD_READ WORLD_EXECUTE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/memest)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/memest/examples SYMBOLIC)

install(FILES README.md DESTINATION share/doc/memest)
install(DIRECTORY docs DESTINATION share/doc/memest)
file(CREATE_LINK ../../memest/examples ${PROJECT_BINARY_DIR}/doc_examples SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/doc_examples DESTINATION share/doc/memest RENAME examples)

# All that an install needs, without the tests.
add_custom_target(installable ALL DEPENDS memest.1 memest.bash)
add_dependencies(installable memest memest_library)
