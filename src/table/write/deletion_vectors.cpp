#include "table/write/deletion_vectors.h"

#include <roaring/roaring64.h>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "iceberg/deletion_vector.h"
#include "iceberg/partition.h"
#include "iceberg/table_properties.h"
#include "scan/reader.h"
#include "storage/files.h"

namespace freshet::table {
namespace {

using iceberg::DataFile;
using iceberg::ScanTask;

// The data files of one Puffin file. Their positions are in memory together, at up to 4 bits a row.
constexpr int64_t kRowsPerBatch = int64_t{32} << 20;

// On a cluster, the positions of so many batches are fetched in one round.
constexpr int kMostBatchesAtOnce = 8;

constexpr int kWordBits = 32;

class Bitmap {
 public:
  void AddVector(const DataFile& vector, const std::string& location) {
    const std::string bytes = iceberg::ReadDeletionVector(vector, location);
    const Handle other(roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
                       roaring64_bitmap_free);
    if (!other || !roaring64_bitmap_internal_validate(other.get(), nullptr)) {
      Fail(ErrorKind::kCorrupt, "The file {} is damaged: a deletion vector is no bitmap", location);
    }
    roaring64_bitmap_or_inplace(bitmap_.get(), other.get());
  }

  // "2:5,7:1" sets the bits 0 and 2 of word 2, and the bit 0 of word 7.
  void AddWords(std::string_view words) {
    for (const auto item : std::views::split(words, ',')) {
      const std::string_view word(item);
      const size_t colon = word.find(':');
      const int64_t first = ParseInteger(word.substr(0, colon)).value() * kWordBits;
      auto bits = static_cast<uint32_t>(ParseInteger(word.substr(colon + 1)).value());
      for (; bits != 0; bits &= bits - 1)
        roaring64_bitmap_add(bitmap_.get(), first + std::countr_zero(bits));
    }
  }

  iceberg::NewVector Finish(const DataFile& file) {
    roaring64_bitmap_run_optimize(bitmap_.get());
    std::string bytes(roaring64_bitmap_portable_size_in_bytes(bitmap_.get()), '\0');
    roaring64_bitmap_portable_serialize(bitmap_.get(), bytes.data());
    return {&file, std::move(bytes),
            static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()))};
  }

 private:
  using Handle = std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)>;
  Handle bitmap_{roaring64_bitmap_create(), roaring64_bitmap_free};
};

bool IsPositionFile(const DataFile& file) {
  return file.content == iceberg::FileContent::kPositionDeletes && !file.IsDeletionVector();
}

// Rows of the `batch`, an index into `files`, one into `deletes`, and the positions as for
// Bitmap::AddWords.
engine::Query PositionWords(size_t batch, std::span<const ScanTask> files,
                            const iceberg::DeleteFiles& deletes) {
  std::vector<Row> targets;
  targets.reserve(files.size());
  for (const ScanTask& task : files) {
    targets.push_back({task.file->path, int64_t{std::ssize(targets)}, task.file->record_count});
  }
  scan::Reader reader;
  const std::string positions = reader.ReadDeletes(deletes);
  const std::string words = Format(
      "SELECT v1, file_index, pos // {0} AS word, bit_or(1::BIGINT << (pos % {0})) AS bits "
      "FROM ({1}) JOIN ({2}) ON file_path = v0 WHERE pos >= 0 AND pos < v2 GROUP BY ALL",
      kWordBits, positions, reader.Constants({{kVarchar, kBigInt, kBigInt}}, targets));
  return reader.Finish(
      Format("SELECT {}::BIGINT, v1, file_index::BIGINT, string_agg(word || ':' || bits, ',') "
             "FROM ({}) GROUP BY v1, file_index, word // 2048",
             batch, words));
}

// The vectors of one Puffin file: what `added` and the files' own deletes name.
class VectorBatch {
 public:
  VectorBatch(std::span<const ScanTask> files, const iceberg::DeleteFiles& added)
      : files_(files), own_(files.size()), bitmaps_(files.size()) {
    std::set<std::string> partitions;
    for (const ScanTask& task : files)
      partitions.insert(iceberg::PartitionKey(task.file->partition));
    for (const iceberg::DataFilePtr& file : added) {
      if (partitions.contains(iceberg::PartitionKey(file->partition))) deletes_.push_back(file);
    }
    added_ = std::ssize(deletes_);
    std::map<std::string_view, int64_t> indexes;
    for (size_t i = 0; i < files.size(); ++i) {
      for (const iceberg::DataFilePtr& file : files[i].deletes) {
        if (!IsPositionFile(*file)) continue;
        const auto [entry, is_new] = indexes.try_emplace(file->path, std::ssize(deletes_));
        if (is_new) deletes_.push_back(file);
        own_[i].push_back(entry->second);
      }
    }
  }

  bool has_positions() const { return !deletes_.empty(); }
  work::Unit ReadPositions(size_t batch) const { return {PositionWords(batch, files_, deletes_)}; }

  // Takes a row of that unit.
  void Add(const Row& row) {
    const auto file = std::get<int64_t>(row[1]);
    const auto source = std::get<int64_t>(row[2]);
    if (source < added_ || std::ranges::contains(own_[file], source))
      bitmaps_[file].AddWords(std::get<std::string>(row[3]));
  }

  std::vector<DataFile> Write(const iceberg::TableMetadata& table) {
    std::vector<iceberg::NewVector> vectors;
    vectors.reserve(files_.size());
    for (size_t i = 0; i < files_.size(); ++i) {
      for (const iceberg::DataFilePtr& old : files_[i].deletes) {
        if (old->IsDeletionVector()) bitmaps_[i].AddVector(*old, table.Locate(old->path));
      }
      vectors.push_back(bitmaps_[i].Finish(*files_[i].file));
    }
    return iceberg::WriteDeletionVectors(
        storage::Child(iceberg::DataFolder(table), RandomUuid() + "-deletes.puffin"), vectors);
  }

 private:
  std::span<const ScanTask> files_;
  iceberg::DeleteFiles deletes_;
  int64_t added_ = 0;                      // So many of those come first.
  std::vector<std::vector<int64_t>> own_;  // For each file, indexes into `deletes_`.
  std::vector<Bitmap> bitmaps_;
};

// Takes them from the start of `files`.
std::vector<VectorBatch> NextBatches(std::span<const ScanTask>& files,
                                     const iceberg::DeleteFiles& added, work::Executor& executor) {
  const int most = executor.is_spread() ? std::min(executor.workers(), kMostBatchesAtOnce) : 1;
  std::vector<VectorBatch> batches;
  std::vector<work::Piece> pieces;
  while (!files.empty() && std::ssize(batches) < most) {
    size_t count = 0;
    for (int64_t rows = 0; count < files.size() && rows < kRowsPerBatch;) {
      rows += files[count++].file->record_count;
    }
    const size_t index = batches.size();
    if (batches.emplace_back(files.first(count), added).has_positions())
      pieces.push_back({.unit = [&batches, index] { return batches[index].ReadPositions(index); }});
    files = files.subspan(count);
  }
  for (const Row& row : executor.Run(std::move(pieces)).rows)
    batches[std::get<int64_t>(row[0])].Add(row);
  return batches;
}

}  // namespace

std::vector<DataFile> WriteVectors(const iceberg::TableMetadata& table,
                                   std::span<const ScanTask> files,
                                   std::span<const DataFile> positions, work::Executor& executor) {
  iceberg::DeleteFiles added;
  for (const DataFile& file : positions) added.push_back(std::make_shared<const DataFile>(file));
  std::vector<DataFile> vectors;
  try {
    while (!files.empty()) {
      for (VectorBatch& batch : NextBatches(files, added, executor))
        vectors.append_range(batch.Write(table));
    }
  } catch (...) {
    std::set<std::string> paths;  // Many vectors share a file.
    for (const DataFile& vector : vectors) paths.insert(vector.path);
    storage::TryRemoveFiles(std::vector(paths.begin(), paths.end()));
    throw;
  }
  return vectors;
}

}  // namespace freshet::table
