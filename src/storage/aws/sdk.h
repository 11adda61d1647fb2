#pragma once

#include <string>

#include "storage/aws/failure.h"

namespace Aws::Client {
struct ClientConfiguration;
}

// What all users of the AWS SDK share.
namespace freshet::storage::aws {

// Call it before making any object of the SDK. Only the first call does anything.
void StartSdk();

// Makes a client that tries each request once, can be cancelled as storage/waiting.h says, and asks
// no metadata service for anything. `endpoint` is a URL, or "" for Amazon's.
void Configure(Aws::Client::ClientConfiguration& configuration, const std::string& endpoint,
               const std::string& region);

// From an Aws::Client::AWSError.
template <typename SdkError>
Failure FailureOf(const SdkError& error) {
  Failure failure{.status = static_cast<int>(error.GetResponseCode()),
                  .code = error.GetExceptionName(),
                  .message = error.GetMessage()};
  // An answer that breaks off keeps its status, and one that makes no sense has no code.
  if (failure.message.starts_with("curlCode:") || (failure.status < 300 && failure.code.empty())) {
    failure.status = 0;
  }
  const auto& headers = error.GetResponseHeaders();
  if (const auto region = headers.find("x-amz-bucket-region"); region != headers.end()) {
    failure.region = region->second;
  }
  return failure;
}

}  // namespace freshet::storage::aws
