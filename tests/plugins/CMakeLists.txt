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

foreach(fault crashes crashes_in_create crashes_at_entry aborts exits hangs too_new returns_null
              misspells counts_calls crashes_in_thread)
  test_plugin(${fault} faulty.c FAULT="${fault}")
endforeach()
test_plugin(lacks_entry faulty.c FAULT="lacks_entry" LACKS_ENTRY)
test_plugin(lacks_symbol faulty.c FAULT="lacks_symbol" LACKS_SYMBOL)

# A plugin as a vendor built it against the first release's header.
test_plugin(frozen faulty.c FAULT="frozen")
target_include_directories(test_frozen BEFORE PRIVATE ../abi/v1)

# The worked example is the C++ blocks of the page itself.
set(page ${PROJECT_SOURCE_DIR}/docs/plugins.md)
add_custom_command(OUTPUT hybrid.cpp
  COMMAND sed -n -e "/^```cpp/,/^```/{/^```/!w hybrid.cpp" -e "}" ${page}
  DEPENDS ${page} VERBATIM)
test_plugin(hybrid hybrid.cpp)
