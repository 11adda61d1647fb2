#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// Which content each remote location was last seen to have. Both caches keep bytes by version, so
// they never mix two contents of one location. Thread-safe.
namespace freshet::storage::cache {

struct Version {
  uint64_t id = 0;  // Never used again.
  std::string store;
  std::string location;
  int64_t size = 0;
  std::string etag;  // Empty if this process wrote the file.
};
using VersionPtr = std::shared_ptr<const Version>;

// Whether the file's name holds a UUID, or is one of Freshet's digests. Writers give such a name to
// one content only. Any other may be overwritten, as Paimon's v3.metadata.json is.
bool HasUniqueName(std::string_view location);

// Forgets the least recently used, with their bytes, beyond so many.
void SetMostVersions(size_t count);

// Null if none is known. Both throw kDenied if no grant covers the location any more.
VersionPtr FindVersion(std::string_view location);
// Gives the known version if this is it, and else replaces it.
VersionPtr NoteVersion(std::string_view location, int64_t size, const std::string& etag);

}  // namespace freshet::storage::cache
