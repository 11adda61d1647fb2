#pragma once

#include <memory>
#include <string>

#include "plan/source.h"

namespace freshet::plan {
struct Dictionary;
}  // namespace freshet::plan

namespace freshet::table {

class Tables;
class Transaction;

// For plan::BindContext. Throws kInvalid unless the source is a PRIMARY KEY table.
plan::Dictionary DescribeDictionary(const std::shared_ptr<const plan::Source>& source);

// How a write reaches the dictionaries that its rows, or its table's generated columns, name.
struct Dictionaries {
  // The latest version, or the transaction's.
  std::shared_ptr<const plan::Source> Load(const std::string& database,
                                           const std::string& name) const;

  Tables* tables = nullptr;            // If null, none can be named.
  Transaction* transaction = nullptr;  // The session's, if one is open.
  // False under a table's commit lock, where waiting for a dictionary's could be a deadlock.
  bool may_add_keys = true;
};

}  // namespace freshet::table
