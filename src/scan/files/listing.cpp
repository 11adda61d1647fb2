#include "scan/files/listing.h"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/percent.h"
#include "base/strings.h"
#include "scan/files/remote_listing.h"
#include "storage/files.h"

namespace freshet::scan::files {
namespace {

constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";

auto Names(std::string_view path) {
  return path | std::views::split('/') |
         std::views::transform([](auto name) { return std::string_view(name); });
}

bool IsHidden(std::string_view path, std::string_view pattern) {
  return std::ranges::any_of(Names(path), [&](std::string_view name) {
    const bool is_marked = name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
    return is_marked && !std::ranges::contains(Names(pattern), name);
  });
}

std::string Escape(std::string_view bytes) {
  return Join(bytes, "", [](char c) {
    const auto byte = static_cast<uint8_t>(c);
    const bool is_special = byte < ' ' || std::string_view("\"#%'*,/:=?\\{}[]^\x7F").contains(c);
    return is_special ? Format("%{:02X}", byte) : std::string(1, c);
  });
}

std::vector<std::string> FilesUnder(const std::string& pattern) {
  std::vector<std::string> paths;
  const auto add = [&](const std::string& match, bool is_folder) {
    paths.append_range(is_folder ? storage::ListFiles(match) : std::vector{match});
  };
  if (storage::IsRemote(pattern)) {
    for (const Entry& match : MatchRemote(pattern)) add(match.location, match.is_folder);
  } else {
    for (const std::string& match : Match(pattern)) add(match, storage::IsFolder(match));
  }
  return paths;
}

}  // namespace

// A comma inside braces, or one that no further location follows, is part of a pattern.
std::vector<std::string> SplitPatterns(std::string_view text) {
  std::vector<std::string> patterns;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += (text[i] == '{') - (text[i] == '}');
    if (text[i] != ',' || depth > 0) continue;
    const std::string_view next = Trim(text.substr(i + 1));
    if (!next.starts_with('/') && !next.substr(0, next.find('/')).ends_with(':')) continue;
    patterns.push_back(storage::Canonical(Trim(text.substr(start, i - start))));
    start = i + 1;
  }
  patterns.push_back(storage::Canonical(Trim(text.substr(start))));
  return patterns;
}

std::vector<std::string> Match(const std::string& pattern) {
  if (storage::Exists(pattern)) return {pattern};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  const auto stops = [](const char*, int error) { return +(error != ENOENT && error != ENOTDIR); };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is unsafe only where it expands ~
  const int status = glob(pattern.c_str(), GLOB_BRACE, stops, &found);
  if (status != 0 && status != GLOB_NOMATCH) FailSystemCall(errno, "list " + pattern);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::vector<std::string> MatchFiles(std::string_view pattern) {
  std::set<std::string> paths;
  for (const std::string& each : SplitPatterns(pattern)) {
    bool has_files = false;
    for (const std::string& path : FilesUnder(each)) {
      if (IsHidden(path, each)) continue;
      if (std::error_code error;
          !storage::IsRemote(path) && !std::filesystem::is_regular_file(path, error)) {
        Fail(ErrorKind::kInvalid, "Cannot read {}: it is not a regular file", path);
      }
      has_files = true;
      paths.insert(path);
    }
    if (!has_files) Fail(ErrorKind::kMissingFile, "No files match the path {}", each);
  }
  return {paths.begin(), paths.end()};
}

std::optional<std::string> PathValue(std::string_view path, std::string_view key) {
  std::optional<std::string> value;
  for (const std::string_view name : Names(path.substr(0, path.rfind('/') + 1))) {
    const size_t mark = name.find('=');
    if (mark != std::string_view::npos &&
        EqualsIgnoreCase(PercentDecode(name.substr(0, mark)), key)) {
      value = PercentDecode(name.substr(mark + 1));
    }
  }
  if (!value) Fail(ErrorKind::kInvalid, "The path {} has no folder named {}=value", path, key);
  return value == kNullValue ? std::nullopt : value;
}

std::string PathPart(std::string_view key, const std::optional<std::string>& value) {
  return Format("{}={}", Escape(key), value ? Escape(*value) : kNullValue);
}

}  // namespace freshet::scan::files
