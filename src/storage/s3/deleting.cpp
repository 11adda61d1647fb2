// The function of objects.h that deletes.

#include <algorithm>
#include <exception>
#include <map>
#include <ranges>

#include "base/error.h"
#include "storage/fence.h"
#include "storage/s3/call.h"
#include "storage/s3/objects.h"
#include "storage/waiting.h"

namespace freshet::storage::s3 {
namespace {

constexpr size_t kLargestBatch = 1000;
constexpr size_t kParallelDeletes = 8;

void DeleteOne(std::string_view location, Patience patience) {
  Call call("remove", location, patience);
  const Answer<> answer = call.Try([](const Target& target) {
    CheckFence();
    return DeleteObject(target);
  });
  if (!answer && !IsMissing(answer.error())) call.Throw(answer.error());
}

// REQUIRES: the same grants cover all the keys.
void DeleteBatch(const std::string& bucket, std::span<const std::string> keys, Patience patience) {
  const auto location_of = [&](const std::string& key) {
    return Format("s3://{}/{}", bucket, key);
  };
  std::vector<std::string> left(keys.begin(), keys.end());
  if (keys.size() > 1) {
    Call call("remove", location_of(keys.front()), patience);
    Answer<std::vector<std::string>> answer = call.Try([&](const Target& target) {
      CheckFence();
      return DeleteObjects(target, keys);
    });
    if (answer) {
      left = *std::move(answer);
    } else if (answer.error().MayPass()) {
      call.Throw(answer.error());
    }
  }
  // Some stores take no batches. And a key that failed in one gets its own retries and message.
  InParallel(left.size(), kParallelDeletes,
             [&](size_t i) { DeleteOne(location_of(left[i]), patience); });
}

}  // namespace

void Delete(std::span<const std::string> locations, Patience patience) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> keys_by_grant;
  for (const std::string& location : locations) {
    ObjectName name = NameOf(location);
    if (name.key.empty()) continue;  // That request would be to delete the bucket.
    keys_by_grant[{name.bucket, GrantsFor(location).front()->prefix}].push_back(
        std::move(name.key));
  }
  std::exception_ptr failure;
  for (const auto& [place, keys] : keys_by_grant) {
    for (const auto batch : keys | std::views::chunk(kLargestBatch)) {
      try {
        DeleteBatch(place.first, batch, patience);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
        if (!failure) failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace freshet::storage::s3
