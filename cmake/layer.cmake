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

# freshet_layer(NAME <link arguments>) builds src/NAME as a library and, if tests/unit/NAME has
# tests, the program NAME_test.
function(freshet_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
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
