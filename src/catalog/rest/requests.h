#pragma once

#include <string>

#include "catalog/rest/answers.h"
#include "iceberg/metadata.h"

// The bodies of requests to a REST catalog, as JSON.
namespace freshet::catalog::rest {

std::string NamespaceRequest(const Namespace& name);
std::string RenameRequest(const Namespace& from, const std::string& name, const Namespace& to,
                          const std::string& new_name);

// Without a location, the catalog chooses one.
std::string CreateRequest(const std::string& name, const iceberg::TableMetadata& wanted,
                          bool is_staged);

// The updates that turn `base` into `next`, and the requirements under which they may be applied.
// EffectOn mirrors those. Throws kUnsupported for a difference that no update can express.
std::string CommitRequest(const iceberg::TableMetadata& base, const iceberg::TableMetadata& next);

// The commit that ends a staged creation: all of `table`, if there is no table of its name.
std::string FirstCommitRequest(const iceberg::TableMetadata& table);

}  // namespace freshet::catalog::rest
