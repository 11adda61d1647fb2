#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/table_function.h"

// freshet_mask_rows(mask): the members of a row mask in ascending order, as `row_id`.
namespace freshet::engine {
namespace {

struct ListedMask {
  const RowMasks& masks;
  int number = 0;
};

void BindMaskRows(duckdb_bind_info info) {
  const auto& state = *static_cast<const FunctionState*>(duckdb_bind_get_extra_info(info));
  const Handle<duckdb_value, duckdb_destroy_value> number(duckdb_bind_get_parameter(info, 0));
  duckdb_bind_add_result_column(info, "row_id", MakeType(DUCKDB_TYPE_BIGINT).get());
  duckdb_bind_set_bind_data(info, new ListedMask{state.masks, duckdb_get_int32(number.get())},
                            [](void* mask) { delete static_cast<ListedMask*>(mask); });
}

void StartMaskRows(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new uint64_t(0),
                            [](void* next) { delete static_cast<uint64_t*>(next); });
}

void ScanMaskRows(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& mask = *static_cast<const ListedMask*>(duckdb_function_get_bind_data(info));
  uint64_t& next = *static_cast<uint64_t*>(duckdb_function_get_init_data(info));
  const std::span rows(
      static_cast<uint64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(output, 0))),
      duckdb_vector_size());
  const size_t count = mask.masks.List(mask.number, next, rows);
  if (count > 0) next = rows[count - 1] + 1;
  duckdb_data_chunk_set_size(output, count);
}

}  // namespace

void RegisterMaskRows(duckdb_connection connection, FunctionState& state) {
  Register(connection, {.name = "freshet_mask_rows",
                        .parameters = {DUCKDB_TYPE_INTEGER},
                        .shared = &state,
                        .bind = BindMaskRows,
                        .start = StartMaskRows,
                        .scan = ScanMaskRows});
}

}  // namespace freshet::engine
