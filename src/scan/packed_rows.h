#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/type.h"
#include "engine/column_view.h"
#include "engine/query.h"
#include "engine/row_source.h"
#include "storage/descriptor.h"

// Rows of primitive values as compact bytes, for code that handles them one by one outside DuckDB.
// A row is its values in turn, so two rows side by side are one row.
namespace freshet::scan {

inline constexpr std::string_view kPackedPrefix = "packed ";

// Packs a row at `out`, and gives its end. Null if it might pass `end`.
char* PackRow(std::span<const engine::ColumnView> columns, size_t row, char* out, const char* end);

// Writes a local temporary file of such rows.
class PackedRowWriter {
 public:
  explicit PackedRowWriter(const std::string& path);

  // A row of some BIGINTs and then of values that are already packed.
  void Add(std::initializer_list<int64_t> numbers, std::string_view packed);

  // Gives the number of rows.
  int64_t Finish();

 private:
  void WriteBlock();

  const storage::Descriptor file_;
  std::string block_;
  int64_t offset_ = 0, rows_ = 0;
};

// A SELECT of such files, which have so many rows in all. Its columns are p0, p1 and so on.
std::string ReadPackedRows(engine::Query& query, std::span<const std::string> paths,
                           std::span<const Type> types, int64_t rows);

// For a description that starts with kPackedPrefix.
std::unique_ptr<engine::RowSource> OpenPackedRows(const std::string& description);
std::vector<std::string> PackedRowPaths(const std::string& description);

}  // namespace freshet::scan
