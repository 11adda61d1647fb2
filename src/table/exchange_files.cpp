#include "table/exchange_files.h"

#include <algorithm>

#include "base/error.h"

namespace freshet::table {
namespace {

int64_t LeastOf(const ExchangeFiles::Extent& extent) { return extent.keys.first; }

}  // namespace

const std::vector<std::string>& ExchangeKeys() {
  static const std::vector<std::string> keys = {"hi",       "row_id",  "stored_id",
                                                "stale_id", "kept_id", "base_id"};
  return keys;
}

ExchangeFiles::ExchangeFiles(std::vector<work::WrittenFile> files) : files_(std::move(files)) {
  for (const work::WrittenFile& file : files_) {
    rows_ += file.rows;
    bytes_ += file.bytes;
  }
  for (const std::string& key : ExchangeKeys()) {
    Index& index = indexes_[key];
    for (const work::WrittenFile& file : files_) {
      if (file.rows == 0 || file.null_columns.contains(key)) continue;
      Extent& extent = index.extents.emplace_back(Slice(), &file);
      if (const auto bounds = file.bounds.find(key); bounds != file.bounds.end())
        extent.keys = {bounds->second.first, bounds->second.second};
    }
    std::ranges::stable_sort(index.extents, {}, LeastOf);
    for (const Extent& extent : index.extents) {
      index.lasts.push_back(extent.keys.last);
      index.reach.push_back(
          std::max(extent.keys.last, index.reach.empty() ? INT64_MIN : index.reach.back()));
    }
    std::ranges::sort(index.lasts);
  }
}

FileRefs ExchangeFiles::Reaching(const std::string& key, const Slice& range) const {
  const Index& index = IndexOf(key);
  const size_t before = std::ranges::lower_bound(index.reach, range.first) - index.reach.begin();
  FileRefs files;
  for (const Extent& extent : std::span(index.extents).subspan(before)) {
    if (extent.keys.first > range.last) break;
    if (extent.keys.last >= range.first) files.push_back(extent.file);
  }
  return files;
}

int64_t ExchangeFiles::CountReaching(const std::string& key, const Slice& range) const {
  const Index& index = IndexOf(key);
  const auto begun = std::ranges::upper_bound(index.extents, range.last, {}, LeastOf);
  const auto ended = std::ranges::lower_bound(index.lasts, range.first);
  return (begun - index.extents.begin()) - (ended - index.lasts.begin());
}

const ExchangeFiles::Index& ExchangeFiles::IndexOf(const std::string& key) const {
  const auto index = indexes_.find(key);
  Ensure(index != indexes_.end(), "an exchange is read by one of its keys");
  return index->second;
}

}  // namespace freshet::table
