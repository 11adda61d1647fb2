#pragma once

#include <string_view>

#include "base/error.h"
#include "storage/cache/caches.h"

namespace freshet::iceberg {

// Runs `parse`, and puts the file's name into the kCorrupt and kUnsupported errors that it throws.
// Code below it can then give only the cause, as in "it ends too early".
template <typename Parse>
auto NamingFile(std::string_view what, std::string_view location, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCorrupt) {
      storage::ForgetCached(location);  // Somebody may put a sound one in its place.
      Fail(error.kind(), "The {} {} is damaged: {}", what, location, error.what());
    }
    if (error.kind() == ErrorKind::kUnsupported) {
      Fail(error.kind(), "Cannot read the {} {}: {}", what, location, error.what());
    }
    throw;
  }
}

}  // namespace freshet::iceberg
