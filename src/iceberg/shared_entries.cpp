#include "iceberg/shared_entries.h"

#include <algorithm>

#include "base/digest.h"
#include "iceberg/bytes.h"

namespace freshet::iceberg {
namespace {

Digest128 DigestOfEntry(const DataFile& file) {
  std::string text;
  for (const int64_t number : {int64_t{file.spec_id}, file.sequence_number, file.record_count,
                               file.size_bytes, int64_t{std::ssize(file.path)}}) {
    text += ToLittleEndian(number);
  }
  return DigestOf(text + file.path + PartitionKey(file.partition));
}

// The entries of the earlier state, as a multiset of digests.
class EntryDigests {
 public:
  void Add(const DataFile& file) {
    sorted_.push_back(DigestOfEntry(file));
    ++count_;
  }

  void Seal() {
    std::ranges::sort(sorted_);
    is_taken_.resize(sorted_.size());
  }

  // Removes one such entry, if there is any left.
  bool Take(const DataFile& file) {
    const auto [first, last] = std::ranges::equal_range(sorted_, DigestOfEntry(file));
    for (auto place = first - sorted_.begin(); place < last - sorted_.begin(); ++place) {
      if (is_taken_[place]) continue;
      is_taken_[place] = true;
      --count_;
      return true;
    }
    return false;
  }

  bool empty() const { return count_ == 0; }

 private:
  std::vector<Digest128> sorted_;
  std::vector<bool> is_taken_;
  size_t count_ = 0;
};

}  // namespace

std::pair<std::vector<DataFilePtr>, std::vector<DataFilePtr>> CollectUnsharedFiles(
    const TableMetadata& table, const ManifestChoice& before, const ManifestChoice& after,
    const ScanOptions& options, const FileTest& is_needed) {
  const auto collect = [&](const ManifestChoice& side, const FileTest& wanted) {
    return CollectLiveFiles(table, side.state, side.manifests, options, wanted);
  };
  EntryDigests unmatched;
  collect(before, [&](const DataFile& file) {
    unmatched.Add(file);
    return false;
  });
  unmatched.Seal();
  std::vector<DataFilePtr> later = collect(
      after, [&](const DataFile& file) { return is_needed(file) || !unmatched.Take(file); });
  if (unmatched.empty()) return {{}, std::move(later)};
  return {collect(before, [&](const DataFile& file) { return unmatched.Take(file); }),
          std::move(later)};
}

}  // namespace freshet::iceberg
