#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "catalog/builtin_catalog.h"
#include "plan/source.h"
#include "statements/context.h"

namespace freshet::statements {

// Resolves one statement's names to the tables of all catalogs and of information_schema.
class SessionResolver final : public plan::Resolver {
 public:
  explicit SessionResolver(const Context& context) : context_(context) {}

  std::shared_ptr<const plan::Source> Resolve(const std::vector<std::string>& name) override;

  // Names are resolved one by one, so a commit can fall between two. This reads all native tables
  // seen so far again, at one instant. If that changed any, it gives true: bind again.
  bool AlignNativeTables();

 private:
  std::shared_ptr<const plan::Source> Load(const FullName& name);

  const Context& context_;
  // By catalog, database and name.
  std::map<std::tuple<std::string, std::string, std::string>, std::shared_ptr<const plan::Source>>
      sources_;
  std::vector<catalog::TablePtr> native_tables_;
};

}  // namespace freshet::statements
