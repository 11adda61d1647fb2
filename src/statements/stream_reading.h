#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "statements/context.h"

namespace freshet::catalog {
struct Table;
}

namespace freshet::view {
struct StreamQuery;
struct StreamSource;
}  // namespace freshet::view

namespace freshet::statements {

class SessionResolver;

// Null unless the name is a stream's. Within a transaction it gives the same changes each time, and
// none of the transaction's own.
std::shared_ptr<const plan::Source> FindStream(const Context& context, SessionResolver& resolver,
                                               const FullName& name);

// Gives the version to read of the table "catalog.database.table".
using SourceLoader = std::function<std::shared_ptr<const catalog::Table>(const std::string& name)>;

// Both throw kUnsupported for what no stream can follow. The second adds a digest of each logical
// view that it reads to `views`.
view::StreamQuery BindStreamTable(const Context& context, const std::string& name,
                                  const SourceLoader& load);
view::StreamQuery BindStreamView(const Context& context, const std::string& name,
                                 const SourceLoader& load,
                                 std::map<std::string, std::string>& views);

}  // namespace freshet::statements
