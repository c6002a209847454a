add_executable(memest_bench bench.cpp)
target_link_libraries(memest_bench PRIVATE memest_support)
target_compile_definitions(memest_bench PRIVATE
  MEMEST_CASES="${PROJECT_SOURCE_DIR}/test_cases" MEMEST_PROGRAM="$<TARGET_FILE:memest>")
# A child's peak memory is never reported below its parent's, so the parent stays small.
memest_stand_alone(memest_bench)
add_dependencies(memest_bench memest)
