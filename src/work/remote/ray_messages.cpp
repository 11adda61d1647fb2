#include "work/remote/ray_messages.h"

#include <algorithm>
#include <climits>
#include <optional>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::work {
namespace {

constexpr size_t kDriverNumberBytes = 8;

[[noreturn]] void FailDriverMessage() {
  Fail(ErrorKind::kCorrupt, "The Ray driver has sent a damaged message");
}

void AppendDriverNumber(uint64_t number, std::string& payload) {
  for (size_t i = 0; i < kDriverNumberBytes; ++i) payload += static_cast<char>(number >> (8 * i));
}

std::string_view TakeDriverBytes(std::string_view& rest, size_t size) {
  if (size > rest.size()) FailDriverMessage();
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

uint64_t TakeDriverNumber(std::string_view& rest) {
  const std::string_view bytes = TakeDriverBytes(rest, kDriverNumberBytes);
  uint64_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    number |= uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return number;
}

std::string_view TakeDriverWord(std::string_view& rest, char end) {
  const std::string_view word = TakeDriverBytes(rest, rest.find(end));
  rest.remove_prefix(1);
  return word;
}

int64_t TakeDriverCount(std::string_view& rest) {
  const std::optional<int64_t> count = ParseInteger(TakeDriverWord(rest, ' '));
  if (!count || *count < 0) FailDriverMessage();
  return *count;
}

}  // namespace

std::string SubmitPayload(uint64_t attempt, const Assignment& assignment, std::string_view task) {
  std::string payload;
  AppendDriverNumber(attempt, payload);
  AppendDriverNumber(assignment.threads, payload);
  AppendDriverNumber(assignment.memory_bytes, payload);
  payload += task;
  return payload;
}

std::string CancelPayload(uint64_t attempt) {
  std::string payload;
  AppendDriverNumber(attempt, payload);
  return payload;
}

DriverEvent ParseDriverEvent(std::string_view payload) {
  const uint64_t attempt = TakeDriverNumber(payload);
  const uint64_t node_size = TakeDriverNumber(payload);
  const std::string_view node = TakeDriverBytes(payload, node_size);
  return {attempt, node, payload};
}

std::vector<ClusterNode> ParseDriverNodes(std::string_view payload) {
  std::vector<ClusterNode> nodes;
  while (!payload.empty()) {
    ClusterNode& node = nodes.emplace_back();
    node.cores = static_cast<int>(std::min<int64_t>(TakeDriverCount(payload), INT_MAX));
    node.memory_bytes = TakeDriverCount(payload);
    node.name = TakeDriverWord(payload, '\n');
  }
  return nodes;
}

}  // namespace freshet::work
