#include "work/sink/table_writer.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/profile.h"
#include "base/random.h"
#include "base/stop.h"
#include "iceberg/partition.h"
#include "storage/files.h"
#include "storage/waiting.h"
#include "work/sink/sorter.h"

namespace freshet::work {
namespace {

constexpr int64_t kLargestBuffer = 64 << 20;
constexpr int64_t kSmallestRowGroup = 64 << 10;

// Partitions are dealt among the spools, and finished spool by spool. So each is removed early, and
// the rows are not on disk twice.
constexpr size_t kSpools = 16;

// A value is copied about eight times on its way from a file to a file.
constexpr int64_t kLeaseBytesPerRowByte = 12;

// Publishing mostly waits for the disk or for S3, which can take many files at once.
constexpr int kPublishingThreads = 8;

int64_t BufferBytes(const Lease& lease) {
  return std::min(lease.bytes() / lease.threads() / 8, kLargestBuffer);
}

std::vector<iceberg::Field> FieldsOf(const TableOutput& output) {
  std::vector<iceberg::Field> fields;
  fields.reserve(output.columns.size());
  for (const OutputColumn& column : output.columns) fields.push_back(column.field);
  return fields;
}

}  // namespace

class TableWriter::State {
 public:
  State(const TableOutput& output, const Lease& lease, const std::string& scratch,
        std::stop_token stop)
      : output_(output),
        lease_(lease),
        stop_(std::move(stop)),
        layout_(FieldsOf(output)),
        format_{layout_, CheckCodec(output.codec), scratch, output.target_file_bytes,
                !storage::IsRemote(output.folder)},
        limits_{.buffer_bytes = BufferBytes(lease),
                .row_bytes = std::min<int64_t>(
                    lease.bytes() / lease.threads() / kLeaseBytesPerRowByte, 1 << 30),
                .row_group = {std::min(BufferBytes(lease), std::max(output.target_file_bytes / 2,
                                                                    kSmallestRowGroup))}} {}

  void Add(std::span<const engine::ColumnView> columns, size_t rows) {
    std::unique_ptr<Sorter> sorter = TakeSorter();
    const int64_t before = sorter->bytes();
    sorter->Add(columns, rows);
    const std::scoped_lock lock(mutex_);
    holding_.Set(sorted_bytes_ += sorter->bytes() - before, 0);
    idle_.push_back({std::move(sorter), std::this_thread::get_id()});
  }

  std::vector<WrittenFile> Finish() {
    FinishSorters();
    std::vector<Partition*> partitions;
    partitions.reserve(partitions_.size());
    for (auto& [key, partition] : partitions_) partitions.push_back(&partition);
    std::vector<std::vector<WrittenFile>> lists(partitions.size());
    std::vector<size_t> turns(partitions.size());
    std::ranges::iota(turns, 0);
    std::ranges::sort(turns, {}, [&](size_t i) { return partitions[i]->spool(); });
    spools_.clear();
    storage::InParallel(turns.size(), lease_.threads(), [&](size_t turn) {
      lists[turns[turn]] = partitions[turns[turn]]->Finish([this] { Check(); });
    });
    std::vector<WrittenFile> files;
    for (auto& list : lists) std::ranges::move(list, std::back_inserter(files));
    if (files.empty() && output_.writes_empty_file) {
      ParquetFiles empty(format_);
      empty.AddRowGroup(EncodedRowGroup::Of(layout_, format_.codec, {}));
      files = empty.Finish();
    }
    Publish(files);
    return files;
  }

 private:
  struct IdleSorter {
    std::unique_ptr<Sorter> sorter;
    std::thread::id last_user;
  };

  // A thread gets its own back if it can, as that knows the dictionaries that the thread reads.
  std::unique_ptr<Sorter> TakeSorter() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      return std::make_unique<Sorter>(
          format_, limits_, [this](Row values) -> Partition& { return Find(std::move(values)); },
          lease_.holder());
    }
    const auto own = std::ranges::find(idle_, std::this_thread::get_id(), &IdleSorter::last_user);
    if (own != idle_.end()) std::swap(*own, idle_.back());
    std::unique_ptr<Sorter> sorter = std::move(idle_.back().sorter);
    idle_.pop_back();
    return sorter;
  }

  void FinishSorters() {
    const std::vector<IdleSorter> all = std::exchange(idle_, {});
    storage::InParallel(all.size(), lease_.threads(), [&](size_t i) { all[i].sorter->Finish(); });
    int64_t coded = 0;
    for (const IdleSorter& idle : all) coded += idle.sorter->coded_values();
    if (coded > 0) CountInProfile({"values kept as codes", coded});
  }

  Partition& Find(Row values) {
    if (output_.partition_by.empty()) values = output_.partition;
    std::string key = iceberg::PartitionKey(values);
    const std::scoped_lock lock(mutex_);
    const size_t spool = partitions_.size() % kSpools;
    if (spool == spools_.size()) {
      spools_.push_back(
          std::make_shared<Spool>(storage::Child(format_.folder, Format("spool{}", spool))));
    }
    return partitions_
        .try_emplace(std::move(key), std::move(values), format_, spools_[spool], limits_.row_group,
                     output_.IsOrdered())
        .first->second;
  }

  void Check() const {
    ThrowIfStopped(stop_);
    if (lease_.revoked().stop_requested()) {
      Fail(ErrorKind::kOutOfMemory, "Out of memory: the process came close to its memory limit");
    }
  }

  // Only at the end, so that an attempt that fails earlier has nothing to remove.
  void Publish(std::vector<WrittenFile>& files) const {
    std::vector<std::string> locals;
    locals.reserve(files.size());
    for (WrittenFile& file : files) {
      locals.push_back(
          std::exchange(file.path, storage::Child(output_.folder, RandomUuid() + ".parquet")));
    }
    if (files.size() > 1) storage::CreateFolder(output_.folder);
    try {
      storage::InParallel(files.size(), kPublishingThreads, [&](size_t i) {
        ThrowIfStopped(stop_);
        storage::Publish(locals[i], files[i].path);
      });
    } catch (...) {
      RemoveFiles(files);
      throw;
    }
  }

  const TableOutput& output_;
  const Lease& lease_;
  const std::stop_token stop_;
  const Layout layout_;
  const FileFormat format_;
  const Sorter::Limits limits_;
  ProfileHolding holding_;

  std::mutex mutex_;
  std::map<std::string, Partition> partitions_;  // By PartitionKey.
  std::vector<std::shared_ptr<Spool>> spools_;
  std::vector<IdleSorter> idle_;
  int64_t sorted_bytes_ = 0;  // What all sorters hold.
};

int64_t TableWriter::ReservedBytes(const Lease& lease) {
  return BufferBytes(lease) * lease.threads();
}

TableWriter::TableWriter(const TableOutput& output, const Lease& lease, const std::string& scratch,
                         const std::stop_token& stop)
    : state_(std::make_unique<State>(output, lease, scratch, stop)) {}

TableWriter::~TableWriter() = default;

void TableWriter::Add(std::span<const engine::ColumnView> columns, size_t rows) {
  state_->Add(columns, rows);
}

std::vector<WrittenFile> TableWriter::Finish() { return state_->Finish(); }

}  // namespace freshet::work
