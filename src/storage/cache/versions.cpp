#include "storage/cache/versions.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <vector>

#include "base/random.h"
#include "storage/cache/caches.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/memory_cache.h"
#include "storage/cache/recently_used.h"
#include "storage/files.h"
#include "storage/s3/access.h"

namespace freshet::storage {
namespace cache {
namespace {

// In a shape, x stands for a hexadecimal digit.
constexpr std::string_view kSavedManifestShape = "/positions/xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx.avro";

bool HasShape(std::string_view text, std::string_view shape) {
  const auto fits = [](unsigned char c, unsigned char wanted) {
    return wanted == 'x' ? std::isxdigit(c) != 0 : c == wanted;
  };
  return !std::ranges::search(text, shape, fits).empty();
}

struct Known {
  static Known& Get() {
    static Known known;
    return known;
  }

  void Drop(const std::string& location) { DropBytes(versions.Take(location)); }

  void Trim() {
    while (versions.entries().size() > most) DropBytes(versions.TakeOldest());
  }

  static void DropBytes(const VersionPtr& version) {
    if (!version) return;
    MemoryCache::Get().Drop(*version);
    DiskCache::Get().Drop(*version);
  }

  std::mutex mutex;
  size_t most = 0;
  RecentlyUsed<std::string, VersionPtr> versions;
  uint64_t last_id = 0;
};

}  // namespace

bool HasUniqueName(std::string_view location) {
  return MakerOfUuid(location.substr(location.rfind('/') + 1)) != UuidMaker::kNone ||
         HasShape(location, kSavedManifestShape);
}

void SetMostVersions(size_t count) {
  Known& known = Known::Get();
  const std::scoped_lock lock(known.mutex);
  known.most = count;
  known.Trim();
}

VersionPtr FindVersion(std::string_view location) {
  const std::string store = s3::StoreOf(location);
  Known& known = Known::Get();
  const std::scoped_lock lock(known.mutex);
  const VersionPtr* found = known.versions.Find(Canonical(location));
  return found != nullptr && (*found)->store == store ? *found : nullptr;
}

VersionPtr NoteVersion(std::string_view location, int64_t size, const std::string& etag) {
  Version seen{
      .store = s3::StoreOf(location), .location = Canonical(location), .size = size, .etag = etag};
  Known& known = Known::Get();
  const std::scoped_lock lock(known.mutex);
  if (const VersionPtr* found = known.versions.Find(seen.location)) {
    const Version& old = **found;
    if (old.store == seen.store && old.size == size && old.etag == etag && !etag.empty()) {
      return *found;
    }
    known.Drop(seen.location);
  }
  seen.id = ++known.last_id;
  const auto version = std::make_shared<const Version>(std::move(seen));
  known.versions.Add(version->location, version);
  known.Trim();
  return version;
}

}  // namespace cache

void ForgetCached(std::string_view location) {
  if (!IsRemote(location)) return;
  cache::Known& known = cache::Known::Get();
  const std::scoped_lock lock(known.mutex);
  known.Drop(Canonical(location));
}

void ForgetCachedTree(std::string_view folder) {
  if (!IsRemote(folder)) return;
  const std::string prefix = Child(Canonical(folder), "");
  cache::Known& known = cache::Known::Get();
  const std::scoped_lock lock(known.mutex);
  std::vector<std::string> inside;
  for (const auto& [location, version] : known.versions.entries()) {
    if (location.starts_with(prefix)) inside.push_back(location);
  }
  for (const std::string& location : inside) known.Drop(location);
}

}  // namespace freshet::storage
