# freshet_precompile(NAME HEADER...) makes a target whose precompiled headers others reuse.
function(freshet_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE cmake/standard_headers.h ${ARGN})
endfunction()

function(freshet_reuse target headers)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS) # CMake would warn once for each file.
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

freshet_precompile(program_headers)
freshet_precompile(test_headers <gtest/gtest.h>)
target_compile_options(test_headers PRIVATE -O0)
target_link_libraries(test_headers PRIVATE GTest::gtest_main)

# These need their own flags, or must be the first to include a library's header.
set_source_files_properties(
  src/base/format.cpp src/base/log.cpp src/iceberg/compression.cpp src/base/digest.cpp
  src/engine/bitmap/scalars.cpp src/engine/functions/fingerprint_hash.cpp
  src/engine/coding.cpp src/work/sink/dictionary.cpp
  src/engine/counted_allocator.cpp src/engine/operator_names.cpp src/engine/operator_watch.cpp
  src/engine/query_progress.cpp src/engine/remote_file_system.cpp src/engine/streaming.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# freshet_batch(TARGET) compiles each folder's files about eight at a time, as most of the time goes
# into templates that they share. So a file's own names must differ from those of its neighbours.
# Its batch follows from its name, so that a new file rarely moves others.
function(freshet_batch target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET source FILENAME file)
    file(GLOB neighbours ${folder}/*.cpp)
    list(LENGTH neighbours count)
    string(MD5 hash ${file})
    string(SUBSTRING ${hash} 0 6 hash)
    math(EXPR batch "0x${hash} % (${count} / 10 + 1)")
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name}_${batch})
  endforeach()
endfunction()

# freshet_layer(NAME <link arguments>) builds src/NAME as a library and, if tests/unit/NAME has
# tests, the program NAME_test.
function(freshet_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  freshet_batch(${name})
  freshet_reuse(${name} program_headers)
  target_link_libraries(${name} ${ARGN})

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/unit/${name}/*.cpp)
  if(tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test PRIVATE tests/unit)
    target_compile_options(${name}_test PRIVATE -O0)
    freshet_reuse(${name}_test test_headers)
    target_link_libraries(${name}_test PRIVATE ${name} GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()
