#pragma once

#include <duckdb.h>

#include <initializer_list>

namespace freshet::engine {

// One of Freshet's own table functions. Its callbacks get `shared` as their extra info.
struct TableFunction {
  const char* name;
  std::initializer_list<duckdb_type> parameters;
  void* shared;
  duckdb_table_function_bind_t bind;
  duckdb_table_function_init_t start;
  duckdb_table_function_init_t start_thread = nullptr;
  duckdb_table_function_t scan;
};

void Register(duckdb_connection connection, const TableFunction& function);

}  // namespace freshet::engine
