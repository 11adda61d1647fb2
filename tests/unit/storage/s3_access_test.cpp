#include <gtest/gtest.h>

#include <chrono>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "storage/fails.h"
#include "storage/files.h"
#include "storage/s3/access.h"

namespace freshet::storage::s3 {
namespace {

using Names = std::vector<std::string>;

// Nothing here makes a request.
Access At(const std::string& endpoint, aws::Properties more = {}) {
  more.insert(
      {{"aws.s3.endpoint", endpoint}, {"aws.s3.access_key", "a"}, {"aws.s3.secret_key", "b"}});
  return AccessFrom(more);
}

Names OwnersFor(std::string_view location) {
  Names owners;
  for (const auto& grant : GrantsFor(location)) owners.push_back(grant->owner);
  return owners;
}

TEST(S3Access, LocationsHaveOneSpelling) {
  EXPECT_EQ(Canonical("S3A://bucket/a%20b"), "s3://bucket/a%20b");
  EXPECT_EQ(Canonical("file:/a"), "/a");
  EXPECT_TRUE(IsAbsolute("s3n://bucket"));
  EXPECT_FALSE(IsRemote("s3/a"));
  EXPECT_TRUE(Fails(ErrorKind::kUnsupported, "'gs'", [] { Canonical("gs://bucket/a"); }));
}

TEST(S3Access, EndpointsGetASchemeAndAStyle) {
  EXPECT_EQ(At("store.test/").endpoint, "https://store.test");
  EXPECT_FALSE(At("store.test").is_path_style);
  const Access bare = At("minio:9000", {{"aws.s3.enable_ssl", "FALSE"}});
  EXPECT_EQ(bare.endpoint, "http://minio:9000");
  EXPECT_TRUE(bare.is_path_style);
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "aws.s3.endpoint", [] { At("ftp://store.test"); }));
  EXPECT_TRUE(Fails(ErrorKind::kInvalid, "true or false",
                    [] { At("minio", {{"aws.s3.use_instance_profile", "yes"}}); }));
  EXPECT_TRUE(
      Fails(ErrorKind::kInvalid, "together", [] { At("minio", {{"aws.s3.secret_key", ""}}); }));
}

TEST(S3Access, TheLongestPrefixComesFirstAndOnlyItsStoreFollows) {
  Grants table("table"), elsewhere("elsewhere");
  std::optional<Grants> wide("wide");
  table.Add("s3a://b/db/t", At("one"));
  wide->Add(kAnywhere, At("one"));
  elsewhere.Add(kAnywhere, At("two"));
  EXPECT_EQ(OwnersFor("s3://b/db/t/data/f"), (Names{"table", "wide"}));
  EXPECT_EQ(OwnersFor("s3://b/db/t2/data/f"), (Names{"elsewhere", "wide"}));
  EXPECT_EQ(NearestGrant("s3://b/db/t2/data/f"), nullptr);
  wide.reset();
  EXPECT_EQ(OwnersFor("s3://b/db/t"), Names{"table"});
}

TEST(S3Access, OneNameCannotMeanTwoFiles) {
  Grants first("first"), second("second");
  first.Add("s3://b/db/t", At("one"));
  for (const char* prefix : {"s3://b", "s3://b/db/t/", "s3://b/db/t/data"}) {
    EXPECT_TRUE(
        Fails(ErrorKind::kInvalid, "first already", [&] { second.Add(prefix, At("two")); }));
  }
  second.Add("s3://b/db/t2", At("two"));
  first.Add("s3://c", At("s3.eu-west-1.amazonaws.com"));
  second.Add("s3://c", At("s3.amazonaws.com"));
  EXPECT_EQ(OwnersFor("s3://c/f"), (Names{"second", "first"}));
  EXPECT_TRUE(Fails(ErrorKind::kDenied, "s3://d/f", [] { GrantsFor("s3://d/f"); }));
}

TEST(CredentialSource, RenewsOnceForAllWhoWereRejected) {
  int fetches = 0;
  aws::CredentialSource source([&] { return aws::Credentials{std::to_string(++fetches), "s"}; });
  const aws::Credentials first = source.Get();
  EXPECT_EQ(source.Get(), first);
  EXPECT_TRUE(source.Renew(first));
  EXPECT_TRUE(source.Renew(first));
  EXPECT_EQ(source.Get().access_key, "2");
  EXPECT_FALSE(aws::FixedCredentials(first)->Renew(first));
}

TEST(CredentialSource, ServesWhileAnotherThreadRenews) {
  const aws::Credentials first{"1", "s", "", NowMillis() + 2000};
  std::optional<aws::Credentials> meanwhile;
  aws::CredentialSource source(
      [&] {
        std::jthread([&] { meanwhile = source.Get(); }).join();
        return aws::Credentials{"2", "s"};
      },
      first);
  while (source.Get() == first) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_EQ(meanwhile, first);
}

}  // namespace
}  // namespace freshet::storage::s3
