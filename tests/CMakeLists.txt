find_package(Catch2 2.13 REQUIRED)

add_executable(walkthrough ${PROJECT_SOURCE_DIR}/examples/walkthrough.cpp)
target_link_libraries(walkthrough PRIVATE memest_library)

add_subdirectory(plugins)

# Catch2's main is slow to compile and gains nothing from optimisation.
add_library(catch_main OBJECT support/main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_options(catch_main PRIVATE -O0)

file(GLOB suites CONFIGURE_DEPENDS *_test.cpp)
add_executable(memest_tests ${suites} support/support.cpp)
target_link_libraries(memest_tests PRIVATE catch_main memest_cli)
target_compile_options(memest_tests PRIVATE -O0)
target_precompile_headers(memest_tests PRIVATE <catch2/catch.hpp> <filesystem> <fmt/core.h>)
target_compile_definitions(memest_tests PRIVATE
  MEMEST_SOURCE="${PROJECT_SOURCE_DIR}" MEMEST_BUILD="${PROJECT_BINARY_DIR}"
  MEMEST_CMAKE="${CMAKE_COMMAND}" MEMEST_SANITIZE="${MEMEST_SANITIZE}")
add_dependencies(memest_tests installable walkthrough test_plugins)

foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} NAME_WE)
  string(REGEX REPLACE "_test$" "" name ${name})
  add_test(NAME ${name} COMMAND memest_tests --warn NoTests "[${name}]")
endforeach()
