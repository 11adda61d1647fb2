#pragma once

#include <duckdb.h>

#include <utility>

namespace freshet::engine {

// Owns an object of DuckDB's C API.
template <typename Object, void (*Destroy)(Object*)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Object object) : object_(object) {}
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, {})) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() { Destroy(&object_); }

  Object get() const { return object_; }
  Object* address() { return &object_; }

 private:
  Object object_{};
};

using LogicalType = Handle<duckdb_logical_type, duckdb_destroy_logical_type>;
using Chunk = Handle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Result = Handle<duckdb_result, duckdb_destroy_result>;

inline LogicalType MakeType(duckdb_type id) { return LogicalType(duckdb_create_logical_type(id)); }

}  // namespace freshet::engine
