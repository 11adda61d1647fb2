#pragma once

#include <functional>
#include <span>
#include <string>

#include "iceberg/manifest_list.h"

namespace freshet::iceberg {

// Visits the manifests of `state` in order, having fetched the next few side by side if they are
// remote. So `visit` should read each.
void VisitFetched(const ManifestSet& state, std::span<const ManifestFile* const> manifests,
                  const std::function<void(const ManifestFile&)>& visit);
// All of them.
void VisitFetched(const ManifestSet& state, const std::function<void(const ManifestFile&)>& visit);

// Writes each manifest to the place that `copy_of` gives, as storage::WriteFileAhead does.
void CopyManifests(const ManifestSet& state, std::span<const ManifestFile* const> manifests,
                   const std::function<std::string(const ManifestFile&)>& copy_of);

}  // namespace freshet::iceberg
