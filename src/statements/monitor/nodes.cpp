#include "statements/monitor/nodes.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <map>
#include <thread>

#include "access/rights.h"
#include "base/budget.h"
#include "base/config.h"
#include "base/machine.h"
#include "base/strings.h"
#include "base/version.h"
#include "catalog/catalogs.h"
#include "statements/groups/resource_groups.h"
#include "statements/processes.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/memory_cache.h"
#include "work/remote/cluster_in_use.h"

namespace freshet::statements {
namespace {

// By column name.
using NodeFacts = std::map<std::string, Value>;

std::string Percentage(double part, double whole) {
  return Format("{:.2f} %", whole > 0 ? part / whole * 100 : 0);
}

// Three decimals and a unit, as scripts for StarRocks expect.
std::string Capacity(double bytes) {
  constexpr std::array kUnits = {"B", "KB", "MB", "GB", "TB", "PB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return Format("{:.3f} {}", bytes, kUnits[unit]);
}

// One that clients can connect to.
std::string NodeAddress(const Config& config) {
  std::string host = config.Text("host");
  std::array<char, 256> name{};
  const bool is_any = host == "0.0.0.0" || host == "::";
  return is_any && gethostname(name.data(), name.size() - 1) == 0 ? name.data() : host;
}

Value FirstPort(const Config& config, const char* setting) {
  const std::string ports = config.Text(setting);
  const std::optional<int64_t> first = ParseInteger(ports.substr(0, ports.find(',')));
  return first ? Value(*first) : Value();
}

NodeFacts CommonFacts(const Context& context) {
  context.rights.Require(access::Privilege::kOperate);
  Service& service = context.service;
  const Value start = LocalTime(context, service.processes().totals().started_at);
  const Value id = int64_t{1};
  NodeFacts facts = {{"Id", id},
                     {"BackendId", id},
                     {"ComputeNodeId", id},
                     {"IP", NodeAddress(service.config())},
                     {"StartTime", start},
                     {"LastStartTime", start},
                     {"LastHeartbeat", LocalTime(context, context.now)},
                     {"Alive", "true"},
                     {"ErrMsg", ""},
                     {"Version", Version()}};
  if (service.is_server()) {
    facts["HttpPort"] = FirstPort(service.config(), "http_port");
    facts["QueryPort"] = FirstPort(service.config(), "mysql_port");
  }
  return facts;
}

std::string CpuInUse(int cores) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const double before = ProcessCpuSeconds();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const double available = std::chrono::duration<double>(Clock::now() - start).count() * cores;
  return Percentage(std::min(ProcessCpuSeconds() - before, available), available);
}

std::string CacheUse() {
  auto& memory = storage::cache::MemoryCache::Get();
  auto& disk = storage::cache::DiskCache::Get();
  return Format("Status: Normal, DiskUsage: {}/{}, MemUsage: {}/{}", FormatBytes(disk.bytes()),
                FormatBytes(disk.capacity()), FormatBytes(memory.bytes()),
                FormatBytes(memory.capacity()));
}

NodeFacts WorkerFacts(const Context& context) {
  NodeFacts facts = CommonFacts(context);
  const auto limit = static_cast<double>(context.service.budget().limit_bytes());
  const int cores = AvailableCores();
  int64_t running = 0;
  for (const GroupUsage& group : context.service.groups().Usage()) running += group.running;
  facts.merge(NodeFacts{{"SystemDecommissioned", "false"},
                        {"ClusterDecommissioned", "false"},
                        {"CpuCores", int64_t{cores}},
                        {"MemLimit", Capacity(limit)},
                        {"NumRunningQueries", running},
                        {"MemUsedPct", Percentage(static_cast<double>(ResidentBytes()), limit)},
                        {"CpuUsedPct", CpuInUse(cores)},
                        {"DataCacheMetrics", CacheUse()},
                        {"HasStoragePath", "true"},
                        {"StatusCode", "OK"}});
  return facts;
}

// The live files of the built-in catalog's tables and views.
double WarehouseBytes(Service& service) {
  int64_t bytes = 0;
  for (const catalog::LoadedTable& loaded : service.catalogs().builtin().LoadAllTables()) {
    const auto* snapshot = loaded.table ? loaded.table->metadata->CurrentSnapshot() : nullptr;
    if (snapshot) bytes += snapshot->Counter("total-files-size").value_or(0);
  }
  return static_cast<double>(bytes);
}

void AddDiskFacts(Service& service, NodeFacts& facts) {
  const double data = WarehouseBytes(service);
  facts["DataUsedCapacity"] = Capacity(data);
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(service.data_dir(), error);
  if (error) return;
  const auto size = static_cast<double>(space.capacity);
  const auto available = static_cast<double>(space.available);
  facts["AvailCapacity"] = Capacity(available);
  facts["TotalCapacity"] = Capacity(size);
  facts["UsedPct"] = facts["MaxDiskUsedPct"] = Percentage(size - available, size);
  if (!service.catalogs().builtin().warehouse().starts_with("file://" + service.data_dir())) return;
  facts["DataTotalCapacity"] = Capacity(data + available);
  facts["DataUsedPct"] = Percentage(data, data + available);
}

void AddNodeRow(NodeFacts facts, Listing& listing) {
  Row& row = listing.rows.emplace_back();
  for (const ResultColumn& column : listing.columns) row.push_back(facts[column.name]);
}

Listing OneNode(NodeFacts facts, std::string_view columns) {
  Listing listing{NamedColumns(columns)};
  AddNodeRow(std::move(facts), listing);
  return listing;
}

void AddRayNodes(const work::ClusterInUse& cluster, Listing& listing) {
  work::ClusterTally tally = cluster.Tally();
  std::vector<work::ClusterNode> nodes = cluster.cluster().Nodes();
  std::ranges::sort(nodes, {}, &work::ClusterNode::name);
  for (const work::ClusterNode& node : nodes) {
    AddNodeRow({{"ComputeNodeId", int64_t{std::ssize(listing.rows) + 1}},
                {"IP", node.name},
                {"Alive", "true"},
                {"SystemDecommissioned", "false"},
                {"ClusterDecommissioned", "false"},
                {"ErrMsg", ""},
                {"CpuCores", int64_t{node.cores}},
                {"MemLimit", Capacity(static_cast<double>(node.memory_bytes))},
                {"NumRunningQueries", tally.running[node.name]},
                {"HasStoragePath", "false"},
                {"StatusCode", "OK"}},
               listing);
  }
}

}  // namespace

Listing BackendListing(const Context& context) {
  NodeFacts facts = WorkerFacts(context);
  AddDiskFacts(context.service, facts);
  return OneNode(std::move(facts),
                 "BackendId:int IP HeartbeatPort:int BePort:int HttpPort:int BrpcPort:int "
                 "LastStartTime:time LastHeartbeat:time Alive SystemDecommissioned "
                 "ClusterDecommissioned TabletNum:int DataUsedCapacity AvailCapacity TotalCapacity "
                 "UsedPct MaxDiskUsedPct ErrMsg Version Status DataTotalCapacity DataUsedPct "
                 "CpuCores:int MemLimit NumRunningQueries:int MemUsedPct CpuUsedPct "
                 "DataCacheMetrics Location StatusCode");
}

Listing ComputeNodeListing(const Context& context) {
  Listing listing =
      OneNode(WorkerFacts(context),
              "ComputeNodeId:int IP HeartbeatPort:int BePort:int HttpPort:int BrpcPort:int "
              "LastStartTime:time LastHeartbeat:time Alive SystemDecommissioned "
              "ClusterDecommissioned ErrMsg Version CpuCores:int MemLimit NumRunningQueries:int "
              "MemUsedPct CpuUsedPct DataCacheMetrics HasStoragePath StatusCode");
  if (const auto* cluster = work::ClusterInUse::Current()) AddRayNodes(*cluster, listing);
  return listing;
}

Listing FrontendListing(const Context& context) {
  NodeFacts facts = CommonFacts(context);
  facts.merge(
      NodeFacts{{"Name", facts["IP"]}, {"Role", "LEADER"}, {"Join", "true"}, {"IsHelper", "true"}});
  return OneNode(
      std::move(facts),
      "Id:int Name IP EditLogPort:int HttpPort:int QueryPort:int RpcPort:int Role "
      "ClusterId:int Join Alive ReplayedJournalId:int LastHeartbeat:time IsHelper ErrMsg "
      "StartTime:time Version");
}

}  // namespace freshet::statements
