add_custom_target(test_plugins)

# Builds a plugin into a folder of its own, so that --hooks-dir can pick it alone.
function(test_plugin name source)
  memest_add_hook(test_${name} ${source})
  target_compile_definitions(test_${name} PRIVATE ${ARGN})
  target_compile_options(test_${name} PRIVATE -O0)
  set_target_properties(test_${name} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_dependencies(test_plugins test_${name})
endfunction()

test_plugin(probe probe.cpp PROBE_ID="probe" PROBE_PARAMS=1000)
test_plugin(rival probe.cpp PROBE_ID="rival" PROBE_PARAMS=2000)
