#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

// Rows that reach DuckDB from Freshet's own readers. In SQL they are
//
//   freshet_rows(n, NULL::STRUCT(name type, ...))
//
// where n is an index into Query::sources, and the struct declares the columns.
namespace freshet::engine {

class ColumnWriter;
class RowMasks;
struct PositionDeletes;

class RowCursor {
 public:
  virtual ~RowCursor() = default;

  // Writes the next rows, at most `capacity`, and returns how many: 0 at the end. Throws Error.
  virtual size_t Read(std::span<ColumnWriter> columns, size_t capacity) = 0;
};

// Its parts are read in any order, by several threads at once, and perhaps more than once.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual int64_t rows() const = 0;
  virtual size_t parts() const = 0;
  virtual std::unique_ptr<RowCursor> Open(size_t part) = 0;
};

// Makes the source that an item of Query::sources describes. Its cursors together may hold
// `memory_bytes`, and throw kOutOfMemory beyond that. `spill_folder` may not exist yet.
using SourceOpener = std::unique_ptr<RowSource> (*)(const std::string& description,
                                                    int64_t memory_bytes,
                                                    const std::string& spill_folder);

// What reads a query's `sources` and its `deletes`.
struct Readers {
  SourceOpener open = nullptr;
  void (*mark_deletes)(const PositionDeletes&, RowMasks&, const std::stop_token&) = nullptr;
};

}  // namespace freshet::engine
