#include "work/remote/lender.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "storage/files.h"

namespace freshet::work {

// One call of Lend.
class Lender::Loan {
 public:
  explicit Loan(Lender& lender) : lender_(lender) {}

  void Cover(const std::string& location) {
    const std::vector<GrantPtr> grants = storage::s3::GrantsFor(location);
    bool is_covered = false;
    for (const GrantPtr& grant : grants) {
      const Offer& offer = OfferOf(grant, /*is_spare=*/is_covered);
      if (offer.refusal) continue;
      is_covered = true;
      if (offer.needs_fallback && grant != grants.back()) continue;
      LoanUse& use = lent_[offer.place].use;
      use.has_unlent_fallback |= grant != grants.back();
      use.is_store_guessed |= grants.front()->prefix == storage::s3::kAnywhere;
      return;
    }
    if (is_covered) return;
    Fail(ErrorKind::kDenied, "Cannot reach {} for {}. {}", location, grants.front()->owner,
         *offers_.at(grants.front()).refusal);
  }

  LentGrants Take() { return std::move(lent_); }

 private:
  using GrantPtr = std::shared_ptr<const storage::s3::Grant>;

  struct Offer {
    std::optional<std::string> refusal;  // Why it has no credentials.
    size_t place = 0;                    // Otherwise, in lent_.
    bool needs_fallback = false;
  };

  // Lends the grant, if it can and has not yet.
  const Offer& OfferOf(const GrantPtr& grant, bool is_spare) {
    const auto [known, is_new] = offers_.try_emplace(grant);
    Offer& offer = known->second;
    if (!is_new) return offer;
    try {
      const storage::s3::Access& access = grant->access;
      Account account = lender_.Refresh(access.credentials);
      account.use.is_rejected = false;
      offer = {.place = lent_.size(), .needs_fallback = account.needs_fallback};
      lent_.push_back({account.use, grant->owner, grant->prefix, access.endpoint, access.region,
                       access.is_path_style, access.encryption, account.credentials});
    } catch (const Error& error) {
      const ErrorKind kind = error.kind();
      if (kind != ErrorKind::kDenied && !(is_spare && kind == ErrorKind::kUnavailable)) throw;
      offer.refusal = error.what();
    }
    return offer;
  }

  Lender& lender_;
  std::map<GrantPtr, Offer> offers_;
  LentGrants lent_;
};

LentGrants Lender::Lend(std::span<const std::string> locations) {
  Loan loan(*this);
  for (const std::string& location : locations) {
    if (storage::IsRemote(location)) loan.Cover(location);
  }
  return loan.Take();
}

Lender::Account& Lender::AccountOf(const Source& source) {
  if (const auto known = accounts_.find(source); known != accounts_.end()) return known->second;
  std::erase_if(accounts_, [](const auto& entry) { return entry.first.expired(); });
  return accounts_[source] = {.use = {.source = ++last_source_}};
}

Lender::Account Lender::Refresh(const std::shared_ptr<storage::aws::CredentialSource>& source) {
  std::unique_lock lock(mutex_);
  const Account before = AccountOf(source);
  lock.unlock();
  // Of the threads that come here for one rejection, only the first gets new credentials fetched.
  if (before.use.is_rejected) source->Renew(before.credentials);
  const storage::aws::Credentials credentials = source->Get();

  lock.lock();
  Account& account = AccountOf(source);
  LoanUse& use = account.use;
  if (use.issue != before.use.issue) return account;
  using enum LoanUse::Renewal;
  if (credentials != account.credentials) {
    account.credentials = credentials;
    use = {use.source, use.issue + 1, before.use.is_rejected ? kGaveThese : kNotAsked};
  } else if (before.use.is_rejected) {
    use = {use.source, use.issue, kGaveNone};
  }
  return account;
}

bool Lender::Reconsider(ErrorKind failure, std::span<const LoanUse> uses) {
  // Some stores answer expired credentials with the status 400, which is no refusal.
  const bool may_be_keys = failure == ErrorKind::kDenied || failure == ErrorKind::kIo;
  if (!may_be_keys && failure != ErrorKind::kMissingFile) return false;
  using enum LoanUse::Renewal;
  const bool has_first_rejection = may_be_keys && std::ranges::any_of(uses, [](const LoanUse& use) {
                                     return use.is_rejected && use.renewal == kNotAsked;
                                   });
  bool has_hope = false;
  const std::scoped_lock lock(mutex_);
  for (auto& [source, account] : accounts_) {
    for (const LoanUse& use : uses) {
      if (use.source != account.use.source) continue;
      const bool is_latest = use.issue == account.use.issue;
      const bool is_rejected = use.is_rejected && may_be_keys;
      account.use.is_rejected |= is_rejected && is_latest;
      has_hope |= is_rejected && (use.renewal != kGaveNone || !is_latest);
      // Mere expiry is no reason to hand out more.
      const bool is_refused = is_rejected || use.is_store_guessed || failure == ErrorKind::kDenied;
      if (is_refused && use.has_unlent_fallback && !has_first_rejection) {
        account.needs_fallback = has_hope = true;
      }
    }
  }
  return has_hope;
}

struct BorrowedGrants::Record {
  std::mutex mutex;
  std::vector<LoanUse> uses;
};

BorrowedGrants::BorrowedGrants(const LentGrants& lent) : record_(std::make_shared<Record>()) {
  for (const LentGrant& grant : lent) record_->uses.push_back(grant.use);
  // The newest grant of a prefix is tried first.
  for (size_t i = lent.size(); i-- > 0;) {
    const LentGrant& grant = lent[i];
    // Then only the store's rejection makes the source fetch, and not this machine's clock.
    storage::aws::Credentials credentials = grant.credentials;
    credentials.expires_millis = 0;
    const auto note_rejection = [record = record_, i, credentials] {
      const std::scoped_lock lock(record->mutex);
      record->uses[i].is_rejected = true;
      return credentials;
    };
    grants_.push_back(std::make_unique<storage::s3::Grants>(grant.owner));
    grants_.back()->Add(grant.prefix,
                        {.endpoint = grant.endpoint,
                         .region = grant.region,
                         .is_path_style = grant.is_path_style,
                         .credentials = std::make_shared<storage::aws::CredentialSource>(
                             note_rejection, credentials),
                         .encryption = grant.encryption});
  }
}

std::vector<LoanUse> BorrowedGrants::Uses() const {
  const std::scoped_lock lock(record_->mutex);
  return record_->uses;
}

}  // namespace freshet::work
