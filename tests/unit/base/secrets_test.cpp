#include "base/secrets.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace freshet {
namespace {

TEST(Secrets, AreKnownByTheirProperties) {
  for (const char* key :
       {"aws.s3.secret_key", "aws.glue.access_key", "aws.s3.session_token", "AWS.S3.SECRET_KEY",
        "iceberg.catalog.jdbc.password", "iceberg.catalog.credential",
        "iceberg.catalog.oauth2.token", "iceberg.catalog.rest.secret-access-key",
        "iceberg.catalog.header.Authorization", "iceberg.catalog.header.X-Api-Key",
        "azure.blob.shared_key", "gcp.gcs.service_account_private_key"}) {
    EXPECT_EQ(ShownProperty(key, "abc"), kHiddenSecret) << key;
  }
  for (const char* key : {"aws.s3.region", "iceberg.catalog.vended-credentials-enabled",
                          "primary_key", "aws.s3.use_web_identity_token_file",
                          "iceberg.catalog.oauth2.scope", "iceberg.catalog.header.Polaris-Realm"}) {
    EXPECT_EQ(ShownProperty(key, "abc"), "abc") << key;
  }
}

TEST(Secrets, AreCutOutOfUris) {
  for (const auto& [uri, shown] : std::initializer_list<std::pair<const char*, const char*>>{
           {"postgresql://me:pw@db:5432/x", "postgresql://me:******@db:5432/x"},
           {"postgresql://me:p@w@db/x", "postgresql://me:******@db/x"},
           {"postgresql://me:p/w@db/x", "postgresql://me:******@db/x"},
           {"jdbc:postgresql://db/x?user=me&password=a;b&ssl=true",
            "jdbc:postgresql://db/x?user=me&password=******&ssl=true"},
           {"jdbc:sqlserver://db;password=a&b;user=me",
            "jdbc:sqlserver://db;password=******;user=me"},
           {"https://b/k?X-Amz-Signature=12&X-Amz-Security-Token=34",
            "https://b/k?X-Amz-Signature=******&X-Amz-Security-Token=******"}}) {
    EXPECT_EQ(ShownProperty("uri", uri), shown);
    EXPECT_EQ(Redacted(Format("At {} now", uri)), Format("At {} now", shown));
  }
  for (const char* plain : {"http://host:8181/a@b", "s3://bucket/t=1:2/me@x", "http://[::1]:1/a@b",
                            "thrift://a:1,thrift://b:2", "file:///a:b@c", "://", "x://a:"}) {
    EXPECT_EQ(ShownProperty("uri", plain), plain);
    EXPECT_EQ(Redacted(plain), plain);
  }
}

TEST(Secrets, OnceRememberedAreInNoError) {
  RememberProperty("iceberg.catalog.credential", "client:second-part");
  RememberProperty("uri", "postgresql://me:an%20escape@db");
  RememberSecret("part-and-overlap");
  RememberSecret("short");
  EXPECT_STREQ(Error(ErrorKind::kDenied, "(second-part-and-overlap), an escape, short").what(),
               "(******), ******, short");
}

TEST(Secrets, TokensPushOutOnlyOlderTokens) {
  RememberProperty("password", "a-lasting-password");
  for (int i = 0; i < 5000; ++i) RememberSecret(Format("{:04}-token", i));
  EXPECT_EQ(Redacted("0000-token 4999-token a-lasting-password"), "0000-token ****** ******");
}

}  // namespace
}  // namespace freshet
