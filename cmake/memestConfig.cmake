# Gives memest::memest, the library; memest::plugin_api, the plugin headers; and memest_add_hook().
include(${CMAKE_CURRENT_LIST_DIR}/memestTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/memest_add_hook.cmake)
