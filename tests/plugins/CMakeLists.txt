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

test_plugin(throws throws.cpp)
test_plugin(hybrid hybrid.cpp)
test_plugin(vendor vendor.cpp)

# Plugins as vendors built them against the first release's header.
test_plugin(frozen faulty.c FAULT="frozen")
test_plugin(early early.c ID="early" CHUNK=64 MODEL="early")
test_plugin(early_chip early.c ID="early_chip" CHUNK=64 MODEL=NULL)
test_plugin(early_rival early.c ID="early_rival" CHUNK=256 MODEL=NULL)
foreach(plugin frozen early early_chip early_rival)
  target_include_directories(test_${plugin} BEFORE PRIVATE ../abi/v1)
endforeach()

# The worked examples are the blocks of the page itself.
set(page ${PROJECT_SOURCE_DIR}/docs/plugins.md)
set(extract ${PROJECT_SOURCE_DIR}/cmake/extract_examples.cmake)
add_custom_command(OUTPUT page/mixer.cpp page/x1.cpp page/loom.cpp
  COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DFOLDER=page -P ${extract}
  DEPENDS ${page} ${extract} VERBATIM)
add_custom_target(page_examples DEPENDS page/mixer.cpp)
foreach(plugin mixer x1 loom)
  test_plugin(${plugin} page/${plugin}.cpp)
  add_dependencies(test_${plugin} page_examples)
endforeach()
