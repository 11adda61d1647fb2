#include "iceberg/open_table.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "iceberg/compression.h"
#include "iceberg/table_properties.h"
#include "storage/fence.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

constexpr std::string_view kSuffixes[] = {".metadata.json", ".gz.metadata.json",
                                          ".metadata.json.gz"};

std::optional<std::string> FileWithStem(const std::string& folder, const std::string& stem) {
  for (const std::string_view suffix : kSuffixes) {
    std::string file = storage::Child(folder, stem + std::string(suffix));
    if (storage::Exists(file)) return file;
  }
  return std::nullopt;
}

// Empty if there is no hint that could be part of a file's name.
std::string ReadHint(const std::string& folder) {
  constexpr int64_t kLongestHint = 200;
  try {
    const std::string text =
        storage::ReadRange(storage::Child(folder, "version-hint.text"), 0, kLongestHint);
    return text.contains('\0') || text.contains('/') ? "" : std::string(Trim(text));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile) throw;
    return "";
  }
}

// The hint is written after the commit, so later versions may follow the one that it names.
std::optional<std::string> FollowHint(const std::string& folder) {
  const std::string hint = ReadHint(folder);
  if (hint.empty()) return std::nullopt;
  const std::optional<int64_t> first = ParseInteger(hint.substr(hint.starts_with('v') ? 1 : 0));
  if (!first) return FileWithStem(folder, hint);
  std::optional<std::string> newest;
  for (int64_t version = *first; version < std::numeric_limits<int64_t>::max(); ++version) {
    std::optional<std::string> file = FileWithStem(folder, Format("v{}", version));
    if (!file) break;
    newest = std::move(file);
  }
  return newest;
}

// Only names like "v7.metadata.json" count: a file with another name may never have been committed.
std::optional<std::string> HighestVersion(const std::string& folder) {
  std::optional<std::string> newest;
  int64_t highest = -1;
  for (const std::string& name : storage::ListNames(folder)) {
    if (const auto version = NumberOfVersion(name); version > highest) {
      highest = *version;
      newest = storage::Child(folder, name);
    }
  }
  return newest;
}

// Readers look past a stale hint, so a failure costs them only time.
void WriteHint(const std::string& folder, int64_t version) {
  try {
    // Hadoop's file system would check the new hint against the old one's checksum.
    if (!storage::IsRemote(folder))
      storage::Remove(storage::Child(folder, ".version-hint.text.crc"));
    storage::WriteFileAhead(storage::Child(folder, "version-hint.text"), std::to_string(version));
  } catch (const Error& error) {
    Log(LogLevel::kWarning, error.what());
  }
}

// Java writes "<uuid>.metadata.json", checks that its version is free, and then renames that draft,
// which on a local disk replaces a file that appeared in between. An old draft's writer has died.
bool IsLiveDraft(const std::string& folder, const std::string& name) {
  constexpr size_t kUuidLength = 36;
  constexpr int64_t kLongestCommitMs = 10'000;
  if (name.find('.') != kUuidLength || !name.contains(".metadata.json")) return false;
  try {
    return std::abs(NowMillis() - storage::ModifiedMillis(storage::Child(folder, name))) <
           kLongestCommitMs;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile) throw;
    return false;
  }
}

// Only a draft that exists by now can have found the version free.
void CheckNotReplaced(const std::string& folder, const std::string& file, std::string_view bytes) {
  std::string cause = "another writer replaced it";
  try {
    for (const std::string& name : storage::ListNames(folder)) {
      while (IsLiveDraft(folder, name)) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    if (storage::ReadFile(file) == bytes) return;
  } catch (const Error& error) {
    cause = error.what();
  }
  // A third writer may have built on it meanwhile.
  Fail(ErrorKind::kOutcomeUnknown, "It is not known whether {} took effect: {}", file, cause);
}

std::string_view LastName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Empty for a bare name.
std::string_view FolderOf(std::string_view path) {
  path.remove_suffix(LastName(path).size());
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

// The path without its scheme and leading "/" or "./". One table's paths can differ in those.
std::string_view Bare(std::string_view path) {
  if (const size_t slash = path.find('/'); path.substr(0, slash).ends_with(':')) {
    path.remove_prefix(std::min(slash, path.size()));
  }
  while (path.starts_with('/') || path.starts_with("./")) path.remove_prefix(1);
  return path;
}

// The folder that the metadata file lay in, as the table's paths spell it. A manifest list beside
// the file is better evidence than `location`, which tools that rewrite paths may leave behind.
std::string RecordedMetadataFolder(const TableMetadata& table, std::string_view folder) {
  for (auto snapshot = table.snapshots.rbegin(); snapshot != table.snapshots.rend(); ++snapshot) {
    const std::string& file = snapshot->inline_manifests.empty()
                                  ? snapshot->manifest_list
                                  : snapshot->inline_manifests.front();
    if (!file.empty() && storage::Exists(storage::Child(folder, LastName(file)))) {
      return std::string(FolderOf(file));
    }
  }
  return storage::Child(table.location, "metadata");
}

Relocation FindRelocation(const TableMetadata& table) {
  std::string_view folder = table.file_location.contains('/') ? FolderOf(table.file_location) : ".";
  const std::string recorded_folder = RecordedMetadataFolder(table, folder);
  std::string_view recorded = recorded_folder;
  // Enclosing folders that kept their names moved along, with any data outside the table's own.
  while (LastName(recorded) == LastName(folder) && !Bare(FolderOf(recorded)).empty() &&
         !Bare(FolderOf(folder)).empty()) {
    recorded = FolderOf(recorded);
    folder = FolderOf(folder);
  }
  return {std::string(recorded), std::string(folder)};
}

}  // namespace

std::string Relocation::Locate(const std::string& path) const {
  const std::string_view prefix = Bare(recorded_prefix);
  const std::string_view bare = Bare(path);
  if (prefix.empty() || !bare.starts_with(prefix)) return path;
  const std::string_view rest = bare.substr(prefix.size());
  return rest.starts_with('/') ? folder + std::string(rest) : path;
}

std::optional<std::string> FindCurrentMetadata(const std::string& table_folder) {
  const std::string folder = storage::Child(table_folder, "metadata");
  if (!storage::IsRemote(folder) && !storage::IsFolder(folder)) return std::nullopt;
  std::optional<std::string> file = FollowHint(folder);
  return file ? file : HighestVersion(folder);
}

std::optional<int64_t> NumberOfVersion(std::string_view file) {
  const std::string_view name = LastName(file);
  const size_t dot = std::min(name.find('.'), name.size());
  if (!name.starts_with('v') || !std::ranges::contains(kSuffixes, name.substr(dot))) {
    return std::nullopt;
  }
  return ParseInteger(name.substr(1, dot - 1));
}

bool CommitVersion(const std::string& table_folder, int64_t version, TableMetadata& table) {
  const std::string folder = storage::Child(table_folder, "metadata");
  const bool is_remote = storage::IsRemote(folder);
  // The manifests must last before the file that commits them appears.
  if (!is_remote && !table.snapshots.empty() && storage::IsFolder(MetadataFolder(table))) {
    storage::SyncFolder(MetadataFolder(table));
  }
  // Writers exclude each other only by choosing the same name.
  const bool gzips = EqualsIgnoreCase(Property(table, "write.metadata.compression-codec"), "gzip");
  std::string file = storage::Child(folder, Format("v{}{}", version, kSuffixes[gzips ? 1 : 0]));
  const std::string bytes = gzips ? Gzip(SerializeMetadata(table)) : SerializeMetadata(table);
  storage::CheckFence();
  if (!storage::WriteNewFile(file, bytes)) return false;
  CheckNotReplaced(folder, file, bytes);
  table.file_location = std::move(file);
  WriteHint(folder, version);
  return true;
}

TableMetadata OpenTable(const std::string& path, bool allow_moved_paths) {
  // Some stores refuse to list.
  const bool is_file = storage::IsRemote(path) && LastName(path).contains(".metadata.json");
  const std::optional<std::string> file =
      !is_file && storage::IsFolder(path) ? FindCurrentMetadata(path) : path;
  if (!file) {
    Fail(ErrorKind::kMissingFile,
         "The folder {} has neither a usable metadata/version-hint.text nor a "
         "metadata/v<N>.metadata.json. Give the path of the table's metadata file",
         path);
  }
  TableMetadata table = ReadMetadata(*file);
  if (allow_moved_paths) table.relocation = FindRelocation(table);
  return table;
}

}  // namespace freshet::iceberg
