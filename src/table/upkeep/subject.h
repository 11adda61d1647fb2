#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <vector>

#include "table/upkeep/expiry.h"
#include "table/write/tables.h"

namespace freshet::table {

// What a compaction has to know beyond a table's Iceberg metadata.
struct Layout {
  std::vector<iceberg::Field> hidden;  // See Sink.
  // Whether a partition's files must be left alone. May be empty.
  std::function<bool(const Row& partition)> is_exempt;
};

// Something to keep up, with all in which a table and a materialized view differ.
class Subject {
 public:
  virtual ~Subject() = default;

  // The latest version. Throws kUnknownTable if it has been dropped.
  virtual catalog::TablePtr Load() = 0;

  virtual Retention RetentionOf(const catalog::Table& table) = 0;
  virtual Layout LayoutOf(const catalog::Table& table) = 0;
  // The files in its folder that it needs and no snapshot names.
  virtual std::unordered_set<std::string> OtherFiles(const catalog::Table& table) = 0;

  // What to sweep in its place, if its folder in the warehouse is another table's.
  virtual std::unique_ptr<Subject> Anchor() { return nullptr; }

  // Tables of its own, in its folder, whose files are compacted with it.
  virtual std::vector<std::unique_ptr<Subject>> Parts() { return {}; }

  // The locks under which its files may be rewritten, which are none where upkeep has no rival.
  // Nothing if that would fail an open transaction.
  virtual std::optional<std::vector<TableLock>> LockFiles(const std::stop_token& stop) = 0;

  virtual void Commit(const catalog::TablePtr& base, const Rewrite& rewrite,
                      work::Executor& executor) = 0;
  virtual void Alter(const Tables::Alteration& alter, const std::stop_token& stop) = 0;
};

// A native or external table.
std::unique_ptr<Subject> TableSubject(Tables& tables, const catalog::Table& table);

}  // namespace freshet::table
