#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "work/remote/cluster.h"

// The kinds and payloads of the frames between the server and its Ray driver. The other end is
// python/freshet_ray/frames.py, which says what each means. Numbers take eight bytes, lowest first.
namespace freshet::work {

enum class ToDriver : char { kSubmit = 'S', kCancel = 'C' };

enum class FromDriver : char {
  kNodes = 'N',
  kGivingUp = 'X',

  // Each of these is a DriverEvent. All but the first end the attempt.
  kProgress = 'P',
  kReport = 'R',
  kLost = 'L',
  kOutOfMemory = 'M',
  kRefused = 'F',
  kCancelled = 'A',
};

struct DriverEvent {
  uint64_t attempt = 0;
  std::string_view node;  // Empty if the attempt has not started.
  std::string_view body;  // What the worker sent, or else a cause.
};

// `task` is the assignment as its worker takes it.
std::string SubmitPayload(uint64_t attempt, const Assignment& assignment, std::string_view task);
std::string CancelPayload(uint64_t attempt);

// Both throw kCorrupt.
DriverEvent ParseDriverEvent(std::string_view payload);  // It refers to `payload`.
std::vector<ClusterNode> ParseDriverNodes(std::string_view payload);

}  // namespace freshet::work
