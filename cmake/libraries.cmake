# The libraries that memest uses. Each is compiled from its headers or linked from its archive, so
# that what is built starts sooner, and runs on a machine that has none of them.

include(CheckLinkerFlag)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(utf8cpp REQUIRED)

# memest::NAME has a library's headers only. Further arguments go to find_path.
function(memest_find_headers name header)
  find_path(MEMEST_${name}_INCLUDE ${header} ${ARGN} REQUIRED)
  add_library(memest::${name} INTERFACE IMPORTED)
  target_include_directories(memest::${name} INTERFACE ${MEMEST_${name}_INCLUDE})
endfunction()

# The same with its archive, or with its shared library on a system that ships no archive.
function(memest_find_library name header)
  memest_find_headers(${name} ${header})
  find_library(MEMEST_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  target_link_libraries(memest::${name} INTERFACE ${MEMEST_${name}_LIBRARY})
endfunction()

memest_find_headers(toml toml++/toml.h)
memest_find_headers(spdlog spdlog/spdlog.h)
target_compile_definitions(memest::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
# spdlog needs the fmt that lies beside it, and a conda environment may bring another.
memest_find_headers(fmt fmt/format-inl.h NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH
  HINTS ${MEMEST_spdlog_INCLUDE})
memest_find_library(yaml yaml.h)
# Debian's archive is built for programs. Its emitter links into a shared library all the same, if
# its symbols are hidden and unused sections dropped; its parser does not.
memest_find_library(yaml-cpp yaml-cpp/emitter.h)

# Hides what a target takes from archives, and drops what it does not use.
function(memest_keep_private target)
  target_link_options(${target} PRIVATE "LINKER:--exclude-libs,ALL,--gc-sections,--as-needed")
endfunction()

# Gives a target its own libstdc++ too, so no C++ object may cross its boundary. The sanitizers need
# the shared one. libgcc_s stays shared: with two unwinders in a process, an exception that escapes
# a plugin would abort it.
check_linker_flag(CXX -static-libstdc++ MEMEST_HAS_STATIC_LIBSTDCXX)
function(memest_stand_alone target)
  memest_keep_private(${target})
  if(MEMEST_HAS_STATIC_LIBSTDCXX AND NOT MEMEST_SANITIZE)
    target_link_options(${target} PRIVATE $<$<LINK_LANGUAGE:CXX>:-static-libstdc++>)
  endif()
endfunction()
