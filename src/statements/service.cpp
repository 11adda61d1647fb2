#include "statements/service.h"

#include <filesystem>
#include <mutex>
#include <system_error>
#include <utility>

#include "access/accounts.h"
#include "base/budget.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/log.h"
#include "base/log_folder.h"
#include "base/machine.h"
#include "catalog/catalogs.h"
#include "catalog/store.h"
#include "statements/abandoned_runs.h"
#include "statements/access/owners.h"
#include "statements/client_catalog.h"
#include "statements/configuration.h"
#include "statements/groups/resource_groups.h"
#include "statements/monitor/monitor.h"
#include "statements/processes.h"
#include "statements/profiles.h"
#include "statements/task_run.h"
#include "statements/variables.h"
#include "statements/view_statements.h"
#include "storage/directory_lock.h"
#include "storage/files.h"
#include "table/index/key_index.h"
#include "table/load/loads.h"
#include "table/upkeep/upkeep.h"
#include "table/write/tables.h"
#include "task/scheduler.h"
#include "task/user_tasks.h"
#include "view/upkeep.h"
#include "view/views.h"
#include "work/remote/cluster_in_use.h"
#include "work/remote/ray_cluster.h"
#include "work/scratch.h"

namespace freshet::statements {
namespace {

// One spelling for each folder, however it was reached, since table metadata keeps it.
std::string CanonicalPath(const std::string& path) {
  std::error_code error;
  std::filesystem::path canonical = std::filesystem::absolute(path, error);
  if (!error) canonical = std::filesystem::weakly_canonical(canonical, error);
  if (error) FailSystemCall(error.value(), Format("use the folder '{}'", path));
  return (canonical.has_filename() ? canonical : canonical.parent_path()).string();
}

// A directory that the user has `chosen` may be shared, even with other programs, so only a
// subfolder is ours to empty.
std::string OwnFolder(const std::string& chosen, const std::string& data_dir, const char* usual,
                      const char* prefix) {
  uint64_t id = 0xcbf29ce484222325;  // FNV-1a.
  for (const unsigned char byte : data_dir) id = (id ^ byte) * 0x100000001b3;
  return storage::Child(chosen.empty() ? storage::Child(data_dir, usual) : CanonicalPath(chosen),
                        Format("{}-{:016x}", prefix, id));
}

int64_t MemoryLimit(const Service::Options& options) {
  return options.memory_limit > 0 ? options.memory_limit : AvailableMemoryBytes();
}

std::vector<std::string> PrepareSpillFolders(std::vector<std::string> chosen,
                                             const std::string& data_dir) {
  if (chosen.empty()) chosen.emplace_back();
  std::vector<std::string> folders;
  for (const std::string& spill_dir : chosen) {
    const std::string& folder =
        folders.emplace_back(OwnFolder(spill_dir, data_dir, "spill", "freshet"));
    storage::RemoveTree(folder);
    storage::CreateFolder(folder);
  }
  return folders;
}

catalog::Home WithDataDir(catalog::Home home, const std::string& data_dir) {
  home.data_dir = data_dir;
  return home;
}

// Says where a stored value and the operator's disagree, which would be hard to find out.
std::shared_ptr<Config> WithStoredValues(std::shared_ptr<Config> config, catalog::Store& store) {
  for (const auto& [name, text] : store.GlobalSettings()) {
    // Any text could once be stored for it.
    if (name == "big_query_profile_threshold" && !ParseMillis(text)) continue;
    const Setting& variable = FindVariable(name);
    const std::string given = config->Text(variable), stored = CheckedValue(variable, text);
    const Config::Source source = config->SourceOf(variable);
    config->Put(variable, Config::Source::kStored, stored);
    if (source == Config::Source::kDefault || given == stored) continue;
    Log(LogLevel::kWarning,
        source == Config::Source::kFlag
            ? Format("{} is '{}' from its flag, not '{}' from SET GLOBAL", name, given, stored)
            : Format("{0} is '{1}' from SET GLOBAL, not '{2}' from the config file. To undo that, "
                     "run SET GLOBAL {0} = DEFAULT",
                     name, stored, given));
  }
  return config;
}

}  // namespace

// Members are made in this order, and each may use those before it.
struct Service::State {
  State(const Options& options, Service& service)
      : cluster(work::OpenRayCluster(options.config)),
        data_dir(CanonicalPath(options.home.data_dir)),
        lock(data_dir),
        logs(storage::Child(data_dir, "log"), {.bytes = options.config->Integer("log_file_size"),
                                               .files = options.config->Integer("log_file_count")}),
        caches(options.cache, OwnFolder(options.cache.root, data_dir, "datacache", "freshet-cache"),
               MemoryLimit(options)),
        catalogs(WithDataDir(options.home, data_dir)),
        accounts(
            catalogs, [&service](const std::string& task) { return FactsOfTask(service, task); },
            [&service] { return service.global_settings().Flag("activate_all_roles_on_login"); }),
        spill_folders(PrepareSpillFolders(options.spill_dirs, data_dir)),
        spill_dir(spill_folders.paths().front()),
        config(WithStoredValues(options.config, catalogs.builtin().store())),
        budget(MemoryLimit(options), options.threads > 0 ? options.threads : AvailableCores()),
        groups(catalogs.builtin().store(), budget),
        cluster_in_use(
            cluster ? std::make_unique<work::ClusterInUse>(*cluster, catalogs.builtin().warehouse())
                    : nullptr),
        key_index(storage::Child(data_dir, "index"), *config),
        tables(catalogs, budget, spill_dir),
        loads(tables, options.home.warehouse.empty() ? data_dir : catalogs.builtin().warehouse()),
        upkeep(tables, view::UpkeepSubject),
        views(tables, budget, spill_dir, upkeep),
        scheduler(
            catalogs.builtin(),
            {.run_schedules = options.run_schedules,
             .owner_of =
                 [this](const task::Task& task) {
                   return accounts.OwnerOf(access::Object::Task(task.database, task.name)).user;
                 }}),
        tasks(catalogs.builtin().store(), scheduler,
              [&service](const task::Definition& task) { return MakeTaskJob(service, task); }),
        client_catalog(tables, loads),
        monitor(catalogs, budget),
        is_server(options.run_schedules) {}

  const std::unique_ptr<work::Cluster> cluster;  // Or null.
  const std::string data_dir;
  const storage::DirectoryLock lock;
  const LogFolder logs;
  const storage::Caches caches;
  catalog::Catalogs catalogs;
  access::Accounts accounts;
  const work::SpillFolders spill_folders;
  const std::string spill_dir;
  std::mutex settings_mutex;
  const std::shared_ptr<Config> config;
  Profiles profiles;
  Budget budget;
  ResourceGroups groups;
  const std::unique_ptr<work::ClusterInUse> cluster_in_use;
  table::index::KeyIndex key_index;
  table::Tables tables;
  table::Loads loads;
  table::Upkeep upkeep;
  view::Views views;
  task::Scheduler scheduler;
  task::UserTasks tasks;
  ClientCatalog client_catalog;
  Processes processes;
  Monitor monitor;
  const bool is_server;
};

Service::Service(const Options& options) : state_(std::make_unique<State>(options, *this)) {
  try {
    FollowLiveSettings(*this);
    const std::vector<catalog::RunRecord> abandoned = FindAbandonedRuns(*this);
    RegisterViewTasks(*this);
    state_->upkeep.Start(/*is_server=*/options.run_schedules);
    if (options.run_schedules) StartViewTriggers(*this);
    state_->tasks.Start();
    if (options.run_schedules) ResumeRuns(*this, abandoned);
  } catch (...) {
    state_->views.triggers().Stop();
    state_->scheduler.Shutdown();
    throw;
  }
}

// Jobs use the service, so they must end while it is whole.
Service::~Service() {
  state_->views.triggers().Stop();
  state_->scheduler.Shutdown();
  state_->upkeep.Stop();
}

access::Accounts& Service::accounts() { return state_->accounts; }
Budget& Service::budget() { return state_->budget; }
ResourceGroups& Service::groups() { return state_->groups; }
catalog::Catalogs& Service::catalogs() { return state_->catalogs; }
table::Tables& Service::tables() { return state_->tables; }
table::Loads& Service::loads() { return state_->loads; }
table::Upkeep& Service::upkeep() { return state_->upkeep; }
task::Scheduler& Service::scheduler() { return state_->scheduler; }
task::UserTasks& Service::tasks() { return state_->tasks; }
ClientCatalog& Service::client_catalog() { return state_->client_catalog; }
Profiles& Service::profiles() { return state_->profiles; }
Monitor& Service::monitor() { return state_->monitor; }
bool Service::is_server() const { return state_->is_server; }
Processes& Service::processes() { return state_->processes; }
view::Views& Service::views() { return state_->views; }
const std::string& Service::data_dir() const { return state_->data_dir; }
const std::string& Service::spill_dir() const { return state_->spill_dir; }
const std::vector<std::string>& Service::spill_dirs() const {
  return state_->spill_folders.paths();
}

Config& Service::config() { return *state_->config; }
Settings Service::global_settings() const { return state_->config->Variables(); }

void Service::SetGlobal(const Setting& variable, const std::optional<std::string>& text) {
  const std::scoped_lock lock(state_->settings_mutex);
  catalog::Store& store = state_->catalogs.builtin().store();
  if (text) {
    store.PutGlobalSetting(std::string(variable.name), CheckedValue(variable, *text));
    config().Change(variable, *text);
    return;
  }
  store.RemoveGlobalSetting(std::string(variable.name));
  config().Remove(variable, Config::Source::kStored);
  config().Remove(variable, Config::Source::kRuntime);
}

}  // namespace freshet::statements
