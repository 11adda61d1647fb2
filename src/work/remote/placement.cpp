#include "work/remote/placement.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/strings.h"
#include "storage/files.h"
#include "storage/waiting.h"
#include "work/remote/wire.h"

namespace freshet::work {
namespace {

// Work is cut for so many while the cluster has none, so that its autoscaler sees a demand.
constexpr int kWorkersOfEmptyCluster = 8;
// Attempts queue beyond what the nodes can run, for the same reason, and so that none falls idle.
// The window thus doubles with each growth of the cluster.
constexpr int kQueuedPerSlot = 2, kQueuedAnyway = 32;
// More would wait long for a node with that many free, and gain little.
constexpr int kMostThreadsOfUnit = 8;

std::string AsFolderPrefix(const std::string& location) {
  std::string path = storage::LocalPath(location);
  if (!path.ends_with('/')) path += '/';
  // This is asked of every source file, and seldom needs the slow way.
  if (!path.contains("/.") && !path.contains("//")) return path;
  return std::filesystem::path(path).lexically_normal();
}

ClusterOptions OptionsFor(const Cluster& cluster, const WorkTerms& terms) {
  ClusterOptions options = cluster.options();
  options.least_input_bytes = terms.least_spread_bytes.value_or(options.least_input_bytes);
  options.unit_memory_bytes = terms.remote_unit_bytes.value_or(options.unit_memory_bytes);
  options.most_units = terms.most_remote_units.value_or(options.most_units);
  return options;
}

}  // namespace

Placement::Placement(ClusterInUse& cluster, const WorkTerms& terms, std::string scratch)
    : cluster_(cluster),
      terms_(terms),
      scratch_(std::move(scratch)),
      options_(OptionsFor(cluster.cluster(), terms)) {
  std::vector<std::string> folders = options_.shared_folders;
  folders.push_back(cluster.warehouse());
  for (const std::string& folder : folders) {
    if (!storage::IsRemote(folder)) shared_prefixes_.push_back(AsFolderPrefix(folder));
  }
}

Placement::~Placement() {
  if (is_spread()) cluster_.folders().Release(folder_);
}

void Placement::Consider(int64_t input_bytes, const std::stop_token& stop) {
  most_input_bytes_ = std::max({most_input_bytes_, input_bytes, int64_t{0}});
  if (most_input_bytes_ < options_.least_input_bytes) return;
  if (!is_spread()) {
    const ProfileStep step("Reach Ray");
    const storage::StopScope scope(stop);
    cluster_.cluster().Connect(stop);
    folder_ = cluster_.folders().Make();
  }
  const int slots = CountSlots();
  workers_ = std::min(slots == 0 ? kWorkersOfEmptyCluster : slots, Window());
  if (spreads_everything()) workers_ = std::max(workers_, 2);
}

std::string Placement::Explain(const std::string& unshared) const {
  std::string text;
  if (most_input_bytes_ < 0) {
    text = "it has nothing to spread";
  } else if (spreads_everything()) {
    text = "ray_min_input_bytes is 0";
  } else {
    text = Format("its largest step reads {}{}, and ray_min_input_bytes is {}",
                  FormatBytes(most_input_bytes_), unshared.empty() ? "" : " that workers can reach",
                  FormatBytes(options_.least_input_bytes));
  }
  if (unshared.empty()) return text;
  if (unshared.starts_with(scratch_)) return text + "; some units needed this machine's files";
  return Format("{}; {} is neither in the warehouse nor in ray_shared_folders", text, unshared);
}

bool Placement::IsShared(const std::string& location) const {
  if (storage::IsRemote(location)) return true;
  const std::string path = AsFolderPrefix(location);
  if (path.starts_with(scratch_)) return false;
  return std::ranges::any_of(shared_prefixes_,
                             [&](const std::string& prefix) { return path.starts_with(prefix); });
}

int64_t Placement::lease_bytes() const {
  return std::min(WorkerLeaseBytes(options_.unit_memory_bytes), terms_.bytes.most);
}

int Placement::Window() const {
  return static_cast<int>(std::clamp<int64_t>(options_.most_units, 1,
                                              CountSlots() * (1 + kQueuedPerSlot) + kQueuedAnyway));
}

int Placement::CountSlots() const {
  int64_t slots = 0;
  for (const ClusterNode& node : cluster_.cluster().Nodes()) {
    slots += std::min<int64_t>(node.cores, node.memory_bytes / options_.unit_memory_bytes);
  }
  return static_cast<int>(slots);
}

std::optional<std::string> Placement::FindUnshared(const UnitFiles& files) const {
  for (std::string& location : files.All()) {
    if (!IsShared(location)) return std::move(location);
  }
  return std::nullopt;
}

Assignment Placement::Assign(Unit unit, Size size, const std::string& holder) const {
  Assignment assignment{.unit = std::move(unit),
                        .holder = holder,
                        .memory_bytes = options_.unit_memory_bytes,
                        .most_lease_bytes = terms_.bytes.most,
                        .may_spill = terms_.may_spill,
                        .marker = SharedFolders::MarkerOf(folder_)};
  if (size == Size::kOrdinary) return assignment;

  // What no node has would wait for ever.
  const std::vector<ClusterNode> nodes = cluster_.cluster().Nodes();
  const auto largest = std::ranges::max_element(nodes, {}, &ClusterNode::memory_bytes);
  if (largest == nodes.end()) return assignment;
  int64_t bytes = largest->memory_bytes * 9 / 10;  // Ray's own processes need the rest.
  if (size == Size::kLarge) {
    assignment.threads = static_cast<int>(std::clamp<int64_t>(
        std::min<int64_t>(largest->cores, terms_.threads.most), 1, kMostThreadsOfUnit));
    bytes = std::min(bytes, options_.unit_memory_bytes * std::max(assignment.threads, 2));
  }
  if (lease_bytes() == terms_.bytes.most) return assignment;  // It could not use more.
  assignment.memory_bytes = std::max(assignment.memory_bytes, bytes);
  return assignment;
}

std::string Placement::DescribeMemory(int64_t memory_bytes) const {
  if (terms_.bytes.most < memory_bytes) {
    return Format("the {} that {} allows", FormatBytes(terms_.bytes.most), terms_.bytes.name);
  }
  return Format("the {} that the largest Ray node can give", FormatBytes(memory_bytes));
}

}  // namespace freshet::work
