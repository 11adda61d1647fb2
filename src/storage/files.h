#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Files by location: "file:///p", "file:/p", a plain path, or "s3://bucket/key" (also s3a and s3n),
// never URL-decoded. Any other scheme throws kUnsupported. Other errors name the path, and are
// kMissingFile, kDiskFull or kIo; on S3 also kDenied, kUnavailable or kCancelled.
//
// S3 is reached by the grants of s3/access.h. A folder there is a prefix that some key has.
namespace freshet::storage {

// Whether it is on S3.
bool IsRemote(std::string_view location);

// Throws kUnsupported for a remote location.
std::string LocalPath(std::string_view location);

// One spelling for each location, which all functions here accept: a plain path, or "s3://...".
std::string Canonical(std::string_view location);

// Whether it is remote or starts at the root.
bool IsAbsolute(std::string_view location);

// `folder`/`name`, with one slash between them.
std::string Child(std::string_view folder, std::string_view name);

std::string ReadFile(std::string_view location);

// Up to `size` bytes from `offset`: fewer if the file ends first. REQUIRES: neither is negative.
std::string ReadRange(std::string_view location, int64_t offset, int64_t size);

// Creates or replaces the file, and any missing folders. On return all of that survives a power
// cut, unless a SyncScope (sync_group.h) defers that. A failure leaves no partial file.
void WriteFile(std::string_view location, std::string_view bytes);

// The same for one of several files in a folder, which then needs syncing only once: the file's
// name survives a power cut after the next WriteFile to that folder, or SyncFolder.
void WriteFileAhead(std::string_view location, std::string_view bytes);
void SyncFolder(std::string_view location);

// Like WriteFile, but gives false and changes nothing if the file exists, even in a race with
// another process. Throws kOutcomeUnknown if it was created but may not survive a power cut.
bool WriteNewFile(std::string_view location, std::string_view bytes);

// Renames a file or folder within one file system, durably, and creates any missing folders. Throws
// kUnsupported on S3.
void Move(std::string_view from, std::string_view to);

// Moves a finished local file to `location`, with the guarantees of WriteFile.
void Publish(const std::string& local_file, std::string_view location);

// True for files and folders. On S3 only for files, as some stores refuse to list.
bool Exists(std::string_view location);
bool IsFolder(std::string_view location);
int64_t FileSize(std::string_view location);
// When the file was last written, in milliseconds since 1970.
int64_t ModifiedMillis(std::string_view location);

// Removing what does not exist is not an error.
void Remove(std::string_view location);
void RemoveTree(std::string_view location);
// Remove for many files, in few requests. Tries them all before it throws.
void RemoveFiles(std::span<const std::string> locations);
// The same three for what nothing refers to, where a failure costs only space: it is logged. They
// work for a cancelled statement too, and do not wait long for a store that is down.
bool TryRemove(std::string_view location);
bool TryRemoveTree(std::string_view location);
bool TryRemoveFiles(std::span<const std::string> locations);

// Every file at any depth, sorted, each starting with `folder` as it was spelt. Empty if there is
// no such folder.
std::vector<std::string> ListFiles(std::string_view folder);

struct FileStatus {
  std::string location;
  int64_t size = 0;
  int64_t modified_millis = 0;
};

// ListFiles with what S3 tells at no cost, and would otherwise take a request for each file.
std::vector<FileStatus> ListStatuses(std::string_view folder);

// The names of the files and folders directly in it, sorted. Empty if there is no such folder.
std::vector<std::string> ListNames(std::string_view folder);

// Creates the folder and its missing parents, durably. Does nothing on S3.
void CreateFolder(std::string_view location);

}  // namespace freshet::storage
