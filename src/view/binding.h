#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/catalogs.h"
#include "plan/binder.h"
#include "scan/sources.h"
#include "sql/ast.h"
#include "view/definition.h"
#include "view/pins.h"

namespace freshet::view {

// A source's schema has changed so that the view's query no longer works. Trying again will not
// help.
class BrokenView : public Error {
 public:
  explicit BrokenView(const std::string& reason) : Error(ErrorKind::kInvalid, reason) {}
};

struct BoundView {
  plan::BoundQuery query;
  std::vector<std::shared_ptr<const scan::IcebergSource>> sources;  // Each table once.
  std::vector<SourceBinding> bindings;  // As the definition should now have them.
  std::vector<sql::Name> table_names;   // As the query writes them.
  // What the query's meaning rests on, apart from its own text and bindings: a digest of each
  // logical view and of the column names of the tables behind them, by a phrase that names it.
  std::map<std::string, std::string> indirect;
  plan::Environment environment;  // What `query` was bound in.
  // The query with its calls of the clock kept (see plan/clock.h), which is `query.root` itself if
  // it has none. Null exactly if `unrepeatable` is not empty.
  plan::NodePtr with_clock;
  // A phrase for what keeps the result from following from the tables and a time, or empty.
  std::string unrepeatable;
};

// Binds `query`, which is the definition's, against the latest version of each source. A source
// that the definition has a binding for shows the columns that it had then.
BoundView BindView(catalog::Catalogs& catalogs, const Definition& definition,
                   const sql::Query& query, int64_t now);

// The same for the stored query. Throws BrokenView, unless the trouble may pass by itself.
BoundView RebindView(catalog::Catalogs& catalogs, const Definition& definition, int64_t now,
                     const PinnedTables& pins = {});

// The query with each table's name in full, so that it means the same anywhere. `names` are those
// that the binder reports for just this text.
std::string QualifyTables(const std::string& query, const std::vector<sql::Name>& names,
                          const std::string& catalog, const std::string& database);

}  // namespace freshet::view
