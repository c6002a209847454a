# One target for each folder. USES lists all that it may include: dependencies run one way.
function(memest_part name folder)
  cmake_parse_arguments(PARSE_ARGV 2 part "" "WITHOUT" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  if(part_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/${folder}/(${part_WITHOUT})/[^/]*$")
  endif()
  add_library(memest_${name} STATIC ${sources})
  target_link_libraries(memest_${name} PUBLIC ${part_USES})
  if(NOT name STREQUAL "support")
    target_precompile_headers(memest_${name} REUSE_FROM memest_support)
  endif()
endfunction()

memest_part(support support USES memest::fmt memest::yaml-cpp)
target_include_directories(memest_support PUBLIC . include ${PROJECT_SOURCE_DIR})
target_precompile_headers(memest_support PRIVATE
  <algorithm> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <set>
  <span> <sstream> <string> <unordered_map> <variant> <vector> <fmt/core.h>)

memest_part(job job USES memest_support)
memest_part(model model USES memest_job)
memest_part(pricing pricing USES memest_model)
memest_part(runtimes runtimes USES memest_pricing)
memest_part(document readers/document USES memest_support memest::yaml utf8cpp
  nlohmann_json::nlohmann_json memest::toml)
memest_part(shell readers/shell USES memest_document)
memest_part(logs logs USES memest_support)
memest_part(readers readers WITHOUT "document|shell" USES memest_runtimes memest_shell memest_logs)
memest_part(schedule schedule USES memest_job)
memest_part(estimate estimate USES memest_runtimes memest_schedule)
memest_part(plan plan USES memest_estimate Threads::Threads)
memest_part(evaluator evaluator USES memest_estimate memest_hooks memest::spdlog Threads::Threads)
memest_part(diagnosis diagnosis USES memest_evaluator memest_plan)
memest_part(report report USES memest_diagnosis)
memest_part(cli cli USES memest_report Boost::program_options)
target_compile_definitions(memest_cli PRIVATE MEMEST_VERSION="${PROJECT_VERSION}")

add_executable(memest_embed embed/main.cpp)
target_link_libraries(memest_embed PRIVATE memest_document)
set_target_properties(memest_embed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB_RECURSE configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*)
# The list is a file too, so that removing a config runs the step again.
file(CONFIGURE OUTPUT embedded_configs.txt CONTENT "${configs}")
add_custom_command(OUTPUT embedded_configs.cpp
  COMMAND memest_embed ${PROJECT_SOURCE_DIR}/configs embedded_configs.cpp
  DEPENDS memest_embed ${configs} ${CMAKE_CURRENT_BINARY_DIR}/embedded_configs.txt VERBATIM)
target_sources(memest_readers PRIVATE embedded_configs.cpp)
set_source_files_properties(embedded_configs.cpp support/fmt_library.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(memest cli/main.cpp)
target_link_libraries(memest PRIVATE memest_cli)
memest_stand_alone(memest)
add_dependencies(memest bundled_plugins)

# The library that users link. The program holds its own copy of the parts, and so starts faster.
add_library(memest_library SHARED)
foreach(part support job model pricing runtimes document shell readers schedule estimate plan hooks
             evaluator logs diagnosis report)
  target_sources(memest_library PRIVATE $<TARGET_OBJECTS:memest_${part}>)
endforeach()
target_link_libraries(memest_library PRIVATE memest_report)
# It shares libstdc++ with its user, since streams, strings and exceptions cross its API.
memest_keep_private(memest_library)
set(exports ${PROJECT_SOURCE_DIR}/cmake/libmemest.map)
target_link_options(memest_library PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(memest_library PROPERTIES LINK_DEPENDS ${exports})
target_include_directories(memest_library INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(memest_library INTERFACE cxx_std_20)
set_target_properties(memest_library PROPERTIES
  OUTPUT_NAME memest EXPORT_NAME memest VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
add_dependencies(memest_library bundled_plugins)
