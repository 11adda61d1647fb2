#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::scan::files {

// The canonical patterns that `text` joins by commas. Throws kUnsupported for any scheme but those
// of storage/files.h.
std::vector<std::string> SplitPatterns(std::string_view text);

// The paths that one local pattern names. It may have *, ?, [a-z] and {a,b}. A path that exists is
// never taken for a pattern.
std::vector<std::string> Match(const std::string& pattern);

// The files that joined patterns name, on a disk or on S3, sorted. A folder stands for the files in
// it, at any depth. Names that start with . or
// _, as _SUCCESS does, count only if the pattern spells them out. Throws kMissingFile if none is
// left.
std::vector<std::string> MatchFiles(std::string_view pattern);

// The value in the last folder of `path` that is named key=value. Nothing if it stands for NULL.
// Throws kInvalid if there is no such folder.
std::optional<std::string> PathValue(std::string_view path, std::string_view key);

// The name of such a folder.
std::string PathPart(std::string_view key, const std::optional<std::string>& value);

}  // namespace freshet::scan::files
