#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "table/slice.h"
#include "work/unit.h"

namespace freshet::table {

// The columns by whose ranges an exchange can be read.
const std::vector<std::string>& ExchangeKeys();

using FileRefs = std::vector<const work::WrittenFile*>;

// The files of an exchange, indexed by the bounds of each key.
class ExchangeFiles {
 public:
  struct Extent {
    Slice keys;  // All values, if the file has no bounds.
    const work::WrittenFile* file = nullptr;
  };

  explicit ExchangeFiles(std::vector<work::WrittenFile> files);
  ExchangeFiles(const ExchangeFiles&) = delete;
  ExchangeFiles& operator=(const ExchangeFiles&) = delete;

  const std::vector<work::WrittenFile>& all() const { return files_; }
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  // Of the files that may have the key at all, by their least value.
  std::span<const Extent> Extents(const std::string& key) const { return IndexOf(key).extents; }

  // The files that may have a value in the range. Neither call looks at all files.
  FileRefs Reaching(const std::string& key, const Slice& range) const;
  int64_t CountReaching(const std::string& key, const Slice& range) const;

 private:
  struct Index {
    std::vector<Extent> extents;
    std::vector<int64_t> reach;  // The greatest value in each extent or any before it.
    std::vector<int64_t> lasts;  // Their greatest values, sorted.
  };

  const Index& IndexOf(const std::string& key) const;

  const std::vector<work::WrittenFile> files_;
  std::map<std::string, Index> indexes_;
  int64_t rows_ = 0, bytes_ = 0;
};

}  // namespace freshet::table
