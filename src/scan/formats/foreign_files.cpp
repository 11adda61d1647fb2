#include "scan/formats/foreign_files.h"

#include <algorithm>

#include "base/error.h"
#include "plan/printer.h"
#include "scan/formats/description.h"
#include "scan/formats/file_part.h"
#include "scan/terms.h"
#include "storage/cache/caches.h"
#include "storage/input_file.h"

namespace freshet::scan {
namespace formats {
namespace {

// Threads share a large file in parts of at least this many rows.
constexpr int64_t kPartRows = 500'000;
constexpr int64_t kMostPartsPerFile = 64;

void RequireFile(const std::string& path) {
  if (!storage::CanOpen(path)) {
    Fail(ErrorKind::kMissingFile, "The file {} is missing, though its table still lists it", path);
  }
}

// Adds each row's place to the cursor of a format, and the file's name to its errors.
class PartCursor : public engine::RowCursor {
 public:
  PartCursor(std::string path, int64_t file_index, int64_t begin, CursorOpener open)
      : path_(std::move(path)), open_(std::move(open)), file_index_(file_index), position_(begin) {}

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    const size_t fields = columns.size() - 2;
    const size_t rows = ReadFields(columns.first(fields), capacity);
    for (size_t row = 0; row < rows; ++row) {
      columns[fields].SetInteger(row, file_index_);
      columns[fields + 1].SetInteger(row, position_++);
    }
    return rows;
  }

 private:
  size_t ReadFields(std::span<engine::ColumnWriter> columns, size_t capacity) {
    try {
      if (rows_ == nullptr) rows_ = open_();
      return rows_->Read(columns, capacity);
    } catch (const Error& error) {
      RequireFile(path_);
      if (error.kind() == ErrorKind::kCorrupt) FailDamaged(error);
      Fail(error.kind(), "{} the file {}: {}",
           error.kind() == ErrorKind::kOutOfMemory ? "Out of memory in" : "Cannot read", path_,
           error.what());
    } catch (const std::exception& error) {  // The libraries report damage by many types.
      RequireFile(path_);
      FailDamaged(error);
    }
  }

  [[noreturn]] void FailDamaged(const std::exception& cause) const {
    storage::ForgetCached(path_);
    Fail(ErrorKind::kCorrupt, "The file {} is damaged: {}", path_, cause.what());
  }

  std::string path_;
  CursorOpener open_;
  int64_t file_index_;
  int64_t position_;
  std::unique_ptr<engine::RowCursor> rows_;
};

class ForeignSource : public engine::RowSource {
 public:
  ForeignSource(ScanDescription scan, int64_t memory_bytes)
      : scan_(std::move(scan)), memory_(memory_bytes) {
    for (const ForeignFile& file : scan_.files) {
      const int64_t end = std::max<int64_t>(0, std::min(file.end, file.record_count));
      int64_t begin = std::min(file.begin, end);
      rows_ += std::min(end - begin, INT64_MAX - rows_);
      // A file without rows has a part too, which checks that it is so.
      const int64_t parts = std::clamp<int64_t>((end - begin) / kPartRows, 1, kMostPartsPerFile);
      for (int64_t left = parts; left > 0; --left) {
        const int64_t next = begin + (end - begin) / left;
        parts_.push_back({scan_.projection, file, begin, next, memory_});
        begin = next;
      }
    }
  }

  int64_t rows() const override { return rows_; }
  size_t parts() const override { return parts_.size(); }

  std::unique_ptr<engine::RowCursor> Open(size_t index) override {
    const FilePart& part = parts_[index];
    return PlacedRows(part.file.path, &part.file - scan_.files.data(), part.begin,
                      [&] { return scan_.format == "ORC" ? OpenOrc(part) : OpenAvro(part); });
  }

 private:
  ScanDescription scan_;
  MemoryAccount memory_;
  std::vector<FilePart> parts_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<engine::RowCursor> PlacedRows(std::string path, int64_t file_index, int64_t begin,
                                              CursorOpener open) {
  return std::make_unique<PartCursor>(std::move(path), file_index, begin, std::move(open));
}

}  // namespace formats

std::string ReadForeignFiles(engine::Query& query, const std::string& format,
                             const iceberg::TableMetadata& table,
                             std::span<const iceberg::Field> fields,
                             std::span<const ForeignFile> files) {
  if (format != "ORC" && format != "AVRO") {
    Fail(ErrorKind::kUnsupported, "The file {} has the format '{}', which is not supported",
         files.empty() ? "" : files.front().path, format);
  }
  formats::ScanDescription scan{
      format, formats::Projection::Of(table, fields), {files.begin(), files.end()}};
  for (const ForeignFile& file : files) formats::RequireFile(file.path);
  std::string columns;
  for (const iceberg::Field& field : fields) {
    columns +=
        Format("{} {}, ", FieldName(field.id), plan::PrintType(iceberg::SqlType(field).value()));
    for (ForeignFile& file : scan.files) {
      const auto found = file.stand_ins.find(field.id);
      if (found != file.stand_ins.end()) {
        found->second = iceberg::SqlValue(found->second, field.type);
      }
    }
  }
  query.sources.push_back(PrintDescription(scan));
  return Format(
      "SELECT * FROM freshet_rows({}, NULL::STRUCT({}file_index BIGINT, file_row_number BIGINT))",
      query.sources.size() - 1, columns);
}

std::unique_ptr<engine::RowSource> OpenForeignFiles(const std::string& description,
                                                    int64_t memory_bytes) {
  return std::make_unique<formats::ForeignSource>(formats::ParseDescription(description),
                                                  memory_bytes);
}

}  // namespace freshet::scan
