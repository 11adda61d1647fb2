#include "catalog/postgres/address.h"

#include <libpq-fe.h>

#include <memory>

#include "base/error.h"
#include "base/secrets.h"

namespace freshet::catalog {

std::string PostgresAddress::Name() const {
  const auto part = [&](const char* before, const char* keyword, const char* after) {
    const auto found = keywords.find(keyword);
    return found == keywords.end() ? "" : before + found->second + after;
  };
  return "the PostgreSQL database" + part(" '", "dbname", "'") + part(" at ", "host", "") +
         part(":", "port", "");
}

PostgresAddress ParsePostgresUri(const std::string& uri) {
  const bool has_scheme = uri.starts_with("postgresql://") || uri.starts_with("postgres://");
  // libpq's own message would quote the password.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      has_scheme && !uri.contains('\0') ? PQconninfoParse(uri.c_str(), nullptr) : nullptr,
      PQconninfoFree);
  PostgresAddress address;
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    if (option->val) address.keywords[option->keyword] = option->val;
  }
  // A bare @ or / in a password would move a part of it into what messages show.
  const bool is_misread = address.Name().contains('@');
  if (!options || is_misread) {
    Fail(ErrorKind::kInvalid,
         "A PostgreSQL URI must be as in postgresql://user:password@host:5432/database?name=value, "
         "with only options that libpq knows, and with signs such as @, / and % percent-encoded");
  }
  for (const auto& [keyword, value] : address.keywords) {
    if (keyword.ends_with("password")) RememberSecret(value);
  }
  return address;
}

}  // namespace freshet::catalog
