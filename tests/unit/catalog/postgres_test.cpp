#include <gtest/gtest.h>

#include "catalog/jdbc_address.h"
#include "catalog/postgres/text.h"

namespace freshet::catalog {
namespace {

using namespace std::string_literals;
using Keywords = std::map<std::string, std::string>;

TEST(PostgresText, OnlyBytesThatTextCannotHoldAreEscaped) {
  const std::pair<std::string, std::string> cases[] = {
      {"plain \\ é € \xF0\x9F\x8C\x8A", "plain \\ é € \xF0\x9F\x8C\x8A"},
      {"a\0"s, "a\00100"},
      {"\00141", "\0010141"},
      {"\xFF", "\001ff"},
      {"\xE2\x82", "\001e2\00182"},                       // Cut short.
      {"\xE0\x80\x80", "\001e0\00180\00180"},             // Too long for its code.
      {"\xED\xA0\x80", "\001ed\001a0\00180"},             // A surrogate.
      {"\xF4\x90\x80\x80", "\001f4\00190\00180\00180"}};  // Past the last code.
  for (const auto& [bytes, text] : cases) {
    EXPECT_EQ(ToPostgresText(bytes), text);
    EXPECT_EQ(FromPostgresText(text), bytes);
  }
}

TEST(JdbcAddress, TheJavaDriversOptionsBecomeLibpqs) {
  EXPECT_EQ(ParseJdbcUri("jdbc:postgresql://a:1,b:2/lake?ssl&password=p%26+q&currentSchema=ice",
                         "ann", "overridden")
                .postgres.keywords,
            (Keywords{{"host", "a,b"},
                      {"port", "1,2"},
                      {"dbname", "lake"},
                      {"user", "ann"},
                      {"password", "p& q"},
                      {"sslmode", "verify-full"},
                      {"options", " -csearch_path=ice"},
                      {"target_session_attrs", "primary"}}));
  EXPECT_EQ(ParseJdbcUri("jdbc:postgresql:lake", "", "").postgres.keywords,
            (Keywords{{"host", "localhost"}, {"dbname", "lake"}}));
}

}  // namespace
}  // namespace freshet::catalog
