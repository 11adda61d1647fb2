#include "engine/text_tables.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "engine/column_writer.h"
#include "engine/handle.h"
#include "engine/table_function.h"

namespace freshet::engine {
namespace {

void Bind(duckdb_bind_info info) {
  const TextTables tables = *static_cast<TextTables*>(duckdb_bind_get_extra_info(info));
  const Handle<duckdb_value, duckdb_destroy_value> number(duckdb_bind_get_parameter(info, 0));
  const auto index = static_cast<size_t>(duckdb_get_int32(number.get()));
  if (index >= tables.size()) {
    duckdb_bind_set_error(info, "the query has no such table");
    return;
  }
  const TextTable& table = tables[index];
  const LogicalType text = MakeType(DUCKDB_TYPE_VARCHAR);
  for (size_t i = 0; i < table.width; ++i) {
    duckdb_bind_add_result_column(info, Format("t{}", i).c_str(), text.get());
  }
  duckdb_bind_set_cardinality(info, table.cells.size() / table.width, true);
  duckdb_bind_set_bind_data(info, const_cast<TextTable*>(&table), nullptr);
}

void StartScan(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new size_t(0),
                            [](void* next) { delete static_cast<size_t*>(next); });
}

size_t ReadChunk(const TextTable& table, size_t first, duckdb_data_chunk output) {
  const size_t rows =
      std::min<size_t>(table.cells.size() / table.width - first, duckdb_vector_size());
  for (size_t column = 0; column < table.width; ++column) {
    ColumnWriter writer(duckdb_data_chunk_get_vector(output, column));
    for (size_t row = 0; row < rows; ++row) {
      if (const auto& cell = table.cells[(first + row) * table.width + column]) {
        writer.Lend(*cell);
        writer.SetBytes(row, *cell);
      } else {
        writer.SetNull(row);
      }
    }
  }
  return rows;
}

void Scan(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& table = *static_cast<const TextTable*>(duckdb_function_get_bind_data(info));
  size_t& next = *static_cast<size_t*>(duckdb_function_get_init_data(info));
  try {
    const size_t rows = ReadChunk(table, next, output);
    duckdb_data_chunk_set_size(output, rows);
    next += rows;
  } catch (const Error& error) {
    duckdb_function_set_error(info, error.what());
  }
}

}  // namespace

void RegisterTextTables(duckdb_connection connection, TextTables& tables) {
  Register(connection, {.name = "freshet_texts",
                        .parameters = {DUCKDB_TYPE_INTEGER},
                        .shared = &tables,
                        .bind = Bind,
                        .start = StartScan,
                        .scan = Scan});
}

}  // namespace freshet::engine
