#pragma once

#include <functional>
#include <span>

#include "iceberg/manifest_list.h"

namespace freshet::iceberg {

// Visits the manifests of `state` in order, having fetched the next few side by side if they are
// remote. So `visit` should read each.
void VisitFetched(const ManifestSet& state, std::span<const ManifestFile* const> manifests,
                  const std::function<void(const ManifestFile&)>& visit);
// All of them.
void VisitFetched(const ManifestSet& state, const std::function<void(const ManifestFile&)>& visit);

}  // namespace freshet::iceberg
