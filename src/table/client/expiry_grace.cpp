#include "table/client/expiry_grace.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/strings.h"
#include "iceberg/reachable.h"
#include "iceberg/table_properties.h"
#include "storage/waiting.h"

namespace freshet::table {
namespace {

// When the grace ends, in milliseconds since 1970, a space, and the metadata file before the
// expiry.
constexpr const char* kProperty = "freshet.expiry-grace";
constexpr int64_t kGraceMs = 600'000;

std::vector<iceberg::Snapshot> Expired(const iceberg::TableMetadata& before,
                                       const iceberg::TableMetadata& after) {
  std::vector<iceberg::Snapshot> expired;
  std::ranges::copy_if(before.snapshots, std::back_inserter(expired),
                       [&](const auto& snapshot) { return !after.FindSnapshot(snapshot.id); });
  return expired;
}

}  // namespace

void StartExpiryGrace(const iceberg::TableMetadata& base, iceberg::TableMetadata& next) {
  if (Expired(base, next).empty()) return;
  next.properties[kProperty] = Format("{} {}", NowMillis() + kGraceMs, base.file_location);
}

std::unordered_set<std::string> FilesInExpiryGrace(const iceberg::TableMetadata& table) {
  const std::string note = iceberg::Property(table, kProperty);
  const size_t space = note.find(' ');
  if (ParseInteger(note.substr(0, space)).value_or(0) < NowMillis()) return {};
  try {
    const iceberg::TableMetadata before = iceberg::ReadMetadata(note.substr(space + 1));
    auto files = iceberg::ReachableFiles(before, Expired(before, table), storage::CurrentStop());
    files.insert(before.file_location);
    return files;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile) throw;
    return {};
  }
}

}  // namespace freshet::table
