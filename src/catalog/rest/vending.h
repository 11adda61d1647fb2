#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "catalog/rest/answers.h"
#include "iceberg/metadata.h"
#include "storage/s3/access.h"

namespace freshet::catalog::rest {

// Opens the folders of a catalog's tables on S3: with the credentials that the catalog vends for
// each, else with the user's, and at the user's endpoint, else at the catalog's. Thread-safe.
class Vending {
 public:
  // Asks the catalog for a table's credentials again. It may be called after this is destroyed.
  using Renewal = std::function<TableAnswer()>;

  Vending(const CatalogDefinition& definition, bool takes_vended_credentials);

  // `settings` are the catalog's, which the answer's override. `name` tells renewals apart.
  void Open(const std::string& name, const iceberg::TableMetadata& table, const TableAnswer& answer,
            const Properties& settings, const Renewal& renewal);

 private:
  struct Vended {
    std::string table;  // Its name and uuid.
    std::chrono::steady_clock::time_point since;
    std::shared_ptr<storage::aws::CredentialSource> source;
  };

  // With the credentials that are not the table's own.
  storage::s3::Access AccessBy(Properties config, const Properties& settings) const;

  const Properties properties_;
  const storage::s3::Access own_;
  const bool takes_vended_credentials_;
  storage::s3::Grants grants_;
  std::mutex mutex_;
  std::map<std::string, Vended> vended_;  // By folder.
};

}  // namespace freshet::catalog::rest
