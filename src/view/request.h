#pragma once

#include <stop_token>
#include <string>

#include "catalog/transaction.h"
#include "sql/statement.h"
#include "view/pins.h"

namespace freshet::view {

struct RefreshRequest {
  sql::PartitionChoice partitions;
  bool force = false;
  bool cascades = false;  // For whoever runs the refresh: the upstream views come first.
  PinnedTables pins;

  // Only for the report.
  std::string note;  // Leads the reason.
  bool is_manual = false;
  bool is_sync = false;
  int priority = 0;
};

// A refresh's link to the run that it belongs to. Must be thread-safe.
class RefreshObserver {
 public:
  virtual ~RefreshObserver() = default;

  virtual std::stop_token stop() const = 0;
  virtual void OnProgress(int percent) = 0;
  virtual void OnReport(const std::string& json) = 0;  // See report.h.
  virtual void OnWait(const std::string& reason) = 0;  // "" once the wait is over.
  virtual void OnNothingToDo() = 0;

  // The chance to add the run's record to the transaction that commits its rows.
  virtual void BeforeCommit(catalog::Transaction& transaction, bool is_last) = 0;
};

}  // namespace freshet::view
