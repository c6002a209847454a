option(MEMEST_COPY_PLUGINS "Leave a copy of each bundled plugin in plugins/" ON)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memest/plugins)
add_custom_target(bundled_plugins ALL)

# Each folder here is a plugin.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
set(MEMEST_BUNDLED_PLUGINS ${folders} PARENT_SCOPE)

foreach(plugin IN LISTS folders)
  file(GLOB sources ${plugin}/*.c ${plugin}/*.cpp)
  memest_add_hook(${plugin} ${sources})
  memest_stand_alone(${plugin})
  # Its libstdc++ never frees its reserve for exceptions, so loading it again would leak that. Two
  # segments load sooner than four.
  target_link_options(${plugin} PRIVATE "LINKER:-z,nodelete,-z,noseparate-code")
  target_include_directories(${plugin} PRIVATE .)
  add_dependencies(bundled_plugins ${plugin})
  # A sanitized plugin loads only into a sanitized program.
  if(MEMEST_COPY_PLUGINS AND NOT MEMEST_SANITIZE)
    add_custom_command(TARGET bundled_plugins POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:${plugin}> ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
endforeach()
