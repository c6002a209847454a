option(MEMEST_COPY_PLUGINS "Leave a copy of each bundled plugin in plugins/" ON)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memest/plugins)
memest_add_hook(mixtral mixtral/mixtral.cpp)
memest_add_hook(deepseek3 deepseek3/deepseek3.cpp)
memest_add_hook(template template/template.c)

add_custom_target(bundled_plugins ALL)
add_dependencies(bundled_plugins mixtral deepseek3 template)

# A sanitized plugin loads only into a sanitized program.
if(MEMEST_COPY_PLUGINS AND NOT MEMEST_SANITIZE)
  add_custom_command(TARGET bundled_plugins POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:mixtral> $<TARGET_FILE:deepseek3>
            $<TARGET_FILE:template> ${CMAKE_CURRENT_SOURCE_DIR})
endif()
