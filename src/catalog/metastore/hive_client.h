#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/definition.h"
#include "catalog/metastore/thrift.h"

namespace freshet::catalog::metastore {

// Calls to a Hive Metastore, at whichever of its addresses answers. They retry and throw as
// Metastore's do, and throw kUnsupported if this release of it lacks the method. Thread-safe.
class HiveClient {
 public:
  // A method, with the field ids of the exceptions that it declares. The others are MetaException.
  struct Method {
    const char* name;
    std::vector<int> does_not_apply;  // NoSuchObject, AlreadyExists, NoSuchLock.
    std::vector<int> is_invalid;      // InvalidObject, InvalidOperation.
  };

  // Reaches for nothing. Throws kInvalid.
  explicit HiveClient(const CatalogDefinition& definition);
  static std::vector<std::string> Keys();

  // Both give what the method returns, or nothing if it does not apply. Ask is for a call that does
  // no harm if it arrives twice.
  std::optional<thrift::Value> Ask(const Method& method, const thrift::Value& arguments);
  std::optional<thrift::Value> Change(const Method& method, const thrift::Value& arguments);

 private:
  std::optional<thrift::Value> Call(const Method& method, const thrift::Value& arguments,
                                    bool is_change);
  // Tries each address in turn. Throws kUnavailable.
  std::unique_ptr<thrift::Connection> Borrow();
  void GiveBack(std::unique_ptr<thrift::Connection> connection);
  void TurnToNextAddress();

  const std::string title_;  // For messages.
  const std::vector<thrift::Address> addresses_;
  const int timeout_millis_;
  std::mutex mutex_;
  size_t preferred_ = 0;  // Among `addresses_`.
  std::vector<std::unique_ptr<thrift::Connection>> idle_;
};

// A property that is a whole number above 0. Throws kInvalid.
int PositiveProperty(const CatalogDefinition& definition, const std::string& key, int absent);

}  // namespace freshet::catalog::metastore
