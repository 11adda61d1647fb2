#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "statements/context.h"
#include "statements/table_functions.h"
#include "storage/aws/credentials.h"

namespace freshet::statements {

// The arguments aws.s3.* of FILES(), iceberg_scan or table_changes.
class S3Arguments {
 public:
  // Takes them out of `call`. Throws kInvalid.
  S3Arguments(const Context& context, TableCall& call);

  bool empty() const { return properties_.empty(); }

  // Lets the statement reach the bucket of `location` until it ends. Does nothing for a local one.
  // Without arguments, it does as a catalog that has the location does, or else as the environment
  // says.
  void Reach(std::string_view location) const;

 private:
  const Context& context_;
  std::string function_;
  storage::aws::Properties properties_;
};

}  // namespace freshet::statements
