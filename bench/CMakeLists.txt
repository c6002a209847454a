add_executable(memest_bench bench.cpp)
target_link_libraries(memest_bench PRIVATE memest_report)
target_compile_definitions(memest_bench PRIVATE
  MEMEST_CASES="${PROJECT_SOURCE_DIR}/test_cases" MEMEST_PROGRAM="$<TARGET_FILE:memest>")
add_dependencies(memest_bench memest)
