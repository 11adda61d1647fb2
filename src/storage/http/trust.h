#pragma once

#include <curl/curl.h>

#include <string>

namespace freshet::storage::http {

// Makes a request check servers against the certificates in `file`, or against libcurl's own if
// that is "". All connections share one copy of them, which is read again when the file changes.
// libcurl alone would parse the file for each connection, and keep about 0.8 MB. Thread-safe.
void Trust(CURL* handle, const std::string& file);

}  // namespace freshet::storage::http
