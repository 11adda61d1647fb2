#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "scan/snapshot_query.h"

// What FILES() reads: files that belong to no table, with the columns that they turn out to have.
namespace freshet::scan::files {

struct FileSet {
  std::vector<std::string> paths;  // At least one.
  std::vector<std::string> columns_from_path;
  std::string time_zone;  // Zoned timestamps are shown in it.
};

// Knows where its own columns come from, and adds those of the paths after them.
class FilesSource : public CustomSource {
 public:
  std::string Read(Reader& reader, const plan::Node& scan, int64_t& bytes) const final;

  // Those of the paths from `begin` to before `end`. There is at least one.
  struct Range {
    size_t begin = 0, end = 0;
  };
  std::string ReadSome(Reader& reader, const plan::Node& scan, Range range, int64_t& bytes) const;

  const std::vector<std::string>& paths() const { return files_.paths; }
  int64_t BytesOf(size_t file) const;

 protected:
  explicit FilesSource(FileSet files);

  // To be called once `columns` has the files' own.
  void AddPathColumns();

  // A SELECT of these of its own columns, as t0, t1 and so on, and of `file_index` into the range.
  virtual std::string ReadOwn(Reader& reader, const std::vector<int>& wanted, Range range,
                              int64_t& bytes) const = 0;

  FileSet files_;

 private:
  int own_columns_ = 0;
  std::vector<std::vector<std::string>> path_terms_;  // By path column, then by file.
};

// Every footer is read. Columns are matched by name in any case, and get a type that holds the
// values of all files. `format` is "PARQUET" or "ORC".
std::shared_ptr<const plan::Source> OpenColumnarFiles(FileSet files, const std::string& format,
                                                      bool allows_missing_columns);

}  // namespace freshet::scan::files
