// The functions of files.h that look only at a location's text.

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/strings.h"
#include "storage/files.h"

namespace freshet::storage {
namespace {

// The "s3" of "s3://bucket/key", or "" for a plain path.
std::string_view Scheme(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find(":/"));
  const bool is_scheme =
      scheme.size() < location.size() &&
      std::ranges::all_of(
          scheme,
          [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.'; });
  return is_scheme ? scheme : "";
}

}  // namespace

bool IsRemote(std::string_view location) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"s3://", "s3a://", "s3n://"},
                             [&](std::string_view start) {
                               return EqualsIgnoreCase(location.substr(0, start.size()), start);
                             });
}

std::string LocalPath(std::string_view location) {
  if (location.empty() || location.contains('\0')) {
    Fail(ErrorKind::kInvalid, "A file location is empty or holds a NUL character");
  }
  const std::string_view scheme = Scheme(location);
  if (scheme.empty()) return std::string(location);
  if (IsRemote(location)) {
    Fail(ErrorKind::kUnsupported, "Only a local path will do here, not the scheme '{}': {}", scheme,
         location);
  }
  if (!EqualsIgnoreCase(scheme, "file")) {
    Fail(ErrorKind::kUnsupported, "The storage scheme '{}' is not supported: {}", scheme, location);
  }
  std::string_view path = location.substr(scheme.size() + 1);
  if (path.starts_with("//")) path.remove_prefix(2);
  if (!path.starts_with('/')) {
    Fail(ErrorKind::kUnsupported, "A file location with a host is not supported: {}", location);
  }
  return std::string(path);
}

std::string Canonical(std::string_view location) {
  if (!IsRemote(location)) return LocalPath(location);
  if (location.contains('\0')) Fail(ErrorKind::kInvalid, "A file location holds a NUL character");
  return Format("s3{}", location.substr(location.find(':')));
}

bool IsAbsolute(std::string_view location) {
  return IsRemote(location) || LocalPath(location).starts_with('/');
}

std::string Child(std::string_view folder, std::string_view name) {
  return Format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

}  // namespace freshet::storage
