#include "storage/s3/unsupported.h"

#include <utility>

#include "base/error.h"

namespace freshet::storage::s3 {
namespace {

constexpr std::string_view kEncryption = "objects get the default encryption of their bucket";

// Engines spell these in many ways, so a part of the name counts.
constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
    {".sse", kEncryption},
    {"_sse", kEncryption},
    {"encryption", kEncryption},
    {"kms", kEncryption},
    {"requester", "Freshet cannot use a bucket with Requester Pays"},
    {"anonymous", "every request is signed, so give credentials"},
    {"express", "Freshet cannot use a directory bucket"}};

}  // namespace

void RefuseUnsupported(std::string_view property) {
  if (!property.starts_with("aws.s3.")) return;
  for (const auto& [part, reason] : kReasons) {
    if (!property.contains(part)) continue;
    Fail(ErrorKind::kUnsupported, "The property '{:.200}' is not supported: {}", property, reason);
  }
}

}  // namespace freshet::storage::s3
