#pragma once

#include <chrono>
#include <string>

namespace freshet::storage::aws {

// Why one request to an AWS service did not succeed.
struct Failure {
  int status = 0;    // 0 if no whole answer came.
  std::string code;  // Such as "NoSuchKey". The answer to a HEAD has none.
  std::string message;
  std::string region;  // Where the bucket is, if S3 said so.

  // Whether the same request may fare better later.
  bool MayPass() const;
  // Whether it is the credentials, or the server's certificate, that will not do.
  bool IsRefusal() const;
  // As in "Access Denied (AccessDenied, HTTP 403)".
  std::string Text() const;
};

// How long a service that fails is tried.
enum class Patience {
  kFull,   // Ten times, or AWS_MAX_ATTEMPTS, which takes about 15 seconds.
  kBrief,  // Three times.
};

// The attempts of one call.
class Attempts {
 public:
  explicit Attempts(Patience patience = Patience::kFull);

  // Pauses and gives true if it is worth trying again after `failure`. Throws kCancelled.
  bool Retry(const Failure& failure);

 private:
  int most_;
  std::chrono::steady_clock::time_point deadline_;  // For failures that are slow to come.
  int failures_ = 0;
};

}  // namespace freshet::storage::aws
