cmake_minimum_required(VERSION 3.22)
project(memest VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Estimates the device memory of training a language model")

option(MEMEST_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(MEMEST_PYTHON "Build the engine of the Python package" OFF)
option(MEMEST_WERROR "Treat warnings as errors" OFF)
set(MEMEST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an install, so the bundled plugins are found the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlapping copies in std::string's own operator+ (GCC bug 105329).
  add_compile_options(-Wno-restrict -fno-semantic-interposition)
endif()
if(MEMEST_WERROR)
  add_compile_options(-Werror)
endif()
if(MEMEST_SANITIZE)
  add_compile_options(-fsanitize=${MEMEST_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${MEMEST_SANITIZE})
endif()

include(cmake/libraries.cmake)
include(cmake/memest_add_hook.cmake)

add_subdirectory(plugin_api)
add_subdirectory(plugins)
add_subdirectory(core)
add_subdirectory(hooks)
include(cmake/install.cmake)
include(packaging/cpack.cmake)

if(MEMEST_PYTHON)
  add_subdirectory(python)
endif()

if(MEMEST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
