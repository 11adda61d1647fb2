#pragma once

#include <duckdb.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

// DuckDB keeps a filtered column, a constant, or one that it read from a Parquet dictionary as
// indices into other values. Its C API would copy each row's value out before a function sees it.
namespace freshet::engine {

// How a vector holds its rows. It is valid for as long as the vector is unchanged.
struct Coding {
  duckdb_vector values = nullptr;     // Can be read as a flat vector, at any depth.
  const uint32_t* indices = nullptr;  // Into `values`, for each row. Null if they are the rows.
  size_t size = 0;      // How many `values` a dictionary or a constant has, or else 0.
  std::string_view id;  // If not empty, vectors with this id have the same `values`.
};

// Flattens a vector that is nested, or is held in any other way.
Coding CodingOf(duckdb_vector vector, size_t rows);

// Replaces what duckdb_scalar_function_set_function has set. `run` gets the arguments as they are,
// and a flat output. An exception of its fails the statement.
void SetCodedFunction(duckdb_scalar_function function,
                      std::function<void(duckdb_data_chunk input, duckdb_vector output)> run);

}  // namespace freshet::engine
