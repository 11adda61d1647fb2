#pragma once

#include <memory>

#include "base/config.h"
#include "work/remote/cluster.h"

namespace freshet::work {

// The cluster that the settings ray_* describe, or null if they have no address. It follows the
// live ones. Throws kInvalid or kUnsupported for an address that could never work.
//
// It is reached through a child process, the driver of python/freshet_ray, which the first Connect
// starts. A driver that ends or falls silent stands for a lost cluster, and Ray stops its tasks.
std::unique_ptr<Cluster> OpenRayCluster(std::shared_ptr<const Config> config);

}  // namespace freshet::work
