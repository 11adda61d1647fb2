#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/input_file.h"
#include "work/remote/cluster.h"
#include "work/remote/lender.h"

// What a coordinator and a worker (worker.h) tell each other, as bytes. Each payload but that of
// the credentials starts with a line that holds WireVersion(), which every release can read. The
// rest is as codec.h writes it.
namespace freshet::work {

// What both sides must have in common: the release, and a digest of the layout of the messages. As
// in "0.1.0+5f0c93ab".
const std::string& WireVersion();

// ---- For the coordinator.

// About the lease that a unit gets in a worker with that limit, for sizing pieces.
int64_t WorkerLeaseBytes(int64_t memory_bytes);

// What a worker's input must be given: a frame with credentials, which is small and must never be
// logged or saved, and then a frame with the rest. Throws as Lender::Lend does.
std::string EncodeAssignment(const Assignment& assignment, Lender& lender);

// Throws kUnsupported, naming both versions, if the worker has another, and kCorrupt for damage.
AttemptProgress DecodeProgress(std::string_view payload);

// Gives those two errors as a failed attempt. One that other credentials may cure counts as lost,
// and the next EncodeAssignment gets them. Never waits.
AttemptEnd DecodeEnd(std::string_view payload, Lender& lender);

// ---- For the worker.

// What a unit relies on in the process that planned it.
struct Surroundings {
  uint32_t uuid_seed = 0;  // So that the sweep knows its files.
  std::string fault_folder;
  bool has_disk_cache = false;
  std::vector<storage::ExpectedFile> remote_inputs;  // A known size saves a request.
};

struct ReceivedTask {
  Assignment assignment;
  Surroundings surroundings;
  LentGrants grants;
};

// From the payloads of the two frames. Throws as DecodeProgress does.
ReceivedTask DecodeTask(std::string_view credentials, std::string_view task);

std::string EncodeProgress(const AttemptProgress& progress);
std::string EncodeEnd(const AttemptEnd& end, const std::vector<LoanUse>& loans = {});

}  // namespace freshet::work
