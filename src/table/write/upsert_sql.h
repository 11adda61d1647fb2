#pragma once

#include <string>
#include <vector>

#include "table/definition/rules.h"
#include "table/write/change.h"
#include "work/unit.h"

namespace freshet::table {

// The SQL that merges an Upsert. Its inputs are SELECTs as scan::Reader::Read gives them.
//
// A decision is a row for one key that the upsert changes:
//
//   row_id      the staged row to store, or NULL if the key is deleted
//   stored_id   the stored row that goes, or NULL if there is none
//   base_id     the same, but NULL also if a delete came between, so that the key starts afresh
//   id          the row's AUTO_INCREMENT id, or NULL if it needs a new one
//   rank        the staged row's place in the input, as bytes that sort; only if it needs an id
class UpsertSql {
 public:
  UpsertSql(const Rules& rules, const Upsert& upsert);

  // The few fields that deciding needs of stored rows. Of staged ones it needs StagedFields() too.
  std::vector<iceberg::Field> NarrowFields() const;
  std::vector<iceberg::Field> KeptFields() const;

  // Adds `hi`, for slicing by key.
  std::string WithKeyHash(const std::string& rows, bool is_staged) const;

  // Leaves out some staged rows that cannot change a decision, so that a key which comes very often
  // takes its slice no longer than any other.
  std::string DropOverwritten(const std::string& staged) const;

  // `hold_stored` says that there are fewer stored rows than staged ones.
  std::string Decide(const std::string& staged, const std::string& stored, bool hold_stored) const;

  // The decisions, with ids from `first_id` for the rows that need one, in input order.
  static std::string Number(const std::string& decisions, int64_t first_id);
  // Its two halves: the decisions that need no id, and the others, given their id as `number`.
  static std::string Unnumbered(const std::string& decisions);
  static std::string Numbered(const std::string& decisions);

  // The rows to store. `kept` has the kept fields of the stored rows that the decisions name as
  // `base_id`, under that name, and is empty unless the upsert is partial.
  std::string Replace(const std::string& staged, const std::string& decisions,
                      const std::string& kept) const;

  // The same for an AGGREGATE table. `stored` has just the rows that share a key with `staged`.
  std::string Aggregate(const std::string& staged, const std::string& stored) const;

  // The same in two steps. The first gives `hi` and one row for each key of some staged rows.
  std::vector<work::Term> PartialColumns() const;
  std::string AggregatePartly(const std::string& staged) const;
  std::string AggregatePartials(const std::string& partials, const std::string& stored) const;

 private:
  bool IsKept(const ColumnRules& column) const;
  bool IsKey(const ColumnRules& column) const;
  bool IsSummed(const ColumnRules& column) const;
  std::string KeyList() const;
  std::string NewKeyTerm() const;
  std::string LastOfEachKey(const std::string& staged) const;
  std::string Combine(const ColumnRules& column, const std::string& rank) const;
  std::string CombineRanks(const ColumnRules& column) const;
  std::string WithGenerated(const std::string& rows) const;

  const Rules& rules_;
  const Upsert& upsert_;
  const ColumnRules* const id_;
};

}  // namespace freshet::table
