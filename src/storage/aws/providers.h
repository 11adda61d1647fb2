#pragma once

#include <string>

#include "storage/aws/credentials.h"

// The places where credentials come from. Each call asks anew, and throws kDenied or kUnavailable.
namespace freshet::storage::aws {

// A security token service.
struct Sts {
  std::string endpoint;  // "" for Amazon's.
  std::string region;
};

Credentials AssumeRole(const Sts& sts, CredentialSource& caller, const std::string& role_arn,
                       const std::string& external_id);

// Trades the token in AWS_WEB_IDENTITY_TOKEN_FILE, which Kubernetes rotates, for AWS_ROLE_ARN.
Credentials FromWebIdentity(const Sts& sts);

Credentials FromInstanceProfile();

// The environment, a web identity, the profile files, the container's service, the instance.
Credentials FromDefaultChain(const Sts& sts);

}  // namespace freshet::storage::aws
