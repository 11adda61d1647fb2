#pragma once

#include <memory>
#include <string>

#include "catalog/home.h"

namespace freshet::storage::s3 {
class Grants;
}

namespace freshet::catalog {

class Store;

// The folder of Freshet's own tables, and the access to it. Home::warehouse is an absolute path or
// "s3://bucket/prefix". The latter may be followed by aws.s3.* properties, as in "?region=x&...".
class Warehouse {
 public:
  // Reaches for nothing. Throws kInvalid.
  explicit Warehouse(const Home& home);
  ~Warehouse();

  // "file:///..." or "s3://...", with no slash at its end.
  const std::string& location() const { return location_; }

  // Two stores would remove each other's files as garbage, so a warehouse outside the data
  // directory is marked with its store's id. Throws kInvalid if it bears another's.
  void Claim(Store& store) const;

 private:
  std::string location_;
  const bool is_in_data_dir_;
  std::unique_ptr<storage::s3::Grants> grants_;
};

}  // namespace freshet::catalog
