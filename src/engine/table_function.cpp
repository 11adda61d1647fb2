#include "engine/table_function.h"

#include "base/error.h"
#include "engine/handle.h"

namespace freshet::engine {

void Register(duckdb_connection connection, const TableFunction& function) {
  const Handle<duckdb_table_function, duckdb_destroy_table_function> owner(
      duckdb_create_table_function());
  duckdb_table_function table = owner.get();
  duckdb_table_function_set_name(table, function.name);
  for (const duckdb_type parameter : function.parameters) {
    duckdb_table_function_add_parameter(table, MakeType(parameter).get());
  }
  duckdb_table_function_set_extra_info(table, function.shared, nullptr);
  duckdb_table_function_set_bind(table, function.bind);
  duckdb_table_function_set_init(table, function.start);
  if (function.start_thread) duckdb_table_function_set_local_init(table, function.start_thread);
  duckdb_table_function_set_function(table, function.scan);
  Ensure(duckdb_register_table_function(connection, table) == DuckDBSuccess,
         "DuckDB accepts our table function");
}

}  // namespace freshet::engine
