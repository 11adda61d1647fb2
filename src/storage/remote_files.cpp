#include "storage/remote_files.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/fault.h"
#include "storage/cache/cached_objects.h"
#include "storage/cache/caches.h"
#include "storage/input_file.h"

namespace freshet::storage::remote {
namespace {

s3::ObjectInfo InfoOf(std::string_view location) {
  std::optional<s3::ObjectInfo> info = s3::Head(location);
  if (!info) FailSystemCall(ENOENT, Format("read {}", location));
  return *std::move(info);
}

}  // namespace

std::string ReadFile(std::string_view location) { return cache::ReadWhole(location); }

std::string ReadRange(std::string_view location, int64_t offset, int64_t size) {
  if (cache::HasUniqueName(location)) return InputFile::Open(location)->ReadRange(offset, size);
  return s3::Get(location, offset, size);
}

void WriteFile(std::string_view location, std::string_view bytes) {
  FaultPoint("storage.write");
  s3::Put(location, bytes);
  cache::KeepWritten(location, bytes);
}

bool WriteNewFile(std::string_view location, std::string_view bytes) {
  FaultPoint("storage.write");
  if (!s3::PutNew(location, bytes)) return false;
  cache::KeepWritten(location, bytes);
  return true;
}

void Publish(const std::string& local_file, std::string_view location) {
  FaultPoint("storage.write");
  s3::Upload(local_file, location);
  cache::KeepUploaded(location, local_file);
  TryRemove(local_file);
}

bool Exists(std::string_view location) { return s3::Head(location).has_value(); }

bool IsFolder(std::string_view location) { return !s3::List(location, s3::Depth::kAll, 1).empty(); }

int64_t FileSize(std::string_view location) { return InfoOf(location).size; }

int64_t ModifiedMillis(std::string_view location) { return InfoOf(location).modified_millis; }

void Remove(std::span<const std::string> locations, s3::Patience patience) {
  for (const std::string& location : locations) ForgetCached(location);
  s3::Delete(locations, patience);
}

void RemoveTree(std::string_view location, s3::Patience patience) {
  std::vector<std::string> objects;
  for (const s3::Listed& entry : s3::List(location, s3::Depth::kAll, SIZE_MAX, patience)) {
    objects.push_back(Child(location, entry.name));
  }
  Remove(objects, patience);
}

std::vector<FileStatus> List(std::string_view folder) {
  std::vector<FileStatus> files;
  for (const s3::Listed& entry : s3::List(folder, s3::Depth::kAll)) {
    if (entry.name.empty() || entry.name.ends_with('/')) continue;
    files.push_back({Child(folder, entry.name), entry.info.size, entry.info.modified_millis});
  }
  return files;
}

std::vector<std::string> ListNames(std::string_view folder) {
  std::vector<std::string> names;
  for (s3::Listed& entry : s3::List(folder, s3::Depth::kChildren)) {
    if (entry.name.ends_with('/')) entry.name.pop_back();
    if (!entry.name.empty()) names.push_back(std::move(entry.name));
  }
  // A file and a folder may share a name.
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace freshet::storage::remote
