#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace freshet::catalog {

using Properties = std::map<std::string, std::string>;

inline constexpr const char* kUriProperty = "iceberg.catalog.uri";
inline constexpr const char* kWarehouseProperty = "iceberg.catalog.warehouse";

// What CREATE EXTERNAL CATALOG says. Its readers throw kInvalid.
struct CatalogDefinition {
  std::string name;
  std::string comment;
  Properties properties;

  // Refuses any property but `own`, the aws.s3.* ones, and those that every catalog takes. Call it
  // first, since a misspelling is a better thing to report than an absence.
  void CheckKeys(std::vector<std::string> own) const;

  std::string Require(const std::string& key, std::string_view example) const;
  std::string Optional(const std::string& key, const std::string& absent = "") const;
  // Whether the property is `other`, rather than `usual` or absent, in any case.
  bool Chooses(const std::string& key, const std::string& other, const std::string& usual) const;
  bool Flag(const std::string& key, bool absent) const;
};

// Checks the properties and remembers their secrets, but does not reach for the catalog. Throws
// kInvalid or kUnsupported.
std::shared_ptr<Catalog> MakeCatalog(const CatalogDefinition& definition);

}  // namespace freshet::catalog
