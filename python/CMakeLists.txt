find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

Python_add_library(memest_python MODULE WITH_SOABI engine.cpp)
target_link_libraries(memest_python PRIVATE memest_report pybind11::headers)
target_compile_definitions(memest_python PRIVATE MEMEST_VERSION="${PROJECT_VERSION}")
set_target_properties(memest_python PROPERTIES OUTPUT_NAME engine CXX_VISIBILITY_PRESET hidden)
# The process may hold other copies of fmt, libstdc++ or memest, which must not see this one's symbols.
memest_stand_alone(memest_python)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit_engine; local: *; };\n")
target_link_options(memest_python PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
add_dependencies(memest_python bundled_plugins)

# The package has the shape of an install, so the program and the engine find the same plugins.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS memest_python LIBRARY DESTINATION memest/_native ${in_wheel})
install(TARGETS memest RUNTIME DESTINATION memest/bin ${in_wheel})
install(TARGETS ${MEMEST_BUNDLED_PLUGINS} LIBRARY DESTINATION memest/lib/memest/plugins ${in_wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/plugin_api/memest DESTINATION memest/include ${in_wheel})
install(DIRECTORY ${MEMEST_EXAMPLES} DESTINATION memest/share/memest ${in_wheel} PATTERN __pycache__ EXCLUDE)
set_target_properties(memest_python memest PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
