#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/aws/credentials.h"

namespace freshet::storage::aws {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct RequestToSign {
  std::string_view method;
  std::string_view url;  // Exactly as it will be sent: escaped, and with its query.
  Headers headers;       // Those to be signed. Without Host, which follows from the URL.
  std::string_view body;
  std::string_view service;  // "glue", "s3tables", "execute-api"
  std::string_view region;
};

// The headers to add for Signature Version 4: Authorization, X-Amz-Date, X-Amz-Content-SHA256 and,
// with a session token, X-Amz-Security-Token. They hold the time, so sign each attempt anew.
Headers SignatureHeaders(const RequestToSign& request, const Credentials& credentials);

}  // namespace freshet::storage::aws
