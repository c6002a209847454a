# The install tree is relocatable. Its folders are fixed, since the program and the library find
# the bundled plugins at ../lib/memest/plugins from where they lie.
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
install(FILES packaging/memest.1 DESTINATION share/man/man1)
install(FILES packaging/memest.bash DESTINATION share/bash-completion/completions RENAME memest)
install(FILES README.md DESTINATION share/doc/memest)
# With all that the manual links to.
install(DIRECTORY configs docs examples plugin_api plugins test_cases DESTINATION share/doc/memest
        PATTERN *.so EXCLUDE PATTERN CMakeLists.txt EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The memest maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
