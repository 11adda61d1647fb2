#pragma once

#include <string>

namespace freshet::storage {

// A key under which to keep what is worked out from a file: it differs once the file is replaced.
// Empty if the file is missing, or is remote and FetchFooters has not seen it. It makes no request.
// Throws kDenied if no grant covers the location any more.
std::string ContentVersion(const std::string& location);

}  // namespace freshet::storage
