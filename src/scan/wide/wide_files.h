#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/query.h"
#include "engine/row_source.h"
#include "scan/file_rows.h"
#include "scan/parquet_footer.h"

// Parquet files whose rows are too wide for DuckDB's reader, which takes 2,048 at a time whatever
// their size. Arrow's page reader decodes them instead, into chunks of a few megabytes.
namespace freshet::scan {

// Whether the file needs that, if the `wanted` ones of its columns are read. It
// always does under SmallChunks. Throws as ReadParquetFooter does.
bool HasWideRows(FooterReader& file, std::span<const StoredColumn> columns,
                 std::span<const size_t> wanted);

// The columns as ReadWideFiles gives them, for a Projection: it converts some kinds itself.
std::vector<StoredColumn> AsReadWide(std::vector<StoredColumn> columns);

// Adds what it needs to `query`, and returns a FROM item called `t`, as Projection::From does, that
// has only the `wanted` columns. The files all have `columns`.
std::string ReadWideFiles(engine::Query& query, std::span<const std::string> paths,
                          std::span<const StoredColumn> columns, std::span<const size_t> wanted,
                          RowRange range);

// The engine::SourceOpener for such a query, whose description starts with the prefix.
inline constexpr std::string_view kWidePrefix = "wide:";
std::unique_ptr<engine::RowSource> OpenWideFiles(const std::string& description,
                                                 int64_t memory_bytes,
                                                 const std::string& spill_folder);

// The file of each part that such a description names.
std::vector<std::string> WideFilePaths(const std::string& description);

}  // namespace freshet::scan
