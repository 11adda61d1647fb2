#include "scan/file_rows.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/column_range.h"
#include "iceberg/damage.h"
#include "scan/formats/file_part.h"
#include "scan/formats/foreign_files.h"
#include "scan/parquet_footer.h"
#include "scan/projection.h"
#include "scan/remote_reads.h"
#include "scan/terms.h"
#include "scan/wide/wide_files.h"
#include "storage/input_file.h"

namespace freshet::scan {
namespace {

using iceberg::Field;

constexpr std::string_view kParquet = "PARQUET";

// Files that one SELECT can read have the same of all these.
struct Layout {
  std::string format;
  std::string parquet_schema;
  int spec_id = 0;
  size_t partition_width = 0;

  auto operator<=>(const Layout&) const = default;
};

struct Group {
  void Add(const iceberg::DataFile& file, std::string path, int64_t index) {
    files.push_back(&file);
    paths.push_back(std::move(path));
    indexes.push_back(index);
  }

  std::vector<const iceberg::DataFile*> files;
  std::vector<std::string> paths;
  std::vector<int64_t> indexes;
};

// The files of one layout.
struct AlikeFiles {
  std::vector<StoredColumn> columns;
  std::vector<size_t> wanted;  // Places among those.
  Group narrow, wide;          // Only Parquet files are ever wide.
};
using FilesByLayout = std::map<Layout, AlikeFiles>;

// Each file is opened once, and no footer is kept.
void AddParquetFile(const iceberg::TableMetadata& table, std::span<const Field> fields,
                    const NumberedFile& numbered, const std::string& path, FilesByLayout& layouts) {
  const iceberg::DataFile& file = *numbered.file;
  FooterReader reader(path);
  ParquetFooter footer = reader.Footer();
  if (footer.rows != file.record_count) formats::FailRowCount(footer.rows, file.record_count);
  const auto [entry, is_new] = layouts.try_emplace(
      {file.format, std::move(footer.schema), file.spec_id, file.partition.size()});
  AlikeFiles& alike = entry->second;
  if (is_new) {
    alike.columns = ParseParquetSchema(entry->first.parquet_schema);
    alike.wanted = Projection(table, alike.columns, {&numbered.file, 1}).Places(fields);
  }
  Group& group = HasWideRows(reader, alike.columns, alike.wanted) ? alike.wide : alike.narrow;
  group.Add(file, path, numbered.index);
}

// The two last columns, from those of `t`, whose files are numbered within the group.
std::string Positions(const Group& group) {
  const std::vector<int64_t>& indexes = group.indexes;
  const std::string index =
      indexes.back() - indexes.front() + 1 == std::ssize(indexes)
          ? Format("t.file_index::BIGINT + {}", indexes.front())
          : Format("([{}]::BIGINT[])[t.file_index::BIGINT + 1]",
                   Join(indexes, ",", [](int64_t each) { return std::to_string(each); }));
  return Format("{} AS file_index, t.file_row_number", index);
}

std::string Project(const iceberg::TableMetadata& table, std::span<const Field> fields,
                    std::vector<StoredColumn> stored, const Group& group,
                    const std::function<std::string(const Projection&)>& from) {
  const Projection projection(table, std::move(stored), group.files);
  const std::string columns = iceberg::NamingFile("file", group.paths.front(), [&] {
    return Join(fields, "", [&](const Field& field) {
      return Format("{} AS {}, ", projection.Select(field), FieldName(field.id));
    });
  });
  return Format("SELECT {}{} FROM {}", columns, Positions(group), from(projection));
}

std::string ReadParquet(engine::Query& query, const iceberg::TableMetadata& table,
                        std::span<const Field> fields, const AlikeFiles& files, RowRange range) {
  const auto& [columns, wanted, narrow, wide] = files;
  std::vector<std::string> selects;
  if (!narrow.files.empty()) {
    query.files.append_range(narrow.paths);
    for (const std::string& path : narrow.paths) {
      iceberg::NamingFile("file", path, [&] {
        PlanParquetReads(path, columns, wanted, range.begin, range.end, query.reads);
      });
    }
    selects.push_back(Project(table, fields, columns, narrow, [&](const Projection& projection) {
      std::string from = projection.From(narrow.paths);
      if (range.begin == 0 && range.end == RowRange().end) return from;
      return Format("{} WHERE t.file_row_number >= {} AND t.file_row_number < {}", from,
                    range.begin, range.end);
    }));
  }
  if (!wide.files.empty()) {
    selects.push_back(Project(table, fields, AsReadWide(columns), wide, [&](const Projection&) {
      return ReadWideFiles(query, wide.paths, columns, wanted, range);
    }));
  }
  return Join(selects, " UNION ALL ");
}

std::string ReadForeign(engine::Query& query, const iceberg::TableMetadata& table,
                        std::span<const Field> fields, const Group& group, RowRange range) {
  std::vector<ForeignFile> files;
  for (size_t i = 0; i < group.files.size(); ++i) {
    const iceberg::DataFile& file = *group.files[i];
    ForeignFile& foreign = files.emplace_back(ForeignFile{.path = group.paths[i],
                                                          .record_count = file.record_count,
                                                          .begin = range.begin,
                                                          .end = range.end});
    for (const Field& field : fields) {
      if (auto value = iceberg::IdentityValue(table, file, field.id)) {
        foreign.stand_ins[field.id] = std::move(*value);
      }
    }
  }
  return Format("SELECT {}{} FROM ({}) t",
                Join(fields, "", [](const Field& field) { return FieldName(field.id) + ", "; }),
                Positions(group),
                ReadForeignFiles(query, *group.files.front()->format, table, fields, files));
}

void CountInput(const iceberg::DataFile& file, RowRange range, engine::Query& query) {
  const int64_t rows = std::min(range.end, file.record_count) - range.begin;
  if (rows <= 0) return;
  query.input_rows += rows;
  query.input_bytes += static_cast<int64_t>(Int128{file.size_bytes} * rows / file.record_count);
}

}  // namespace

std::string ReadFileRows(engine::Query& query, const iceberg::TableMetadata& table,
                         std::span<const Field> fields, std::span<const NumberedFile> files,
                         RowRange range) {
  std::vector<storage::ExpectedFile> expected;
  expected.reserve(files.size());
  for (const auto& [file, index] : files) expected.push_back(Expected(table, *file));
  storage::FetchFooters(expected);
  FilesByLayout layouts;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto& [file, index] = files[i];
    const std::string& path = expected[i].location;
    if (!storage::CanOpen(path)) {
      Fail(ErrorKind::kMissingFile, "The file {} is missing, though its table still lists it",
           path);
    }
    if (*file->format == kParquet) {
      iceberg::NamingFile("file", path,
                          [&] { AddParquetFile(table, fields, files[i], path, layouts); });
    } else {
      layouts[{file->format}].narrow.Add(*file, path, index);
    }
    CountInput(*file, range, query);
  }
  return Join(layouts, " UNION ALL ", [&](const auto& entry) {
    const auto& [layout, alike] = entry;
    return layout.format == kParquet ? ReadParquet(query, table, fields, alike, range)
                                     : ReadForeign(query, table, fields, alike.narrow, range);
  });
}

}  // namespace freshet::scan
