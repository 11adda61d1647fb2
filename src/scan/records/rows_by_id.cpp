// Records whose keys are the row ids of a batch. Those are dense within each file, so an array
// leads from the one to the other, and nothing is hashed or sorted.

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "engine/lookup_source.h"
#include "engine/opening_job.h"
#include "scan/batch.h"
#include "scan/records/readers.h"
#include "scan/records/words.h"

namespace freshet::scan::records {
namespace {

class RowsById final : public engine::LookupSource {
 public:
  RowsById(const Reading& reading, int64_t memory_bytes)
      : fields_(reading.width - reading.first_column),
        first_file_(reading.range.first >> kPositionBits),
        files_((reading.range.last >> kPositionBits) - first_file_ + 1) {
    Index(Load(reading, memory_bytes));
  }

  void Holds(std::span<const int64_t> keys, bool* found) const override {
    for (const int64_t id : keys) {
      // Records lie in the order of their fingerprints, and these are about to be read.
      const int64_t* record = records_.data() + PlaceOf(id) * fields_;
      __builtin_prefetch(record, 0, 2);
      __builtin_prefetch(record + fields_ - 1, 0, 2);
      *found++ = record != records_.data();
    }
  }

  void ReadField(size_t field, std::span<const int64_t> keys, int64_t* values) const override {
    Ensure(field < fields_, "a record has the field that is asked for");
    const int64_t* const first = records_.data() + field;
    for (const int64_t id : keys) *values++ = first[PlaceOf(id) * fields_];
  }

 private:
  // The ids from `first` on, and where their places begin.
  struct FileIds {
    int64_t first = INT64_MAX;
    uint64_t count = 0;
    size_t start = 0;
  };

  // Gives the records' ids, in the order of their places.
  std::vector<int64_t> Load(const Reading& reading, int64_t memory_bytes) {
    FileReader files(reading.paths);
    const std::vector<Block> blocks = files.Blocks(reading.range);
    const auto room = static_cast<size_t>(memory_bytes) / sizeof(int64_t) / (fields_ + 1);
    const size_t most = std::min<size_t>(CountRecords(blocks), room);
    records_.Reserve((most + 1) * fields_);
    int64_t* next = std::fill_n(records_.data(), fields_, 0);
    std::vector<int64_t> ids;
    ids.reserve(most);
    for (const Block& block : blocks) {
      const std::span<const int64_t> records = files.Read(block, reading.range, reading.width);
      if (ids.size() + records.size() / reading.width > most) {
        Fail(ErrorKind::kOutOfMemory, "Out of memory: the groups' counters take over {}",
             FormatBytes(memory_bytes));
      }
      for (size_t at = 0; at < records.size(); at += reading.width) {
        ids.push_back(records[at]);
        next = std::copy_n(&records[at + reading.first_column], fields_, next);
      }
    }
    return ids;
  }

  void Index(const std::vector<int64_t>& ids) {
    std::vector<int64_t> lasts(files_.size(), -1);
    for (const int64_t id : ids) {
      const size_t file = FileOf(id);
      files_[file].first = std::min(files_[file].first, id);
      lasts[file] = std::max(lasts[file], id);
    }
    size_t count = 0;
    for (size_t file = 0; file < files_.size(); ++file) {
      files_[file].start = count;
      if (lasts[file] >= 0) files_[file].count = lasts[file] - files_[file].first + 1;
      count += files_[file].count;
    }
    places_.resize(count);
    account_.Add(static_cast<int64_t>(count * sizeof(uint32_t)));
    uint32_t place = 0;
    for (const int64_t id : ids) {
      const FileIds& file = files_[FileOf(id)];
      places_[file.start + (id - file.first)] = ++place;
    }
  }

  size_t FileOf(int64_t id) const { return (id >> kPositionBits) - first_file_; }

  size_t PlaceOf(int64_t id) const {
    if (FileOf(id) >= files_.size()) return 0;
    const FileIds& file = files_[FileOf(id)];
    const uint64_t offset = static_cast<uint64_t>(id) - static_cast<uint64_t>(file.first);
    return offset < file.count ? places_[file.start + offset] : 0;
  }

  const size_t fields_;
  const int64_t first_file_;
  std::vector<FileIds> files_;
  MemoryAccount account_{engine::OpeningJob::Name()};
  Words records_{account_};  // The one at place 0 is all zeros, and stands for none.
  std::vector<uint32_t> places_;
};

}  // namespace

std::unique_ptr<engine::RowSource> OpenRowsById(const Reading& reading, int64_t memory_bytes) {
  return std::make_unique<RowsById>(reading, memory_bytes);
}

}  // namespace freshet::scan::records
