#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "storage/s3/access.h"

namespace freshet::work {

// One attempt's use of some credentials. The worker hands it back, and it holds no secret.
struct LoanUse {
  // What came of asking for new credentials, if a worker's rejection has led to that.
  enum class Renewal { kNotAsked, kGaveThese, kGaveNone };

  int64_t source = 0, issue = 0;  // A source's issue counts up as its credentials change.
  Renewal renewal = Renewal::kNotAsked;
  bool has_unlent_fallback = false;
  bool is_store_guessed = false;  // The grant is for kAnywhere, so another may know better.
  bool is_rejected = false;  // The store called them expired or invalid, or did not say why not.
};

// A grant of storage/s3/access.h as plain data, with the credentials of one moment.
struct LentGrant {
  LoanUse use;
  std::string owner, prefix, endpoint, region;
  bool is_path_style = false;
  storage::s3::Encryption encryption;
  storage::aws::Credentials credentials;
};

using LentGrants = std::vector<LentGrant>;  // Of those with one prefix, the first is tried first.

// Hands workers the credentials for just the files of their units. A worker never gets the means to
// renew them, such as a catalog's password or the right to assume a role: when they expire, its
// unit runs again with new ones. Thread-safe.
class Lender {
 public:
  // For each location on S3, the first grant that has credentials. The grants to fall back on are
  // added only once a store has refused that one. Throws kDenied if none has credentials, and
  // kUnavailable if they cannot be fetched now.
  LentGrants Lend(std::span<const std::string> locations);

  // Takes note of a failed attempt, and gives whether one with the next loan may fare better. A
  // store may reject every renewal, so the caller must give up some time. Never waits.
  bool Reconsider(ErrorKind failure, std::span<const LoanUse> uses);

 private:
  using Source = std::weak_ptr<storage::aws::CredentialSource>;

  struct Account {
    LoanUse use;  // Of the latest issue.
    storage::aws::Credentials credentials;
    bool needs_fallback = false;
  };
  class Loan;

  // Fetches or renews the source's credentials if that is due.
  Account Refresh(const std::shared_ptr<storage::aws::CredentialSource>& source);
  Account& AccountOf(const Source& source);  // REQUIRES: the lock.

  std::mutex mutex_;
  std::map<Source, Account, std::owner_less<>> accounts_;
  int64_t last_source_ = 0;
};

// The worker's side. While it lives, the process has those grants. Thread-safe.
class BorrowedGrants {
 public:
  explicit BorrowedGrants(const LentGrants& lent);

  std::vector<LoanUse> Uses() const;

 private:
  struct Record;

  const std::shared_ptr<Record> record_;  // A source of credentials may outlive this.
  std::vector<std::unique_ptr<storage::s3::Grants>> grants_;
};

}  // namespace freshet::work
