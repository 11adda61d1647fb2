#include "work/remote/wire.h"

#include <algorithm>
#include <set>

#include "base/fault_folder.h"
#include "base/uuid_seed.h"
#include "base/version.h"
#include "storage/cache/caches.h"
#include "storage/cache/versions.h"
#include "storage/files.h"
#include "work/remote/codec.h"
#include "work/remote/frames.h"
#include "work/remote/unit_files.h"
#include "work/remote/worker.h"

namespace freshet::work {
namespace {

enum class WireSide { kCoordinator, kWorker };

std::string VersionedPayload(const auto&... values) {
  std::string payload = WireVersion() + '\n';
  codec::Writer(payload).PutAll(values...);
  return payload;
}

codec::Reader OpenPayload(std::string_view payload, WireSide sender) {
  constexpr size_t kLongestVersion = 100;
  const size_t end = payload.find('\n');
  const std::string_view theirs = payload.substr(0, end), ours = WireVersion();
  if (end > kLongestVersion || !std::ranges::all_of(theirs, [](char c) { return c > ' '; })) {
    Fail(ErrorKind::kCorrupt, "A message to or from a worker does not start with a version");
  }
  if (theirs != ours) {
    const bool is_workers = sender == WireSide::kWorker;
    Fail(ErrorKind::kUnsupported,
         "The server is version {} of Freshet, but a worker has version {}. Install the same "
         "version on every node",
         is_workers ? ours : theirs, is_workers ? theirs : ours);
  }
  return codec::Reader(payload.substr(end + 1));
}

Surroundings SurroundingsOf(const Unit& unit, const UnitFiles& files) {
  std::set<std::string_view> sized;  // RunUnit opens these itself.
  for (const engine::RangeRead& read : unit.query.range_reads) {
    for (const auto& [location, bytes] : read.files) sized.insert(location);
  }
  Surroundings surroundings{UuidSeed(), FaultFolder(), storage::IsDiskCacheOn()};
  for (const std::vector<std::string>* inputs : {&files.parquet, &files.others}) {
    for (const std::string& location : *inputs) {
      if (!storage::IsRemote(location) || sized.contains(location)) continue;
      const storage::cache::VersionPtr known = storage::cache::FindVersion(location);
      surroundings.remote_inputs.push_back({location, known ? known->size : -1});
    }
  }
  return surroundings;
}

// As if this process had written them, so that their readers need not ask how large they are.
void NoteWrittenSizes(const std::vector<WrittenFile>& files) {
  try {
    for (const WrittenFile& file : files) {
      if (storage::IsRemote(file.path) && storage::cache::HasUniqueName(file.path)) {
        storage::cache::NoteVersion(file.path, file.bytes, "");
      }
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDenied) throw;  // The grant has ended, and so has the job.
  }
}

}  // namespace

const std::string& WireVersion() {
  static const std::string kVersion = [] {
    codec::Layout layout;
    layout.Add<ReceivedTask>();
    layout.Add<AttemptProgress>();
    layout.Add<AttemptEnd>();
    layout.Add<LoanUse>();
    uint32_t digest = 0x811c9dc5;  // FNV-1a.
    for (const unsigned char byte : layout.text()) digest = (digest ^ byte) * 0x01000193;
    return Format("{}+{:08x}", Version(), digest);
  }();
  return kVersion;
}

// As Budget divides a limit. An idle worker has about 45 MB resident, and Budget allows for 48
// more. A higher guess would make smaller units than fit, and so more files to compact.
int64_t WorkerLeaseBytes(int64_t memory_bytes) {
  constexpr int64_t kOverheadBytes = int64_t{96} << 20, kLeastBytes = int64_t{64} << 20;
  return std::max((memory_bytes / 64 * 59 - kOverheadBytes) / 8 * 7, kLeastBytes);
}

std::string EncodeAssignment(const Assignment& assignment, Lender& lender) {
  const UnitFiles files = FilesOf(assignment.unit);
  std::vector<std::string> locations = files.All();
  locations.push_back(assignment.marker);
  std::string credentials, frames;
  codec::Writer(credentials).Put(lender.Lend(locations));
  AppendFrame(kCredentialsFrame, credentials, frames);
  AppendFrame(kTaskFrame, VersionedPayload(assignment, SurroundingsOf(assignment.unit, files)),
              frames);
  return frames;
}

ReceivedTask DecodeTask(std::string_view credentials, std::string_view task) {
  codec::Reader reader = OpenPayload(task, WireSide::kCoordinator), secrets(credentials);
  ReceivedTask received{reader.Take<Assignment>(), reader.Take<Surroundings>(),
                        secrets.Take<LentGrants>()};
  reader.RequireEnd();
  secrets.RequireEnd();
  return received;
}

std::string EncodeProgress(const AttemptProgress& progress) { return VersionedPayload(progress); }

AttemptProgress DecodeProgress(std::string_view payload) {
  codec::Reader reader = OpenPayload(payload, WireSide::kWorker);
  auto progress = reader.Take<AttemptProgress>();
  reader.RequireEnd();
  return progress;
}

std::string EncodeEnd(const AttemptEnd& end, const std::vector<LoanUse>& loans) {
  return VersionedPayload(end, loans);
}

AttemptEnd DecodeEnd(std::string_view payload, Lender& lender) {
  try {
    codec::Reader reader = OpenPayload(payload, WireSide::kWorker);
    auto end = reader.Take<AttemptEnd>();
    const auto loans = reader.Take<std::vector<LoanUse>>();
    reader.RequireEnd();
    if (end.kind != (end.error ? AttemptEnd::Kind::kFailed : AttemptEnd::Kind::kDone)) {
      Fail(ErrorKind::kCorrupt, "A worker's report says neither that it is done nor why not");
    }
    if (end.error && lender.Reconsider(end.error->kind(), loans)) {
      end.kind = AttemptEnd::Kind::kLost;
    }
    NoteWrittenSizes(end.outcome.files);
    return end;
  } catch (const Error& error) {
    return {.kind = AttemptEnd::Kind::kFailed, .error = error};
  }
}

}  // namespace freshet::work
