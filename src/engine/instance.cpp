#include "engine/instance.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/idle_memory.h"
#include "base/machine.h"
#include "engine/counted_allocator.h"
#include "engine/query.h"
#include "engine/remote_file_system.h"
#include "storage/cache/caches.h"

namespace freshet::engine {
namespace {

constexpr int64_t kIdleInstanceBytes = int64_t{3} << 20;

// It turns `row_number() <= k` into an aggregate, which can pick a wrong row after a NULL.
constexpr const char* kUnsoundOptimizers = "top_n_window_elimination";

// The last lifts a filter over the projections below a join. If the filter can fail it stays there,
// and those projections then meet rows that it should have kept from them.
constexpr const char* kJoinOptimizers = ",join_order,build_side_probe_side,filter_pullup";

std::string SetMemoryLimit(int64_t bytes) { return Format("SET memory_limit = '{}B';", bytes); }

class Pool {
 public:
  static Pool& Get() {
    static Pool pool;
    return pool;
  }

  // Changing the threads would start and join some. Changing the memory limit costs far less than
  // opening an instance.
  std::unique_ptr<Instance> Take(const InstanceSettings& wanted) {
    const auto has_threads = [&](const auto& instance) {
      return instance->settings().threads == wanted.threads &&
             instance->settings().has_low_priority == wanted.has_low_priority;
    };
    const std::scoped_lock lock(mutex_);
    auto found = std::ranges::find_if(idle_, [&](const auto& instance) {
      return has_threads(instance) && instance->settings().memory_bytes == wanted.memory_bytes;
    });
    if (found == idle_.end()) {
      found = std::ranges::find_last_if(idle_, has_threads).begin();
    }
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<Instance> instance = std::move(*found);
    idle_.erase(found);
    return instance;
  }

  void Keep(std::unique_ptr<Instance> instance) {
    std::unique_ptr<Instance> oldest;  // Closed once the lock is gone.
    const std::scoped_lock lock(mutex_);
    idle_.insert(idle_.begin(), std::move(instance));
    if (idle_.size() > Capacity()) {
      oldest = std::move(idle_.back());
      idle_.pop_back();
    }
  }

  void Clear() {
    std::vector<std::unique_ptr<Instance>> all;
    const std::scoped_lock lock(mutex_);
    all.swap(idle_);
  }

 private:
  Pool() {
    AddIdleMemoryDropper([] { Get().Clear(); });
  }

  static size_t Capacity() { return IdleMemoryAllowance() / kIdleInstanceBytes; }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Instance>> idle_;  // The most recently used first.
};

}  // namespace

std::unique_ptr<Instance> Instance::Take(const InstanceSettings& settings) {
  std::unique_ptr<Instance> instance = Pool::Get().Take(settings);
  if (!instance) return std::make_unique<Instance>(settings);
  instance->resident_when_taken_ = ResidentBytes();
  return instance;
}

void Instance::GiveBack(std::unique_ptr<Instance> instance) {
  // DuckDB stays with a spill folder once it has used it, and large work leaves it untidy.
  std::error_code error;
  if (std::filesystem::exists(instance->settings_.spill_folder, error) || error) return;
  const int64_t most_growth = IdleMemoryAllowance() * (IsFarFromLimit() ? 8 : 1);
  if (ResidentBytes() - instance->resident_when_taken_ > most_growth) return;
  instance->functions_.emplace();
  instance->tables_ = {};
  instance->memory_->MakeIdle();
  Pool::Get().Keep(std::move(instance));
  TrimIfGrown();
}

Instance::Instance(const InstanceSettings& settings)
    : settings_{settings.threads, settings.memory_bytes, settings.spill_folder,
                /*keeps_join_order=*/false, settings.has_low_priority},
      functions_(std::in_place) {
  Open();
  const Connection connection = Connect();
  RegisterFunctions(connection.get(), *functions_);
  RegisterTextTables(connection.get(), tables_);
  RegisterRemoteFileSystem(database_.get(), *functions_);
  // DuckDB fetches whole row groups into memory, which pays only if there is no disk to fetch to.
  const std::string setup =
      Format("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL disable_parquet_prefetching = {}",
             storage::IsDiskCacheOn());
  Ensure(duckdb_query(connection.get(), setup.c_str(), nullptr) == DuckDBSuccess,
         "DuckDB accepts our time zone and our way of reading");
  resident_when_taken_ = ResidentBytes();
}

Instance::~Instance() {
  duckdb_close(database_.address());
  ReleaseFreeMemory();
}

void Instance::Open() {
  Handle<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.address());
  const std::initializer_list<std::pair<const char*, std::string>> settings = {
      {"threads", std::to_string(settings_.threads)},
      {"memory_limit", Format("{}B", settings_.memory_bytes)},
      {"temp_directory", settings_.spill_folder},
      {"preserve_insertion_order", "false"},
      {"disabled_optimizers", kUnsoundOptimizers},
      {"enable_external_file_cache", "false"},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"}};
  for (const auto& [name, value] : settings) {
    Ensure(duckdb_set_config(config.get(), name, value.c_str()) == DuckDBSuccess,
           "DuckDB accepts our settings");
  }
  CountAllocations(config.get(), memory_);
  memory_->Add(kIdleInstanceBytes);  // Its catalog of functions, which that leaves out.
  char* problem = nullptr;
  if (duckdb_open_ext(nullptr, database_.address(), config.get(), &problem) != DuckDBSuccess) {
    const std::string message = problem ? problem : "";
    duckdb_free(problem);
    Fail(ErrorKind::kInternal, "Cannot start DuckDB: {}", message);
  }
}

void Instance::WorkFor(const std::string& job) {
  memory_->ChargeTo(job);
  functions_->heap.WorkFor(job);
}

Connection Instance::Connect() {
  Connection connection;
  Ensure(duckdb_connect(database_.get(), connection.address()) == DuckDBSuccess,
         "DuckDB accepts a connection");
  return connection;
}

std::string Instance::ChangeSettings(const InstanceSettings& wanted) {
  Ensure(wanted.threads == settings_.threads, "an instance keeps its threads");
  std::string statements;
  if (is_squeezed_.exchange(false) || wanted.memory_bytes != settings_.memory_bytes) {
    statements += SetMemoryLimit(wanted.memory_bytes);
  }
  if (wanted.spill_folder != settings_.spill_folder) {
    statements += Format("SET temp_directory = {};", Quote(wanted.spill_folder));
  }
  if (wanted.keeps_join_order != settings_.keeps_join_order) {
    statements += Format("SET disabled_optimizers = '{}{}'", kUnsoundOptimizers,
                         wanted.keeps_join_order ? kJoinOptimizers : "");
  }
  settings_ = wanted;
  return statements;
}

bool Instance::Squeeze(int64_t memory_bytes) {
  is_squeezed_ = true;
  return duckdb_query(Connect().get(), SetMemoryLimit(memory_bytes).c_str(), nullptr) ==
         DuckDBSuccess;
}

}  // namespace freshet::engine
