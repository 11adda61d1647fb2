#pragma once

#include <memory>
#include <vector>

#include "catalog/catalogs.h"
#include "plan/binder.h"
#include "scan/sources.h"
#include "view/definition.h"

namespace freshet::view {

struct BoundView {
  plan::BoundQuery query;
  std::vector<std::shared_ptr<const scan::IcebergSource>> sources;  // Each table once.
};

// Binds `query`, which is the definition's, against the latest version of each source. A source
// that the definition has a binding for shows the columns that it had then.
BoundView BindView(catalog::Catalogs& catalogs, const Definition& definition,
                   const sql::Query& query, int64_t now);

SourceBinding BindingOf(const scan::IcebergSource& source);

}  // namespace freshet::view
