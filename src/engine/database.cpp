#include "engine/database.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "base/profile.h"
#include "base/stop.h"
#include "base/strings.h"
#include "base/thread_priority.h"
#include "engine/errors.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/instance.h"
#include "engine/opening_job.h"
#include "engine/operator_watch.h"
#include "engine/overrides.h"
#include "engine/query_progress.h"
#include "engine/recent_masks.h"
#include "engine/streaming.h"
#include "engine/vector.h"
#include "storage/cache/caches.h"

namespace freshet::engine {
namespace {

// DuckDB's resident size overshoots its own limit by about a third.
int64_t MemoryLimit(int64_t lease_bytes) { return lease_bytes * 7 / 10; }

// Our functions' heap grows by this share of the lease at a time. The first step is free, as it
// fits in what DuckDB's limit leaves.
constexpr int64_t kHeapSteps = 16;

// What a profile calls the consumer of Drain.
constexpr const char* kWriteRows = "Write rows";

// Calls `visit(key, vector of values, index of the value)` for each entry of one map.
template <typename Visit>
void ForEachEntry(duckdb_vector map, idx_t row, Visit visit) {
  duckdb_vector entries = duckdb_list_vector_get_child(map);
  const VectorReader keys(duckdb_struct_vector_get_child(entries, 0));
  const auto range = VectorReader(map).At<duckdb_list_entry>(row);
  for (idx_t i = range.offset; i < range.offset + range.length; ++i) {
    visit(keys.Text(i), duckdb_struct_vector_get_child(entries, 1), i);
  }
}

CopiedFile ReadCopiedFile(duckdb_data_chunk chunk, idx_t row) {
  CopiedFile file{.path = std::string(VectorReader(chunk, 0).Text(row)),
                  .rows = static_cast<int64_t>(VectorReader(chunk, 1).Integer(row)),
                  .bytes = static_cast<int64_t>(VectorReader(chunk, 2).Integer(row))};
  ForEachEntry(duckdb_data_chunk_get_vector(chunk, 4), row,
               [&](std::string_view quoted, duckdb_vector maps, idx_t column) {
                 const std::string name(quoted.substr(1, quoted.size() - 2));
                 std::optional<int64_t> least, greatest;
                 ForEachEntry(maps, column,
                              [&](std::string_view key, duckdb_vector texts, idx_t i) {
                                const VectorReader text(texts);
                                if (text.IsNull(i)) return;
                                const std::optional<int64_t> number = ParseInteger(text.Text(i));
                                if (key == "null_count" && number == file.rows)
                                  file.null_columns.insert(name);
                                if (key == "min") least = number;
                                if (key == "max") greatest = number;
                              });
                 if (least && greatest) file.bounds[name] = {*least, *greatest};
               });
  return file;
}

using RawConsumer = std::function<void(duckdb_data_chunk)>;

void Fetch(Result& result, const RawConsumer& consume) {
  while (true) {
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) return;
    consume(chunk.get());
  }
}

// `consume` must outlive the result.
RawConsumer RowByRow(const std::function<void(const Row&)>& consume) {
  return [&consume, values = Row()](duckdb_data_chunk chunk) mutable {
    values.resize(duckdb_data_chunk_get_column_count(chunk));
    std::vector<VectorReader> columns;
    columns.reserve(values.size());
    for (idx_t column = 0; column < values.size(); ++column) columns.emplace_back(chunk, column);
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
      for (idx_t column = 0; column < values.size(); ++column) {
        columns[column].Read(row, values[column]);
      }
      consume(values);
    }
  };
}

// Interrupts a connection from the moment it is triggered. It keeps at it, because DuckDB forgets
// an interrupt that arrives just before a statement starts.
class Interrupter {
 public:
  explicit Interrupter(duckdb_connection connection) : connection_(connection) {}

  void Trigger() {
    std::call_once(started_, [this] {
      thread_ = std::jthread([this](const std::stop_token& done) {
        while (!done.stop_requested()) {
          duckdb_interrupt(connection_);
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
      });
    });
  }

 private:
  duckdb_connection connection_;
  std::once_flag started_;
  std::jthread thread_;
};

}  // namespace

// One lease's use of an instance. Its connection is new, and takes its own settings with it.
class Database::Session {
 public:
  Session(const Lease& lease, const std::string& spill_folder, const std::stop_token& stop,
          int64_t reserved_bytes)
      : lease_bytes_(lease.bytes() - reserved_bytes),
        stop_(stop),
        revoked_(lease.revoked()),
        holder_(lease.holder()),
        spill_folder_(spill_folder),
        settings_{.threads = lease.threads(),
                  .memory_bytes = MemoryLimit(lease_bytes_),
                  .spill_folder = lease.terms().may_spill ? spill_folder : "",
                  .has_low_priority = lease.threads() > 1 && HasLowThreadPriority()},
        instance_(InProfileStep("Start the engine", [&] { return Instance::Take(settings_); })),
        connection_(instance_->Connect()) {
    instance_->WorkFor(holder_);
    interrupter_.emplace(connection_.get());
    watch_.emplace(connection_.get(), [&instance = *instance_] {
      return instance.memory().bytes() + instance.functions().heap.used_bytes();
    });
    functions().is_interrupted = false;
    on_stop_.emplace(stop_, [this] { Interrupt(); });
    on_revoke_.emplace(revoked_, [this] { Interrupt(); });
    AllowHeap();
    ThrowIfInterrupted();
  }

  ~Session() {
    on_recall_.reset();
    on_stop_.reset();
    on_revoke_.reset();
    interrupter_.reset();
    watch_.reset();
    duckdb_disconnect(connection_.address());
    if (is_reusable_ && !revoked_.stop_requested() && !is_overdrawn_) {
      Instance::GiveBack(std::move(instance_));
    }
  }

  void Prepare(const Query& query, Readers readers, bool may_recur) {
    query_ = &query;
    files_ = query.files;
    functions().read_ahead.Expect(query.reads, lease_bytes_);
    instance_->tables() = query.tables;
    for (const std::string& description : query.sources) {
      const OpeningJob job(holder_);
      Ensure(readers.open != nullptr, "a query's sources can be opened");
      functions().sources.push_back(readers.open(description, lease_bytes_ / 2, spill_folder_));
    }
    // DuckDB does not count strings when it buffers a result, and a source's rows may be wide.
    if (!query.sources.empty()) {
      if (const auto error = TryRun("SET SESSION streaming_buffer_size = '16B'", {})) Raise(*error);
    }
    for (const PositionDeletes& deletes : query.deletes) {
      const ProfileStep step("Find deleted rows");
      Ensure(readers.mark_deletes != nullptr, "a query's deletes can be read");
      readers.mark_deletes(deletes, functions().masks, stop_);
    }
    RunSetup(query, may_recur);
    // Row masks live outside DuckDB's accounting, so they come out of its limit.
    if (const int64_t masks = functions().masks.bytes(); masks > lease_bytes_ / 100) {
      if (masks > lease_bytes_ / 2) {
        Fail(ErrorKind::kOutOfMemory, "Out of memory: the deleted rows' positions take {}",
             FormatBytes(masks));
      }
      masks_bytes_ = masks;
      settings_.memory_bytes = MemoryLimit(lease_bytes_ - masks);
      AllowHeap();
    }
  }

  void Borrow(Lease loan) {
    if (loan.bytes() == 0) return;
    settings_.memory_bytes += MemoryLimit(loan.bytes());
    const std::stop_token recalled = loan_.emplace(std::move(loan)).revoked();
    on_recall_.emplace(recalled, [this] { Repay(); });
  }

  // From any thread.
  void Repay() {
    const std::scoped_lock lock(settings_mutex_);
    if (!loan_ || is_overdrawn_) return;
    settings_.memory_bytes -= MemoryLimit(loan_->bytes());
    const int64_t heap = functions().heap.used_bytes();
    if (instance_->Squeeze(settings_.memory_bytes - MemoryLimit(heap))) return loan_.reset();
    is_overdrawn_ = true;
    Interrupt();
  }

  void Stream(const std::string& sql, const std::function<void(const Row&)>& consume) {
    const auto repay_first = [&, rows = RowByRow(consume)](duckdb_data_chunk chunk) {
      Repay();
      if (is_overdrawn_) ThrowIfInterrupted();
      const ProfileStep step("Send rows", /*resumes=*/true);
      rows(chunk);
      step.AddRows(static_cast<int64_t>(duckdb_data_chunk_get_size(chunk)));
    };
    Run(sql, repay_first, /*streams=*/true);
  }

  void Execute(const std::string& sql) {
    if (sql == kKeepJoinOrder) {
      settings_.keeps_join_order = true;
      return;
    }
    // Any other statement may leave something that the next user would see.
    if (!sql.starts_with("SELECT ")) is_reusable_ = false;
    Run(sql, {});
  }

  // `emits_to` names what a statement's freshet_emit does.
  void Run(const std::string& sql, const RawConsumer& consume, bool streams = false,
           std::string_view emits_to = {}) {
    const bool was_reusable = std::exchange(is_reusable_, false);
    std::optional<Error> error = ApplySettings();
    if (!error) {
      const ProfileProbe probe = watch_->Follow(query_, emits_to);
      error = TryRun(sql, consume, streams);
    }
    if (error) Raise(*error);
    // After a failure some threads may still be at work, so then the instance frees it, on closing.
    functions().heap.Clear();
    AllowHeap();
    is_reusable_ = was_reusable;
  }

  FunctionState& functions() { return instance_->functions(); }
  bool is_overdrawn() const { return is_overdrawn_; }

 private:
  void RunSetup(const Query& query, bool may_recur) {
    std::optional<std::string> description = may_recur ? DescribeMasks(query) : std::nullopt;
    if (description && RecallMasks(*description, functions().masks)) return;
    for (const std::string& statement : query.setup) {
      std::optional<ProfileStep> step;
      if (statement != kKeepJoinOrder) step.emplace("Find deleted rows");
      Execute(statement);
    }
    if (description) RememberMasks(std::move(*description), functions().masks);
  }

  std::optional<Error> ApplySettings() {
    const std::scoped_lock lock(settings_mutex_);
    const std::string changes = instance_->ChangeSettings(settings_);
    return changes.empty() ? std::nullopt : TryRun(changes, {});
  }

  void Interrupt() {
    functions().is_interrupted = true;
    functions().stop_waiting.request_stop();
    interrupter_->Trigger();
  }

  void AllowHeap() {
    functions().heap.Allow(lease_bytes_ / kHeapSteps,
                           [instance = instance_.get(), lease = lease_bytes_ - masks_bytes_](
                               int64_t bytes) { return GrowHeap(*instance, lease, bytes); });
  }

  // The heap shares the lease with DuckDB, whose limit falls as it grows.
  static int64_t GrowHeap(Instance& instance, int64_t lease_bytes, int64_t bytes) {
    const int64_t most = lease_bytes * 3 / 4;
    const int64_t granted = std::min(bytes + lease_bytes / kHeapSteps, most);
    if (bytes > most || !instance.Squeeze(MemoryLimit(lease_bytes - granted))) {
      Fail(ErrorKind::kOutOfMemory, "Out of memory: bitmaps and sketches take {}",
           FormatBytes(bytes));
    }
    return granted;
  }

  [[noreturn]] void Raise(const Error& error) {
    ThrowIfInterrupted();
    if (std::optional<Error> raised = functions().TakeFailure()) throw Error(*raised);
    if (error.kind() == ErrorKind::kCorrupt) BlameDamagedFile(error);
    throw Error(error);
  }

  void ThrowIfInterrupted() const {
    ThrowIfStopped(stop_);
    if (revoked_.stop_requested()) {
      Fail(ErrorKind::kOutOfMemory, "Out of memory: the process came close to its memory limit");
    }
    if (is_overdrawn_) Fail(ErrorKind::kOutOfMemory, "Out of memory: other work needs its share");
  }

  // Hands the result to `consume`, if there is one: as it is made, or else once it is complete.
  std::optional<Error> TryRun(const std::string& sql, const RawConsumer& consume,
                              bool streams = false) {
    ThrowIfInterrupted();
    const ProgressGauge gauge = GaugeStatement(connection_.get());
    const KeepChunksSmall small(!functions().sources.empty());
    Result result;
    const auto start = streams ? StartStreaming : duckdb_query;
    if (start(connection_.get(), sql.c_str(), result.address()) == DuckDBSuccess && consume) {
      Fetch(result, consume);
    }
    return ErrorOf(result);
  }

  static std::optional<Error> ErrorOf(Result& result) {
    const char* message = duckdb_result_error(result.address());
    if (message == nullptr) return std::nullopt;
    return TranslateError(duckdb_result_error_type(result.address()), message);
  }

  // DuckDB seldom says which file it failed to decode, so each is read alone until one fails.
  void BlameDamagedFile(const Error& error) {
    const std::string message = error.what();
    auto culprit = std::ranges::find_if(files_, [&](const auto& f) { return message.contains(f); });
    if (culprit == files_.end()) {
      culprit = std::ranges::find_if(files_, [&](const std::string& file) {
        const std::optional<Error> failure = TryRun(
            Format("SELECT max(hash(COLUMNS(*))) FROM read_parquet({}, hive_partitioning = false)",
                   FileList({file})),
            {});
        return failure && failure->kind() != ErrorKind::kOutOfMemory;
      });
    }
    ThrowIfInterrupted();
    // Reading a file alone may have failed for another cause, such as S3.
    if (std::optional<Error> raised = functions().TakeFailure()) throw Error(*raised);
    if (culprit != files_.end()) {
      storage::ForgetCached(*culprit);
      Fail(ErrorKind::kCorrupt, "The file {} is damaged: {}", *culprit, message);
    }
  }

  using StopCallback = std::stop_callback<std::function<void()>>;

  const int64_t lease_bytes_;
  int64_t masks_bytes_ = 0;
  const std::stop_token stop_, revoked_;
  const std::string holder_, spill_folder_;
  InstanceSettings settings_;  // Those that the next statement wants.
  std::mutex settings_mutex_;  // Repay may run while a statement does.
  std::optional<Lease> loan_;
  std::atomic<bool> is_overdrawn_ = false;
  const Query* query_ = nullptr;
  std::vector<std::string> files_;
  bool is_reusable_ = true;
  std::unique_ptr<Instance> instance_;
  Connection connection_;
  std::optional<OperatorWatch> watch_;
  std::optional<Interrupter> interrupter_;
  std::optional<StopCallback> on_stop_, on_revoke_, on_recall_;
};

Database::Database(const Lease& lease, const std::string& spill_folder, const std::stop_token& stop,
                   int64_t reserved_bytes)
    : session_(std::make_unique<Session>(lease, spill_folder, stop, reserved_bytes)) {}

Database::~Database() = default;

void Database::Prepare(const Query& query, Readers readers, bool may_recur) {
  session_->Prepare(query, readers, may_recur);
}

void Database::Borrow(Lease loan) { session_->Borrow(std::move(loan)); }
bool Database::is_overdrawn() const { return session_->is_overdrawn(); }

void Database::Execute(const std::string& sql) { session_->Execute(sql); }

void Database::Stream(const std::string& sql, const std::function<void(const Row&)>& consume) {
  session_->Stream(sql, consume);
}

std::vector<Row> Database::Collect(const std::string& sql) {
  std::vector<Row> rows;
  session_->Run(sql, RowByRow([&](const Row& row) { rows.push_back(row); }));
  return rows;
}

void Database::Drain(const std::string& select, bool in_order, const ChunkConsumer& consume) {
  if (in_order) {
    const auto hand_over = [&](duckdb_data_chunk chunk) {
      const ProfileStep step(kWriteRows, /*resumes=*/true);
      HandOver(chunk, consume);
      step.AddRows(static_cast<int64_t>(duckdb_data_chunk_get_size(chunk)));
    };
    session_->Run(select, hand_over, /*streams=*/true);
    return;
  }
  session_->functions().consumer = &consume;
  session_->Run(Format("SELECT bool_and(freshet_emit(*COLUMNS(*))) FROM ({})", select), {},
                /*streams=*/false, kWriteRows);
}

Notes Database::TakeNotes() { return std::exchange(session_->functions().notes, {}); }

std::vector<CopiedFile> Database::Copy(const std::string& select, const std::string& path,
                                       const std::string& options) {
  std::vector<CopiedFile> files;
  session_->Run(
      Format("COPY ({}) TO {} (FORMAT parquet, RETURN_STATS, {})", select, Quote(path), options),
      [&](duckdb_data_chunk chunk) {
        for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
          files.push_back(ReadCopiedFile(chunk, row));
        }
      });
  return files;
}

}  // namespace freshet::engine
