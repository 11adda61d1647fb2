#include "iceberg/manifest_fetching.h"

#include <algorithm>
#include <string>
#include <vector>

#include "storage/input_file.h"

namespace freshet::iceberg {
namespace {

// They are in memory at once, outside any lease.
constexpr int64_t kMostBytes = 16 << 20;
constexpr size_t kMostManifests = 64;

}  // namespace

void VisitFetched(const ManifestSet& state, std::span<const ManifestFile* const> manifests,
                  const std::function<void(const ManifestFile&)>& visit) {
  while (!manifests.empty()) {
    std::vector<std::string> locations;
    int64_t bytes = 0;
    for (const ManifestFile* manifest : manifests) {
      bytes += std::clamp<int64_t>(manifest->length, 0, kMostBytes);
      if (bytes > kMostBytes || locations.size() == kMostManifests) break;
      locations.push_back(state.LocationOf(*manifest));
    }
    storage::FetchAhead(locations);
    for (const ManifestFile* manifest : manifests.first(locations.size())) visit(*manifest);
    manifests = manifests.subspan(locations.size());
  }
}

void VisitFetched(const ManifestSet& state, const std::function<void(const ManifestFile&)>& visit) {
  std::vector<const ManifestFile*> all;
  all.reserve(state.manifests.size());
  for (const ManifestFile& manifest : state.manifests) all.push_back(&manifest);
  VisitFetched(state, all, visit);
}

}  // namespace freshet::iceberg
