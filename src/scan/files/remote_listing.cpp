#include "scan/files/remote_listing.h"

#include <fnmatch.h>

#include <ranges>

#include "base/error.h"
#include "storage/s3/objects.h"
#include "storage/waiting.h"

namespace freshet::scan::files {
namespace {

namespace s3 = storage::s3;

constexpr size_t kParallelListings = 16;
constexpr size_t kMostAlternatives = 10'000;
constexpr size_t kNone = std::string::npos;

// The places of the first "{" that is closed, of its own commas, and of its "}". Empty if none is.
std::vector<size_t> FirstBraces(const std::string& pattern) {
  std::vector<size_t> marks;
  int depth = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') ++i;
    if (c == '{') ++depth;
    if (depth == 1 && (c == '{' || c == ',' || c == '}')) marks.push_back(i);
    if (c == '}' && depth == 1) return marks;
    if (c == '}' && depth > 1) --depth;
  }
  return {};
}

std::vector<std::string> Alternatives(const std::string& pattern) {
  std::vector<std::string> plain;
  for (std::vector<std::string> open{pattern}; !open.empty();) {
    std::string next = std::move(open.back());
    open.pop_back();
    const std::vector<size_t> marks = FirstBraces(next);
    for (const auto [start, end] : marks | std::views::pairwise) {
      open.push_back(next.substr(0, marks.front()) + next.substr(start + 1, end - start - 1) +
                     next.substr(marks.back() + 1));
    }
    if (marks.empty()) plain.push_back(std::move(next));
    if (plain.size() + open.size() > kMostAlternatives) {
      Fail(ErrorKind::kInvalid, "The braces of the path {:.200} give more than {} paths", pattern,
           kMostAlternatives);
    }
  }
  return plain;
}

Entry Folder(std::string location) {
  if (location.ends_with('/')) location.pop_back();
  return {{std::move(location)}, true};
}

std::vector<Entry> Literal(const std::string& location) {
  if (const auto info = location.ends_with('/') ? std::nullopt : s3::Head(location)) {
    return {{{location, info->size, info->modified_millis}}};
  }
  if (storage::IsFolder(location)) return {Folder(location)};
  return {};
}

// One level at a time, so that only the folders that match are listed.
std::vector<Entry> Walk(const std::string& pattern, size_t wildcard) {
  const size_t start = pattern.rfind('/', wildcard) + 1;
  if (start == std::string_view("s3://").size()) {
    Fail(ErrorKind::kInvalid, "The bucket of the path {:.200} cannot be a pattern", pattern);
  }
  std::vector<Entry> found{Folder(pattern.substr(0, start))};
  for (const auto part : std::string_view(pattern).substr(start) | std::views::split('/')) {
    const std::string wanted(part.begin(), part.end());
    if (!wanted.empty()) found = ChildrenOf(found);
    std::erase_if(found, [&](const Entry& entry) {
      if (wanted.empty()) return !entry.is_folder;
      const char* name = entry.location.c_str() + entry.location.rfind('/') + 1;
      return fnmatch(wanted.c_str(), name, FNM_PERIOD) != 0;
    });
  }
  return found;
}

}  // namespace

std::vector<Entry> MatchRemote(const std::string& pattern) {
  std::vector<Entry> found = Literal(pattern);
  if (!found.empty()) return found;
  for (const std::string& each : Alternatives(pattern)) {
    if (const size_t wildcard = each.find_first_of("*?[\\"); wildcard != kNone) {
      found.append_range(Walk(each, wildcard));
    } else if (each != pattern) {
      found.append_range(Literal(each));
    }
  }
  return found;
}

std::vector<Entry> ChildrenOf(const std::vector<Entry>& entries) {
  std::vector<std::vector<Entry>> lists(entries.size());
  storage::InParallel(entries.size(), kParallelListings, [&](size_t i) {
    if (!entries[i].is_folder) return;
    for (const s3::Listed& child : s3::List(entries[i].location, s3::Depth::kChildren)) {
      if (child.name.empty() || child.name == "/") continue;
      std::string location = storage::Child(entries[i].location, child.name);
      lists[i].push_back(child.name.ends_with('/') ? Folder(std::move(location))
                                                   : Entry{{std::move(location), child.info.size,
                                                            child.info.modified_millis}});
    }
  });
  return lists | std::views::join | std::ranges::to<std::vector>();
}

}  // namespace freshet::scan::files
