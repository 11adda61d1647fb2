#include "work/remote/lender.h"

#include <gtest/gtest.h>

#include "storage/fails.h"

namespace freshet::work {
namespace {

namespace aws = storage::aws;
namespace s3 = storage::s3;
using Texts = std::vector<std::string>;

// Nothing here makes a request.
class LenderTest : public testing::Test {
 protected:
  void Grant(const std::string& prefix, const std::function<aws::Credentials()>& fetch) {
    grants_.push_back(std::make_unique<s3::Grants>("an owner"));
    grants_.back()->Add(prefix, {.endpoint = "http://store.test",
                                 .credentials = std::make_shared<aws::CredentialSource>(fetch)});
  }
  void GrantKey(const std::string& prefix, const std::string& key) {
    Grant(prefix, [=] { return aws::Credentials{key, "secret"}; });
  }

  static Texts KeysIn(const LentGrants& lent) {
    Texts keys;
    for (const LentGrant& grant : lent) keys.push_back(grant.credentials.access_key);
    return keys;
  }
  LentGrants Lend() { return lender_.Lend(Texts{"s3://lake/t/f"}); }

  // What a worker hands back, after a store has called the first of its credentials expired.
  static std::vector<LoanUse> Rejected(const LentGrants& lent) {
    const BorrowedGrants borrowed(lent);
    aws::CredentialSource& source = *s3::GrantsFor("s3://lake/t/f").front()->access.credentials;
    EXPECT_FALSE(source.Renew(source.Get()));
    return borrowed.Uses();
  }

  std::vector<std::unique_ptr<s3::Grants>> grants_;
  Lender lender_;
};

TEST_F(LenderTest, OnlyTheBestGrantOfEachLocationIsLentOrEvenFetched) {
  Grant("s3://", []() -> aws::Credentials { Fail(ErrorKind::kInternal, "It was fetched"); });
  GrantKey("s3://lake/t", "table");
  GrantKey("s3://lake/other", "other");
  GrantKey("s3://home", "home");
  EXPECT_EQ(KeysIn(lender_.Lend(Texts{"s3://lake/t/1", "/local", "s3://lake/t/2", "s3://home/x"})),
            (Texts{"table", "home"}));
}

TEST_F(LenderTest, AGrantWithoutCredentialsIsPassedOverOrNamed) {
  Grant("s3://lake/t", []() -> aws::Credentials { Fail(ErrorKind::kDenied, "STS refused"); });
  EXPECT_TRUE(
      Fails(ErrorKind::kDenied, "s3://lake/t/f for an owner. STS refused", [&] { Lend(); }));
  GrantKey("s3://lake", "bucket");
  EXPECT_EQ(KeysIn(Lend()), Texts{"bucket"});
}

TEST_F(LenderTest, ManyRejectionsOfOneIssueRenewItOnceAndLendNoMore) {
  int fetches = 0;
  Grant("s3://lake/t", [&] { return aws::Credentials{Format("key{}", ++fetches), "secret"}; });
  GrantKey("s3://lake", "bucket");
  const std::vector<LoanUse> uses = Rejected(Lend());
  EXPECT_FALSE(lender_.Reconsider(ErrorKind::kOverflow, uses));
  for (int unit = 0; unit < 3; ++unit) {
    EXPECT_TRUE(lender_.Reconsider(ErrorKind::kIo, uses));
    EXPECT_EQ(KeysIn(Lend()), Texts{"key2"});
  }
}

TEST_F(LenderTest, KeysThatCannotBeRenewedLeadToTheFallbackAndThenToFailure) {
  GrantKey("s3://lake/t", "older");
  GrantKey("s3://lake/t", "newer");
  EXPECT_TRUE(lender_.Reconsider(ErrorKind::kDenied, Rejected(Lend())));
  EXPECT_EQ(KeysIn(Lend()), Texts{"newer"});
  EXPECT_TRUE(lender_.Reconsider(ErrorKind::kDenied, Rejected(Lend())));
  const LentGrants both = Lend();
  EXPECT_EQ(KeysIn(both), (Texts{"newer", "older"}));
  EXPECT_FALSE(lender_.Reconsider(ErrorKind::kDenied, Rejected(both)));

  grants_.clear();
  const BorrowedGrants borrowed(both);
  EXPECT_EQ(s3::GrantsFor("s3://lake/t/f").front()->access.credentials->Get().access_key, "newer");
}

TEST_F(LenderTest, AMissingFileIsSoughtElsewhereOnlyIfItsStoreWasAGuess) {
  GrantKey("s3://", "older");
  GrantKey("s3://", "newer");
  EXPECT_TRUE(lender_.Reconsider(ErrorKind::kMissingFile, std::vector{Lend().at(0).use}));
  EXPECT_EQ(KeysIn(Lend()), (Texts{"newer", "older"}));
  GrantKey("s3://lake", "bucket");
  EXPECT_FALSE(lender_.Reconsider(ErrorKind::kMissingFile, std::vector{Lend().at(0).use}));
}

}  // namespace
}  // namespace freshet::work
