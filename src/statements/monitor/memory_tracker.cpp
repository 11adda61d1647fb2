#include "statements/monitor/memory_tracker.h"

#include <link.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <span>
#include <thread>
#include <utility>

#include "base/budget.h"
#include "base/heap.h"
#include "base/machine.h"
#include "base/memory_account.h"
#include "engine/key_ids.h"
#include "scan/arrow_memory.h"
#include "scan/position_cache.h"
#include "storage/cache/memory_cache.h"
#include "table/dictionary/cached_ids.h"

namespace freshet::statements {
namespace {

constexpr std::chrono::milliseconds kBusySamplePause{40}, kIdleSamplePause{200};
constexpr int kSamplePausePerCost = 100;
constexpr std::chrono::milliseconds kSettlingPause{3};
constexpr int kMostReadings = 8;

// In the order of MemoryPool.
constexpr std::pair<const char*, const char*> kPoolLines[] = {
    {"query_pool", "Queries"},
    {"refresh", "Refreshes of materialized views"},
    {"load", "Loads, and statements that write"},
    {"compaction", "Compaction and other upkeep"},
    {"idle_engines", "DuckDB instances that are kept for the next query"}};

MemoryLine PartOfProcess(const char* label, int64_t bytes, int64_t peak, const char* description) {
  return {2, label, "process", std::max<int64_t>(bytes, 0), peak, std::nullopt, description};
}

struct MemoryReading {
  HeapUsage heap;
  std::vector<MemoryBalance> balances;
  int64_t mapped_files = 0, resident = 0;
};

// The figures are read one after another. If a large block came or went between them, they are of
// no one moment, and are read again. So too if one goes just after: malloc stops counting a block
// before the system has taken it back.
MemoryReading ReadAtOneMoment() {
  const auto allocated = [] { return ResidentBytes() - MappedFileBytes(); };
  for (int attempt = 1;; ++attempt) {
    const int64_t before = allocated(), changes = LargeBlockChanges();
    MemoryReading reading{ReadHeapUsage(), MemoryBalances(), MappedFileBytes(), ResidentBytes()};
    const bool has_same_blocks = LargeBlockChanges() == changes;
    std::this_thread::sleep_for(kSettlingPause);
    const auto [least, most] =
        std::minmax({before, reading.resident - reading.mapped_files, allocated()});
    const bool is_steady = has_same_blocks && most - least < reading.resident / 32;
    if (is_steady || attempt == kMostReadings) return reading;
  }
}

// Gives how much of the heap they explain.
int64_t AddJobLines(std::span<const MemoryBalance> balances, std::vector<MemoryLine>& lines) {
  int64_t explained = 0;
  for (const MemoryBalance& balance : balances) {
    const auto [label, description] = kPoolLines[std::to_underlying(balance.pool)];
    const int64_t written = balance.bytes - balance.unwritten_bytes;
    if (balance.job.empty()) {
      explained += written;
      lines.push_back(PartOfProcess(label, written, balance.peak_bytes, description));
    } else {
      lines.push_back({3, balance.job, label, std::max<int64_t>(written, 0), balance.peak_bytes});
    }
  }
  return explained;
}

// The loader writes to nearly all of it, and the pages then cease to be the file's.
int64_t StaticDataBytes() {
  int64_t bytes = 0;
  const auto add = [](dl_phdr_info* object, size_t /*size*/, void* sum) {
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      *static_cast<int64_t*>(sum) += static_cast<int64_t>(segment.p_filesz);
    }
    return 0;
  };
  dl_iterate_phdr(add, &bytes);
  return bytes;
}

std::chrono::nanoseconds ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

MemoryTracker::MemoryTracker(const Budget& budget)
    : budget_(budget),
      sampler_([this](const std::stop_token& stop) { SampleWhileJobsRun(stop); }) {}

std::vector<MemoryLine> MemoryTracker::Measure() {
  std::vector<MemoryLine> lines = {{.label = "process",
                                    .limit_bytes = budget_.limit_bytes(),
                                    .description = "The sum of all consumers"}};
  static const int64_t static_data = StaticDataBytes();
  const auto [heap, balances, mapped_files, resident] = ReadAtOneMoment();
  const int64_t in_jobs = AddJobLines(balances, lines);
  const scan::ArrowMemory arrow = scan::ReadArrowMemory();
  storage::cache::MemoryCache& cache = storage::cache::MemoryCache::Get();
  const int64_t cached = cache.bytes();

  lines.push_back(PartOfProcess("parquet_buffers", arrow.bytes, arrow.peak_bytes,
                                "Buffers of the Parquet library"));
  lines.push_back(PartOfProcess("page_cache", cached, 0, "Metadata and footers of remote files"));
  lines.back().limit_bytes = cache.capacity();
  const int64_t positions = scan::PositionCacheBytes();
  lines.push_back(PartOfProcess("delete_cache", positions, 0, "The positions of deleted rows"));
  lines.back().limit_bytes = scan::PositionCacheCapacity();
  const int64_t keys = engine::KeyIds::TotalBytes();
  lines.push_back(PartOfProcess("dictionary_cache", keys, 0, "The keys and ids of dictionaries"));
  lines.back().limit_bytes = table::DictionaryCacheCapacity();
  lines.push_back(PartOfProcess("other_heap",
                                heap.used_bytes - positions - in_jobs - arrow.bytes - cached, 0,
                                "Plans, table metadata, connections and rows in flight"));
  lines.push_back(PartOfProcess("allocator_slack", heap.slack_bytes, 0,
                                "Freed, but not yet handed back to the system"));
  lines.push_back(PartOfProcess("mapped_files", mapped_files, 0,
                                "The program, its libraries and mapped temporary files"));
  lines.push_back(
      PartOfProcess("static_data", static_data, 0, "Variables of the program and its libraries"));
  for (const MemoryLine& line : lines) {
    if (line.level == 2) lines.front().bytes += line.bytes;
  }

  lines.push_back({.label = "untracked",
                   .bytes = resident - lines.front().bytes,
                   .description = "Resident less process: stacks, and any error"});
  lines.push_back({.label = "resident",
                   .bytes = resident,
                   .limit_bytes = budget_.limit_bytes(),
                   .description = "What the operating system counts"});

  const std::scoped_lock lock(mutex_);
  for (MemoryLine& line : lines) {
    if (line.level == 3) continue;
    int64_t& peak = peaks_[line.label];
    line.peak_bytes = peak = std::max({peak, line.peak_bytes, line.bytes});
  }
  return lines;
}

std::vector<MemoryLine> MemoryTracker::Read() {
  std::vector<MemoryLine> lines = Measure();
  lines.back().peak_bytes = std::max(lines.back().peak_bytes, PeakResidentBytes());
  std::map<std::string, int64_t> leased;
  for (const LeaseInfo& lease : budget_.Leases()) {
    if (lease.is_granted) leased[lease.holder] += lease.bytes;
  }
  for (MemoryLine& line : lines) {
    if (line.level == 3 && leased.contains(line.label)) line.limit_bytes = leased[line.label];
  }
  return lines;
}

// Peaks need readings even while nobody looks.
void MemoryTracker::SampleWhileJobsRun(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    std::chrono::nanoseconds pause = kIdleSamplePause;
    if (HasMemoryJobs()) {
      const std::chrono::nanoseconds start = ThreadCpuTime();
      Measure();
      pause = std::max<std::chrono::nanoseconds>(kSamplePausePerCost * (ThreadCpuTime() - start),
                                                 kBusySamplePause);
    }
    never.wait_for(lock, stop, pause, [] { return false; });
  }
}

}  // namespace freshet::statements
