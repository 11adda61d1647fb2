#pragma once

#include <duckdb.h>

#include <atomic>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/error.h"
#include "engine/column_view.h"
#include "engine/functions/row_masks.h"
#include "engine/functions/state_heap.h"
#include "engine/notes.h"
#include "engine/row_source.h"
#include "storage/read_ahead.h"

// Freshet's own DuckDB functions. Only printed plans call them, never users.
//
//   freshet_fingerprint(seed, values...)  -> {hi, lo} for a constant seed; see fingerprint.cpp
//   freshet_mark(mask, row_id)            adds a row to a mask; see row_masks.h
//   freshet_mark_bitmap(mask, first, count, bytes)  adds a bitmap's rows; false if it is damaged
//   freshet_mark_differences(mask, a, b, modulus)   see RowMasks::AddDifferences
//   freshet_mask_bound(mask, is_greatest) see RowMasks::Bound; a constant to DuckDB's planner
//   freshet_mask_rows(mask)               a table of its rows in order, as `row_id`
//   freshet_marked(mask, row_id)          whether the mask holds the row
//   freshet_sum(x, weight)                aggregate: a BIGINT sum, 0 for no rows; throws kOverflow
//   freshet_exact_sum(x, weight)          aggregate: the exact sum of doubles, as a state
//   freshet_exact_square_sum(x, weight)   aggregate: the same of their squares
//   freshet_exact_product_sum(x, y)       aggregate: the same of x * y
//   freshet_exact_merge(state)            aggregate: the sum of states
//   freshet_exact_add(state, state)       the same for two; NULL counts as zero
//   freshet_exact_value(state)            the sum, rounded once
//   freshet_exact_variance(count, sum, squares, is_sample)  rounded once; NULL for too few values
//   freshet_exact_covariance(count, x_sum, y_sum, products, is_sample)  likewise
//   freshet_rows(source, columns)         a table; see row_source.h
//   freshet_holds(source, key)            also freshet_field; see lookup_source.h
//   freshet_emit(values...)               hands the rows to Database::Drain's consumer
//   freshet_add_key_id(handle, id, key...)  adds a pair to the KeyIds with that handle
//   freshet_key_id(handle, key...)        its id there, or NULL
//   freshet_note(category, place, text)   see notes.h
//   freshet_bucket(count, x)              Iceberg's bucket transform
//   freshet_is_plain_integer(text)        also _number, _date and _datetime; see plain_text.cpp
//   freshet_json_text(json)               also freshet_json_at(json, path); see json_text.h
//   freshet_json_sorted(json)             the same if its keys are unsorted, else `json` itself
//   freshet_digest(algorithm, text)       in hexadecimal; the algorithm is OpenSSL's name
//   freshet_fail(kind, message)           ends the query with that ErrorKind
//   freshet_bitmap_agg(UBIGINT)           aggregate; also _union and _intersect, of bitmaps
//   freshet_bitmap_count(bitmap), ...     see bitmap/scalars.cpp
//   freshet_hll_union(sketch), ...        also freshet_percentile_*; see sketch_functions.cpp
//
// DuckDB crashes if an aggregate of ours is called with OVER or ORDER BY, but for the `_over` forms
// of heap_aggregate.h.
namespace freshet::engine {

// What the functions of one DuckDB instance share.
class FunctionState {
 public:
  void SetFailure(const Error& error);
  std::optional<Error> TakeFailure();

  // DuckDB heeds an interrupt only between chunks, and one of large bitmaps may take minutes.
  void ThrowIfInterrupted() const {
    if (is_interrupted) Fail(ErrorKind::kCancelled, "The work was cancelled");
  }

  std::atomic<bool> is_interrupted = false;
  std::stop_source stop_waiting;  // For S3. Requested once it is interrupted.
  storage::ReadAhead read_ahead;
  RowMasks masks;
  StateHeap heap;
  std::vector<std::unique_ptr<RowSource>> sources;
  const ChunkConsumer* consumer = nullptr;
  std::mutex notes_mutex;
  Notes notes;

 private:
  std::mutex mutex_;
  std::optional<Error> failure_;
};

void RegisterFunctions(duckdb_connection connection, FunctionState& state);

// For the files of this folder.
struct ScalarFunction {
  const char* name;
  std::initializer_list<duckdb_type> parameters;
  duckdb_logical_type result;
  // Also called for NULL arguments. May throw Error.
  void (*run)(FunctionState& state, duckdb_data_chunk input, duckdb_vector output);
  bool takes_more_of_any_type = false;
  bool has_effects = false;
  // Otherwise DuckDB may call it on a column's whole dictionary, and so on rows that a filter
  // drops.
  bool refuses_some_values = false;
  // `run` then gets its arguments unflattened, and must read them through engine/coding.h.
  bool takes_coded_vectors = false;
};

void Register(duckdb_connection connection, FunctionState& state, const ScalarFunction& function);

// DuckDB moves and spills its states as plain bytes. For those that own memory, see
// heap_aggregate.h.
struct AggregateFunction {
  const char* name;
  std::initializer_list<duckdb_type> parameters;
  duckdb_type result;
  duckdb_aggregate_state_size state_size;
  duckdb_aggregate_init_t initialize;
  duckdb_aggregate_update_t update;
  duckdb_aggregate_combine_t combine;
  duckdb_aggregate_finalize_t finalize;
  duckdb_aggregate_destroy_t destroy = nullptr;
};

void Register(duckdb_connection connection, FunctionState& state,
              const AggregateFunction& function);

// For an aggregate's callbacks, which must not throw Error.
FunctionState& StateOf(duckdb_function_info info);
void ReportFailure(duckdb_function_info info, const Error& error);

void RegisterBitmapAggregates(duckdb_connection connection, FunctionState& state);
void RegisterBitmapScalars(duckdb_connection connection, FunctionState& state);
void RegisterSketches(duckdb_connection connection, FunctionState& state);
void RegisterNarrowSum(duckdb_connection connection, FunctionState& state);
void RegisterFingerprint(duckdb_connection connection, FunctionState& state);
void RegisterKeyIds(duckdb_connection connection, FunctionState& state);
void RegisterLookups(duckdb_connection connection, FunctionState& state);
void RegisterRowMasks(duckdb_connection connection, FunctionState& state);
void RegisterMaskRows(duckdb_connection connection, FunctionState& state);
void RegisterPlainText(duckdb_connection connection, FunctionState& state);
void RegisterTexts(duckdb_connection connection, FunctionState& state);
void RegisterRows(duckdb_connection connection, FunctionState& state);
void RegisterExactSum(duckdb_connection connection, FunctionState& state);
void RegisterWriting(duckdb_connection connection, FunctionState& state);

void HandOver(duckdb_data_chunk chunk, const ChunkConsumer& consume);

}  // namespace freshet::engine
