cmake_minimum_required(VERSION 3.29)
project(freshet VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# GCC reports false positives for these inside std::variant and std::optional.
add_compile_options(-Wno-maybe-uninitialized -Wno-free-nonheap-object)
# It takes each file of a batch for a header, in which a type without linkage would be a mistake.
add_compile_options(-Wno-subobject-linkage)
# GCC compiles faster when it does not collect its garbage.
add_compile_options(--param=ggc-min-heapsize=1048576)

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)
enable_testing()

# Each layer links only layers listed before it.
freshet_layer(base PUBLIC fmt::fmt Threads::Threads PRIVATE spdlog::spdlog)
freshet_layer(storage PUBLIC base PRIVATE CURL::libcurl ${AWS_LIBRARIES}
  ${SSL_LIBRARY} ${CRYPTO_LIBRARY})
freshet_layer(iceberg PUBLIC storage PRIVATE ZLIB::ZLIB zstd::libzstd_shared Snappy::snappy
  simdjson::simdjson)
freshet_layer(catalog PUBLIC iceberg PRIVATE SQLite3::SQLite3 PostgreSQL::PostgreSQL
  ${THRIFT_LIBRARY})
freshet_layer(access PUBLIC catalog PRIVATE ${CRYPTO_LIBRARY})
freshet_layer(engine PUBLIC iceberg PRIVATE duckdb roaring::roaring ICU::i18n ICU::uc
  zstd::libzstd_shared ${CRYPTO_LIBRARY})
target_link_libraries(engine_test PRIVATE duckdb)
freshet_layer(sql PUBLIC base)
freshet_layer(plan PUBLIC sql iceberg PRIVATE engine)
freshet_layer(scan PUBLIC plan catalog engine PRIVATE ${ORC_LIBRARY} ${PARQUET_LIBRARY}
  ${ARROW_LIBRARY} simdjson::simdjson ZLIB::ZLIB zstd::libzstd_shared BZip2::BZip2 ${LZ4_LIBRARY})
freshet_layer(work PUBLIC scan PRIVATE ${PARQUET_LIBRARY} ${ARROW_LIBRARY} zstd::libzstd_shared)
freshet_layer(table PUBLIC work access PRIVATE roaring::roaring)
freshet_layer(view PUBLIC table)
freshet_layer(task PUBLIC catalog PRIVATE sql)
freshet_layer(statements PUBLIC view task)
freshet_layer(server PUBLIC statements PRIVATE ${SSL_LIBRARY} ${CRYPTO_LIBRARY})

set(console_folder ${PROJECT_SOURCE_DIR}/src/server/http/console/assets)
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS ${console_folder}/*)
add_custom_command(OUTPUT console_files.cpp DEPENDS ${console_files} cmake/embed_console.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${console_folder} -DOUTPUT=console_files.cpp
    -P ${PROJECT_SOURCE_DIR}/cmake/embed_console.cmake)
target_sources(server PRIVATE ${PROJECT_BINARY_DIR}/console_files.cpp)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(freshet ${cli_sources})
target_link_libraries(freshet PRIVATE server ${EDIT_LIBRARY})

add_executable(stand_in bench/stand_in.cpp)
freshet_reuse(stand_in program_headers)
target_link_libraries(stand_in PRIVATE work)

set_source_files_properties(src/base/version.cpp
  PROPERTIES COMPILE_DEFINITIONS FRESHET_VERSION="${PROJECT_VERSION}")
