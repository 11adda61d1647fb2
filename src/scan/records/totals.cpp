// Adds up tallies one bucket of fingerprints at a time, in a table that stays in the CPU's cache.

#include <algorithm>

#include "base/error.h"
#include "base/value.h"
#include "engine/column_writer.h"
#include "engine/opening_job.h"
#include "scan/records/readers.h"
#include "scan/records/tally_table.h"

namespace freshet::scan::records {
namespace {

constexpr int64_t kNoStoredId = -1;

// The fingerprints that are added up together, and the blocks that have them, by file.
struct Pass {
  KeyRange keys;
  std::span<const Block> blocks;
};

// Fingerprints are spread evenly, so equal ranges have about as many.
void AddPasses(const Pass& bucket, int64_t count, std::vector<Pass>& passes) {
  const Int128 first = bucket.keys.first, keys = bucket.keys.last - first + 1;
  for (int64_t i = 0; i < count; ++i) {
    const Int128 begin = first + keys * i / count, end = first + keys * (i + 1) / count;
    if (begin == end) continue;
    passes.push_back({{static_cast<int64_t>(begin), static_cast<int64_t>(end - 1)}, bucket.blocks});
  }
}

// Blocks whose keys overlap make a bucket, which takes several passes if it has too many changes.
std::vector<Pass> PlanPasses(std::span<Block> blocks, const Reading& reading,
                             int64_t most_tallies) {
  std::ranges::sort(blocks, {}, [](const Block& block) { return block.keys.first; });
  std::vector<Pass> passes;
  while (!blocks.empty()) {
    KeyRange keys = blocks.front().keys;
    size_t count = 0;
    int64_t changes = 0;
    for (; count < blocks.size() && blocks[count].keys.first <= keys.last; ++count) {
      keys.last = std::max(keys.last, blocks[count].keys.last);
      if (blocks[count].file < reading.changed_files) changes += blocks[count].records;
    }
    std::ranges::sort(blocks.first(count), {}, &Block::file);
    keys = {std::max(keys.first, reading.range.first), std::min(keys.last, reading.range.last)};
    AddPasses({keys, blocks.first(count)}, (changes + most_tallies - 1) / most_tallies, passes);
    blocks = blocks.subspan(count);
  }
  return passes;
}

bool Cancels(std::span<const int64_t> tally) {
  return std::ranges::all_of(tally.subspan(kTallyCounters), [](int64_t n) { return n == 0; });
}

class TotalsCursor final : public engine::RowCursor {
 public:
  TotalsCursor(const Reading& reading, std::span<const Pass> passes, MemoryAccount& account)
      : reading_(reading),
        passes_(passes),
        files_(reading.paths),
        table_(reading.width, account),
        stored_ids_(account) {}

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    std::vector<int64_t*> values;
    values.reserve(columns.size());
    for (engine::ColumnWriter& column : columns) values.push_back(column.BigInts());
    size_t rows = 0;
    while (rows < capacity && (next_ < table_.size() || !passes_.empty())) {
      if (next_ == table_.size()) {
        AddUp(passes_.front());
        passes_ = passes_.subspan(1);
        continue;
      }
      const int64_t stored_id = stored_ids_.data()[next_];
      const std::span<const int64_t> total = table_.At(next_++);
      if (stored_id == kNoStoredId && Cancels(total)) continue;
      values[0][rows] = total[kTallyId];
      values[1][rows] = stored_id;
      values[2][rows] = total[0];
      values[3][rows] = total[kTallyLo];
      for (size_t i = kTallyCounters; i < total.size(); ++i) values[i + 1][rows] = total[i];
      ++rows;
    }
    return rows;
  }

 private:
  void AddUp(const Pass& pass) {
    table_.Clear();
    next_ = 0;
    const auto read = [&](const Block& block) {
      return pass.keys.Meets(block.keys) ? files_.Read(block, pass.keys, reading_.width)
                                         : std::span<const int64_t>();
    };
    auto block = pass.blocks.begin();
    for (; block != pass.blocks.end() && block->file < reading_.changed_files; ++block) {
      table_.Add(read(*block));
    }
    stored_ids_.Reserve(table_.size());
    std::fill_n(stored_ids_.data(), table_.size(), kNoStoredId);
    for (; block != pass.blocks.end(); ++block) AddStored(read(*block));
  }

  void AddStored(std::span<const int64_t> tallies) {
    for (size_t at = 0; at < tallies.size(); at += reading_.width) {
      const int64_t place = table_.Find(&tallies[at]);
      if (place < 0) continue;
      int64_t& stored_id = stored_ids_.data()[place];
      if (stored_id != kNoStoredId) {
        Fail(ErrorKind::kCorrupt,
             "The view holds a group twice. REFRESH ... FORCE rebuilds the view.");
      }
      if (Cancels(table_.At(place))) continue;
      stored_id = tallies[at + kTallyId];
      AddCounters(table_.At(place), &tallies[at]);
    }
  }

  const Reading& reading_;
  std::span<const Pass> passes_;  // Those to come.
  FileReader files_;
  TallyTable table_;
  Words stored_ids_;  // By place in the table.
  size_t next_ = 0;
};

class Totals final : public engine::RowSource {
 public:
  Totals(Reading reading, int64_t memory_bytes)
      : reading_(std::move(reading)), blocks_(FileReader(reading_.paths).Blocks(reading_.range)) {
    const int64_t each = TallyTable::BytesPerTally(reading_.width) + int64_t{sizeof kNoStoredId};
    passes_ = PlanPasses(blocks_, reading_, memory_bytes / each + 1);
  }

  int64_t rows() const override { return CountRecords(blocks_); }
  size_t parts() const override { return 1; }
  std::unique_ptr<engine::RowCursor> Open(size_t /*part*/) override {
    return std::make_unique<TotalsCursor>(reading_, passes_, account_);
  }

 private:
  MemoryAccount account_{engine::OpeningJob::Name()};
  const Reading reading_;
  std::vector<Block> blocks_;
  std::vector<Pass> passes_;
};

}  // namespace

std::unique_ptr<engine::RowSource> OpenTotals(Reading reading, int64_t memory_bytes) {
  return std::make_unique<Totals>(std::move(reading), memory_bytes);
}

}  // namespace freshet::scan::records
