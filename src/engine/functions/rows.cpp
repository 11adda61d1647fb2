#include <algorithm>
#include <atomic>

#include "engine/column_writer.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/table_function.h"
#include "storage/waiting.h"

namespace freshet::engine {
namespace {

using Argument = Handle<duckdb_value, duckdb_destroy_value>;
using NextPart = std::atomic<size_t>;
using Cursor = std::unique_ptr<RowCursor>;

template <typename Object>
void Delete(void* object) {
  delete static_cast<Object*>(object);
}

FunctionState& FunctionStateOf(void* extra_info) {
  return *static_cast<FunctionState*>(extra_info);
}

void Bind(duckdb_bind_info info) {
  const Argument number(duckdb_bind_get_parameter(info, 0));
  const Argument columns(duckdb_bind_get_parameter(info, 1));
  const auto& sources = FunctionStateOf(duckdb_bind_get_extra_info(info)).sources;
  const auto index = static_cast<size_t>(duckdb_get_int32(number.get()));
  if (index >= sources.size()) {
    duckdb_bind_set_error(info, "the query has no such source");
    return;
  }
  duckdb_logical_type record = duckdb_get_value_type(columns.get());  // The value owns it.
  for (idx_t i = 0; i < duckdb_struct_type_child_count(record); ++i) {
    char* name = duckdb_struct_type_child_name(record, i);
    duckdb_bind_add_result_column(info, name,
                                  LogicalType(duckdb_struct_type_child_type(record, i)).get());
    duckdb_free(name);
  }
  duckdb_bind_set_cardinality(info, sources[index]->rows(), true);
  duckdb_bind_set_bind_data(info, sources[index].get(), nullptr);
}

void StartScan(duckdb_init_info info) {
  const auto& source = *static_cast<RowSource*>(duckdb_init_get_bind_data(info));
  duckdb_init_set_max_threads(info, std::max<size_t>(source.parts(), 1));
  duckdb_init_set_init_data(info, new NextPart(0), Delete<NextPart>);
}

void StartThread(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new Cursor, Delete<Cursor>);
}

size_t ReadChunk(RowSource& source, NextPart& next, Cursor& cursor, duckdb_data_chunk output) {
  std::vector<ColumnWriter> columns;
  columns.reserve(duckdb_data_chunk_get_column_count(output));
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(output); ++i) {
    columns.emplace_back(duckdb_data_chunk_get_vector(output, i));
  }
  while (true) {
    if (cursor == nullptr) {
      const size_t part = next++;
      if (part >= source.parts()) return 0;
      cursor = source.Open(part);
    }
    if (const size_t rows = cursor->Read(columns, duckdb_vector_size())) return rows;
    cursor.reset();
  }
}

void Scan(duckdb_function_info info, duckdb_data_chunk output) {
  FunctionState& state = FunctionStateOf(duckdb_function_get_extra_info(info));
  const storage::StopScope scope(state.stop_waiting.get_token());
  try {
    duckdb_data_chunk_set_size(
        output,
        ReadChunk(*static_cast<RowSource*>(duckdb_function_get_bind_data(info)),
                  *static_cast<NextPart*>(duckdb_function_get_init_data(info)),
                  *static_cast<Cursor*>(duckdb_function_get_local_init_data(info)), output));
  } catch (const Error& error) {
    state.SetFailure(error);
    duckdb_function_set_error(info, error.what());
  }
}

}  // namespace

void RegisterRows(duckdb_connection connection, FunctionState& state) {
  Register(connection, {.name = "freshet_rows",
                        .parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_ANY},
                        .shared = &state,
                        .bind = Bind,
                        .start = StartScan,
                        .start_thread = StartThread,
                        .scan = Scan});
}

}  // namespace freshet::engine
