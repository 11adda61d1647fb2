#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "base/budget.h"
#include "base/format.h"
#include "base/machine.h"
#include "base/version.h"
#include "statements/groups/resource_groups.h"
#include "statements/monitor/metric.h"
#include "statements/monitor/monitor.h"
#include "statements/processes.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/memory_cache.h"
#include "storage/traffic.h"
#include "work/remote/cluster_in_use.h"
#include "work/scratch.h"

namespace freshet::statements {
namespace {

void AddProcessMetrics(Service& service, Metrics& metrics) {
  metrics.Gauge("freshet_build_info", "Always 1.").Add({{"version", Version()}}, 1);
  metrics.Gauge("process_start_time_seconds", "When the process started.")
      .Add(static_cast<double>(service.processes().totals().started_at) / 1e6);
  metrics.Counter("process_cpu_seconds_total", "User and system time.").Add(ProcessCpuSeconds());
  metrics.Gauge("process_resident_memory_bytes", "Resident size.").Add(ResidentBytes());
  std::error_code error;
  const std::filesystem::directory_iterator open_files("/proc/self/fd", error);
  if (rlimit most{}; !error && getrlimit(RLIMIT_NOFILE, &most) == 0) {
    metrics.Gauge("process_open_fds", "Open files and sockets.")
        .Add(std::ranges::distance(open_files));
    metrics.Gauge("process_max_fds", "The most that may be open.").Add(most.rlim_cur);
  }
}

void AddMemoryMetrics(Service& service, Metrics& metrics) {
  const Budget& budget = service.budget();
  metrics.Gauge("freshet_memory_limit_bytes", "The bound on the resident size.")
      .Add(budget.limit_bytes());
  Metric& used = metrics.Gauge("freshet_memory_bytes", "Memory by consumer, as in /mem_tracker.");
  for (const MemoryLine& line : service.monitor().memory().Read()) {
    if (line.level == 2 || line.label == "untracked") {
      used.Add({{"consumer", line.label}}, line.bytes);
    }
  }
  int64_t leased = 0, waiting = 0;
  for (const LeaseInfo& lease : budget.Leases()) {
    leased += lease.is_granted ? lease.bytes : 0;
    waiting += !lease.is_granted;
  }
  metrics.Gauge("freshet_memory_leased_bytes", "Memory that running work may use.").Add(leased);
  metrics.Gauge("freshet_waiting_leases", "Requests that wait for memory or threads.").Add(waiting);
}

void AddStatementMetrics(Service& service, Metrics& metrics) {
  const std::vector<ProcessInfo> open = service.processes().List();
  metrics.Gauge("freshet_connections", "Open connections.").Add(open.size());
  metrics.Counter("freshet_connections_total", "Connections opened.")
      .Add(service.processes().totals().connections);
  metrics.Gauge("freshet_running_statements", "Statements that connections are running.")
      .Add(std::ranges::count_if(open, &ProcessInfo::is_running));

  const StatementCounts counts = service.monitor().statements();
  const int64_t ended = counts.succeeded + counts.failed;
  metrics.Counter("freshet_statement_failures_total", "Statements that failed.").Add(counts.failed);
  Metric& times = metrics.Histogram("freshet_statement_seconds", "Time taken by statements.");
  for (const auto [bound, count] :
       std::views::zip(StatementCounts::kBucketSeconds, counts.within)) {
    times.Add({{"le", Format("{}", bound)}}, count, "_bucket");
  }
  times.Add({{"le", "+Inf"}}, ended, "_bucket");
  times.Add({}, counts.seconds, "_sum").Add({}, ended, "_count");
}

void AddGroupMetrics(Service& service, Metrics& metrics) {
  const std::vector<GroupUsage> groups = service.groups().Usage();
  const auto add = [&](const char* name, const char* help, int64_t GroupUsage::* figure) {
    Metric& metric = metrics.Gauge(Format("freshet_resource_group_{}", name), help);
    for (const GroupUsage& group : groups) metric.Add({{"group", group.name}}, group.*figure);
  };
  add("running", "Statements, refreshes and loads that it has admitted.", &GroupUsage::running);
  add("waiting", "Those that its concurrency_limit holds back.", &GroupUsage::waiting);
  add("leased_bytes", "Memory that its work may use.", &GroupUsage::memory_bytes);
  add("threads", "Threads that its work may use.", &GroupUsage::threads);
}

void AddDiskMetrics(Service& service, Metrics& metrics) {
  int64_t spilled = 0;
  std::vector<std::pair<Metric::Labels, std::string>> folders = {
      {{{"use", "data"}, {"path", service.data_dir()}}, service.data_dir()}};
  for (const std::string& folder : std::set(std::from_range, service.spill_dirs())) {
    spilled += work::BytesUnder(folder);
    folders.push_back({{{"use", "spill"}, {"path", folder}}, folder});
  }
  metrics.Gauge("freshet_spill_bytes", "Temporary files of running work.").Add(spilled);
  using Space = std::filesystem::space_info;
  const auto add = [&](const char* name, const char* help, uintmax_t Space::* figure) {
    Metric& metric = metrics.Gauge(name, help);
    for (const auto& [labels, folder] : folders) {
      std::error_code error;
      const Space space = std::filesystem::space(folder, error);
      if (!error) metric.Add(labels, space.*figure);
    }
  };
  add("freshet_disk_available_bytes", "Free space on a folder's disk.", &Space::available);
  add("freshet_disk_size_bytes", "Size of a folder's disk.", &Space::capacity);
}

void AddRemoteMetrics(Metrics& metrics) {
  auto& memory = storage::cache::MemoryCache::Get();
  auto& disk = storage::cache::DiskCache::Get();
  metrics.Gauge("freshet_cache_bytes", "What a cache of remote files holds.")
      .Add({{"cache", "memory"}}, memory.bytes())
      .Add({{"cache", "disk"}}, disk.bytes());
  metrics.Gauge("freshet_cache_capacity_bytes", "What it may hold.")
      .Add({{"cache", "memory"}}, memory.capacity())
      .Add({{"cache", "disk"}}, disk.capacity());

  using storage::Traffic;
  const Traffic objects = storage::TrafficSoFar(storage::Remote::kObjectStore);
  const Traffic catalogs = storage::TrafficSoFar(storage::Remote::kCatalog);
  const auto add = [&](const char* name, const char* help, int64_t Traffic::* figure) {
    metrics.Counter(Format("freshet_remote_{}_total", name), help)
        .Add({{"service", "object_store"}}, objects.*figure)
        .Add({{"service", "catalog"}}, catalogs.*figure);
  };
  add("requests", "Requests sent, counting each attempt.", &Traffic::requests);
  add("retries", "Attempts after a failure.", &Traffic::retries);
  add("read_bytes", "Bytes received.", &Traffic::bytes_read);
  add("written_bytes", "Bytes sent.", &Traffic::bytes_written);
}

void AddClusterMetrics(const work::ClusterInUse& cluster, Metrics& metrics) {
  const std::vector<work::ClusterNode> nodes = cluster.cluster().Nodes();
  const work::ClusterTally tally = cluster.Tally();
  int64_t cores = 0, running = 0;
  for (const work::ClusterNode& node : nodes) cores += node.cores;
  for (const int64_t count : tally.running | std::views::values) running += count;
  metrics.Gauge("freshet_ray_nodes", "Ray nodes that can run units.").Add(nodes.size());
  metrics.Gauge("freshet_ray_cores", "Their cores.").Add(cores);
  metrics.Gauge("freshet_ray_units", "Units on Ray now.")
      .Add({{"state", "queued"}}, tally.queued)
      .Add({{"state", "running"}}, running);
  metrics.Counter("freshet_ray_units_total", "Attempts at units that have ended on Ray.")
      .Add({{"outcome", "done"}}, tally.done)
      .Add({{"outcome", "failed"}}, tally.failed)
      .Add({{"outcome", "lost"}}, tally.lost);
  metrics.Counter("freshet_ray_exchanged_bytes_total", "Temporary files that workers wrote.")
      .Add(tally.exchanged_bytes);
  metrics.Counter("freshet_ray_cpu_seconds_total", "User and system time of units on Ray.")
      .Add(static_cast<double>(tally.cpu_micros) / 1e6);
  metrics.Counter("freshet_ray_storage_requests_total", "Requests of workers to the object store.")
      .Add(tally.requests);
}

}  // namespace

void AddServerMetrics(Service& service, Metrics& metrics) {
  AddProcessMetrics(service, metrics);
  AddMemoryMetrics(service, metrics);
  AddStatementMetrics(service, metrics);
  AddGroupMetrics(service, metrics);
  AddDiskMetrics(service, metrics);
  AddRemoteMetrics(metrics);
  if (const auto* cluster = work::ClusterInUse::Current()) AddClusterMetrics(*cluster, metrics);
}

}  // namespace freshet::statements
