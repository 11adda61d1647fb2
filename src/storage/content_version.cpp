#include "storage/content_version.h"

#include <sys/stat.h>

#include "base/format.h"
#include "storage/cache/versions.h"
#include "storage/files.h"

namespace freshet::storage {

std::string ContentVersion(const std::string& location) {
  if (IsRemote(location)) {
    const cache::VersionPtr version = cache::FindVersion(location);
    return version ? Format("{} {}", location, version->id) : "";
  }
  struct stat status{};
  if (stat(LocalPath(location).c_str(), &status) != 0) return "";
  return Format("{} {} {} {}.{}", location, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                status.st_ctim.tv_nsec);
}

}  // namespace freshet::storage
