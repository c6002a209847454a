add_library(memest_plugin_api INTERFACE)
add_library(memest::plugin_api ALIAS memest_plugin_api)
target_include_directories(memest_plugin_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
set_target_properties(memest_plugin_api PROPERTIES EXPORT_NAME plugin_api)
