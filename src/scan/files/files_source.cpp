#include "scan/files/files_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/files/listing.h"
#include "scan/terms.h"
#include "scan/text/utf8.h"
#include "storage/input_file.h"

namespace freshet::scan::files {

FilesSource::FilesSource(FileSet files) : files_(std::move(files)) {
  name = "files";
  // No table vouches for them, so whatever is cached is checked.
  std::vector<storage::ExpectedFile> expected;
  expected.reserve(files_.paths.size());
  for (const std::string& path : files_.paths) expected.push_back({path});
  storage::FetchFooters(expected);
}

void FilesSource::AddPathColumns() {
  own_columns_ = static_cast<int>(columns.size());
  for (const std::string& key : files_.columns_from_path) {
    std::vector<std::string> terms;
    for (const std::string& path : files_.paths) {
      const std::optional<std::string> value = PathValue(path, key);
      if (value && !text::IsUtf8(*value)) {
        Fail(ErrorKind::kInvalid, "The value of {} in the path {} is not valid UTF-8", key, path);
      }
      terms.push_back(plan::PrintLiteral(value ? Value(*value) : Value(), kVarchar));
    }
    // A writer that keeps the column in its files has kept its type too.
    if (std::ranges::any_of(columns,
                            [&](const auto& c) { return EqualsIgnoreCase(c.name, key); })) {
      continue;
    }
    columns.push_back({key, kVarchar});
    path_terms_.push_back(std::move(terms));
  }
}

std::string FilesSource::Read(Reader& reader, const plan::Node& scan, int64_t& bytes) const {
  return ReadSome(reader, scan, {0, files_.paths.size()}, bytes);
}

int64_t FilesSource::BytesOf(size_t file) const {
  return storage::InputFile::Open(files_.paths[file])->size();
}

std::string FilesSource::ReadSome(Reader& reader, const plan::Node& scan, Range range,
                                  int64_t& bytes) const {
  const auto from_path = [&](int column) {
    const std::span terms(path_terms_[column - own_columns_]);
    return PerFile(terms.subspan(range.begin, range.end - range.begin), "file_index");
  };
  const std::vector<int>& shown = scan.As<plan::Scan>()->source_columns;
  std::vector<int> own;
  std::string terms = "1";
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool is_own =
        shown[i] < own_columns_ || shown[i] >= own_columns_ + std::ssize(path_terms_);
    terms += Format(", {} AS {}", is_own ? Format("t{}", own.size()) : from_path(shown[i]),
                    plan::ColumnName(scan.columns[i].id));
    if (is_own) own.push_back(shown[i]);
  }
  return Format("SELECT {} FROM ({})", terms, ReadOwn(reader, own, range, bytes));
}

}  // namespace freshet::scan::files
