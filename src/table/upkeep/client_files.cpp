#include "table/upkeep/client_files.h"

#include <utility>

#include "base/clock.h"
#include "base/random.h"

namespace freshet::table {
namespace {

// As Iceberg's own removal of orphans assumes.
constexpr int64_t kLongestWriteMs = int64_t{3} * 24 * 3'600'000;

UuidMaker MakerOf(std::string_view location) {
  return MakerOfUuid(location.substr(location.rfind('/') + 1));
}

}  // namespace

bool IsOwnFile(const std::string& location) { return MakerOf(location) == UuidMaker::kFreshet; }

void ClientFiles::Spare(std::vector<storage::FileStatus>& unneeded,
                        const std::unordered_set<std::string>& expired, Wait wait) {
  const std::unordered_set<std::string> earlier = std::exchange(expired_, {});
  const int64_t oldest = NowMillis() - kLongestWriteMs;
  const auto may_be_committed = [&](const storage::FileStatus& file) {
    const UuidMaker maker = MakerOf(file.location);
    if (maker == UuidMaker::kFreshet) return false;
    if (expired.contains(file.location) || earlier.contains(file.location)) {
      expired_.insert(file.location);
      return false;
    }
    return file.modified_millis > oldest &&
           (wait == Wait::kAny || (wait == Wait::kEngines && maker == UuidMaker::kOther));
  };
  spared_ = static_cast<int64_t>(std::erase_if(unneeded, may_be_committed));
}

}  // namespace freshet::table
