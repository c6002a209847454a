# memest_add_hook(<target> <source>...) builds a plugin, <target>.so, whose only export is its
# entry point.
function(memest_add_hook target)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE memest::plugin_api)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden)
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/memest_plugin.map")
endfunction()
