#include "table/write/upsert_sql.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/terms.h"
#include "table/write/generated.h"

namespace freshet::table {
namespace {

std::string FieldNameOf(const ColumnRules& column) { return scan::FieldName(column.field.id); }

// Bytes that sort as the terms do, and then as the staged rows take effect.
std::string Rank(std::vector<std::string> terms = {}) {
  terms.insert(terms.end(),
               {scan::FieldName(kSortKeyField), scan::FieldName(kSequenceField), "row_id"});
  return Format("create_sort_key({})", Join(terms, ", ", [](const std::string& term) {
                  return term + ", 'ASC NULLS FIRST'";
                }));
}

// `value`, unless the condition is false.
std::string Require(const std::string& condition, const std::string& value, ErrorKind kind,
                    const std::string& message) {
  return Format("CASE WHEN {} THEN {} WHEN freshet_fail({}, {}) = 0 THEN NULL END", condition,
                value, static_cast<int>(kind), plan::QuoteString(message));
}

std::string CheckedSum(const ColumnRules& column) {
  // LARGEINT is stored in 38 digits.
  const Type type = column.type == kLargeInt ? scan::ReadType(column.field) : column.type;
  const std::string sum = Format("sum({})", FieldNameOf(column));
  const std::string narrowed = Format("TRY_CAST({} AS {})", sum, plan::PrintType(type));
  return Require(Format("{} IS NULL OR {} IS NOT NULL", sum, narrowed), narrowed,
                 ErrorKind::kOverflow,
                 Format("The SUM in column '{}' does not fit its type {}", column.field.name,
                        TypeName(column.type)));
}

// Holds any partial sum, which may overflow the column's type though the whole sum does not.
Type PartialType(const ColumnRules& column, bool is_summed) {
  const Type type = scan::ReadType(column.field);
  if (!is_summed) return type;
  if (type.IsFloating()) return kDouble;
  return Type::Decimal(Type::kMaxPrecision, type.IsInteger() ? 0 : type.scale);
}

// In a partial aggregate, the rank of the row that gave the column its value.
std::string RankNameOf(const ColumnRules& column) { return FieldNameOf(column) + "_rank"; }

}  // namespace

UpsertSql::UpsertSql(const Rules& rules, const Upsert& upsert)
    : rules_(rules), upsert_(upsert), id_(rules.AutoIncrement()) {}

bool UpsertSql::IsKey(const ColumnRules& column) const {
  return rules_.IsKeyed() && std::ranges::contains(rules_.key, column.field.id);
}

bool UpsertSql::IsKept(const ColumnRules& column) const {
  return &column != id_ && column.generated.empty() &&
         std::ranges::contains(upsert_.kept_fields, column.field.id);
}

bool UpsertSql::IsSummed(const ColumnRules& column) const {
  return column.aggregation == Aggregation::kSum && !IsKept(column);
}

std::string UpsertSql::KeyList() const { return Join(rules_.key, ", ", scan::FieldName); }

std::vector<iceberg::Field> UpsertSql::NarrowFields() const {
  std::vector<iceberg::Field> fields;
  for (const ColumnRules& column : rules_.columns) {
    if (IsKey(column) || &column == id_ || column.field.id == upsert_.merge_condition)
      fields.push_back(column.field);
  }
  return fields;
}

std::vector<iceberg::Field> UpsertSql::KeptFields() const {
  std::vector<iceberg::Field> fields;
  for (const ColumnRules& column : rules_.columns) {
    if (IsKept(column)) fields.push_back(column.field);
  }
  return fields;
}

// Tells apart the staged rows that are each a new key, because the key has an id yet to be given.
// NULL for the others.
std::string UpsertSql::NewKeyTerm() const {
  if (!id_ || !IsKey(*id_)) return "NULL::BIGINT";
  return Format("CASE WHEN {} IS NULL THEN row_id END", FieldNameOf(*id_));
}

std::string UpsertSql::WithKeyHash(const std::string& rows, bool is_staged) const {
  const std::string hashed =
      rules_.IsKeyed() ? Format("{}, {}", KeyList(), is_staged ? NewKeyTerm() : "NULL::BIGINT")
                       : "row_id";
  return Format("SELECT * EXCLUDE (weight), freshet_fingerprint(0, {}).hi AS hi FROM ({})", hashed,
                rows);
}

// For each staged key: the `winner`, if the key is left with a row; whether it `was_deleted`; and
// the winner's `condition`, `id` and `rank`.
std::string UpsertSql::LastOfEachKey(const std::string& staged) const {
  const std::string is_delete = scan::FieldName(kIsDeleteField);
  const std::string key = Format("{}, new_key", KeyList());
  const std::string condition =
      upsert_.merge_condition ? scan::FieldName(*upsert_.merge_condition) : "NULL::BOOLEAN";
  // Where only the last row matters, it is enough to know whether that one is a delete.
  const std::string is_undone =
      upsert_.merge_condition || id_
          ? Format("bool_or({}) OVER (PARTITION BY {} ORDER BY rank DESC ROWS UNBOUNDED PRECEDING)",
                   is_delete, key)
          : is_delete;
  return Format(
      R"(SELECT {0}, bool_or({1}) AS was_deleted,
  arg_max_null(CASE WHEN NOT is_undone THEN row_id END, {2}) AS winner,
  max({3}) FILTER (NOT is_undone) AS condition, {4}
FROM (SELECT *, {5} AS is_undone FROM (SELECT *, {6} AS new_key, {7} AS rank FROM ({8})))
GROUP BY {0})",
      key, is_delete, upsert_.merge_condition ? Rank({"NOT is_undone", condition}) : "rank",
      condition,
      id_ ? Format("arg_max({}, rank) FILTER (NOT is_undone) AS id, min(rank) AS rank",
                   FieldNameOf(*id_))
          : "NULL::BIGINT AS id, NULL::BLOB AS rank",
      is_undone, NewKeyTerm(), Rank(), staged);
}

// With a condition or ids, what an earlier row means depends on the deletes after it.
std::string UpsertSql::DropOverwritten(const std::string& staged) const {
  if (!rules_.IsKeyed() || upsert_.merge_condition || id_) return staged;
  return Format(
      "SELECT * FROM ({}) QUALIFY row_number() OVER (PARTITION BY hi, {}, {} ORDER BY {} DESC) = 1",
      staged, KeyList(), scan::FieldName(kIsDeleteField), Rank());
}

std::string UpsertSql::Decide(const std::string& staged, const std::string& stored,
                              bool hold_stored) const {
  if (!rules_.IsKeyed()) {
    return Format(
        "SELECT row_id, NULL::BIGINT AS stored_id, NULL::BIGINT AS base_id, {0} AS id, "
        "CASE WHEN {0} IS NULL THEN {1} END AS rank FROM ({2})",
        FieldNameOf(*id_), Rank(), staged);
  }
  std::vector<std::string> matches;
  for (const ColumnRules& column : rules_.columns) {
    if (!IsKey(column)) continue;
    matches.push_back(Format("s.{0} {1} d.{0}", FieldNameOf(column),
                             column.field.required ? "=" : "IS NOT DISTINCT FROM"));
  }
  // The right side of a join is the one held in memory.
  const std::string join = hold_stored
                               ? Format("({}) d LEFT JOIN ({}) s", LastOfEachKey(staged), stored)
                               : Format("({}) s RIGHT JOIN ({}) d", stored, LastOfEachKey(staged));
  const std::string id =
      id_ ? Format("coalesce(d.id, CASE WHEN NOT d.was_deleted THEN s.{} END)", FieldNameOf(*id_))
          : "d.id";
  const std::string replaced = upsert_.inherits_ids ? "NULL::BIGINT" : "s.row_id";
  const std::string wins = upsert_.merge_condition && !upsert_.inherits_ids
                               ? Format("d.was_deleted OR s.{0} IS NULL OR d.condition >= s.{0}",
                                        scan::FieldName(*upsert_.merge_condition))
                               : "true";
  return Format(
      R"(SELECT d.winner AS row_id, {4} AS stored_id,
  CASE WHEN NOT d.was_deleted THEN {4} END AS base_id, {0} AS id,
  CASE WHEN d.winner IS NOT NULL AND {0} IS NULL THEN d.rank END AS rank
FROM {1} ON {2} WHERE {3})",
      id, join, Join(matches, " AND "), wins, replaced);
}

std::string UpsertSql::Number(const std::string& decisions, int64_t first_id) {
  const std::string numbered = Format(
      "SELECT *, '{}'::BIGINT + (row_number() OVER (ORDER BY rank) - 1) AS number FROM ({}) "
      "WHERE rank IS NOT NULL",
      first_id, decisions);
  return Format("{} UNION ALL {}", Unnumbered(decisions), Numbered(numbered));
}

std::string UpsertSql::Unnumbered(const std::string& decisions) {
  return Format("SELECT * FROM ({}) WHERE rank IS NULL", decisions);
}

std::string UpsertSql::Numbered(const std::string& decisions) {
  return Format("SELECT * EXCLUDE (number) REPLACE (number AS id, NULL::BLOB AS rank) FROM ({})",
                decisions);
}

std::string UpsertSql::Replace(const std::string& staged, const std::string& decisions,
                               const std::string& kept) const {
  const std::string columns = Join(rules_.columns, ", ", [&](const ColumnRules& column) {
    const std::string name = FieldNameOf(column);
    if (&column == id_) return "d.id AS " + name;
    if (!IsKept(column)) return "s." + name;
    std::string fresh = "s." + name;
    if (column.field.required) {
      fresh = Require(fresh + " IS NOT NULL", fresh, ErrorKind::kInvalid,
                      Format("A new key needs a value for column '{}', which is NOT NULL and has "
                             "no default",
                             column.field.name));
    }
    return Format("CASE WHEN d.base_id IS NULL THEN {0} ELSE k.{1} END AS {1}", fresh, name);
  });
  return WithGenerated(Format(
      "SELECT {} FROM ({}) s JOIN ({}) d ON s.row_id = d.row_id{}", columns, staged, decisions,
      kept.empty() ? "" : Format(" LEFT JOIN ({}) k ON k.base_id = d.base_id", kept)));
}

std::string UpsertSql::Combine(const ColumnRules& column, const std::string& rank) const {
  const std::string name = FieldNameOf(column);
  if (IsKept(column)) return Format("arg_min_null({}, {})", name, rank);
  switch (column.aggregation) {
    case Aggregation::kSum:
      return CheckedSum(column);
    case Aggregation::kMin:
      return Format("min({})", name);
    case Aggregation::kMax:
      return Format("max({})", name);
    case Aggregation::kBitmapUnion:
    case Aggregation::kHllUnion:
    case Aggregation::kPercentileUnion:
      return Format("freshet_{}_union({})", ToLower(TypeName(column.type)), name);
    case Aggregation::kReplaceIfNotNull:
      return Format("arg_max({}, {})", name, rank);
    default:
      return Format("arg_max_null({}, {})", name, rank);
  }
}

// Empty if the order of the rows does not matter to Combine.
std::string UpsertSql::CombineRanks(const ColumnRules& column) const {
  if (IsKey(column)) return "";
  if (IsKept(column)) return "min(rank)";
  switch (column.aggregation) {
    case Aggregation::kSum:
    case Aggregation::kMin:
    case Aggregation::kMax:
    case Aggregation::kBitmapUnion:
    case Aggregation::kHllUnion:
    case Aggregation::kPercentileUnion:
      return "";
    case Aggregation::kReplaceIfNotNull:
      return Format("max(rank) FILTER ({} IS NOT NULL)", FieldNameOf(column));
    default:
      return "max(rank)";
  }
}

std::string UpsertSql::Aggregate(const std::string& staged, const std::string& stored) const {
  const std::string combined = Join(rules_.columns, ", ", [&](const ColumnRules& column) {
    return IsKey(column) ? FieldNameOf(column)
                         : Format("{} AS {}", Combine(column, "rank"), FieldNameOf(column));
  });
  return WithGenerated(
      Format("SELECT {0} FROM (SELECT {1}, {2} AS rank FROM ({3}) "
             "UNION ALL SELECT {1}, ''::BLOB FROM ({4})) GROUP BY {5}",
             combined, Join(rules_.columns, ", ", FieldNameOf), Rank(), staged, stored, KeyList()));
}

std::vector<work::Term> UpsertSql::PartialColumns() const {
  std::vector<work::Term> columns = {{"hi", kBigInt}};
  for (const ColumnRules& column : rules_.columns) {
    columns.push_back({FieldNameOf(column), PartialType(column, IsSummed(column))});
    if (!CombineRanks(column).empty()) columns.push_back({RankNameOf(column), kVarbinary});
  }
  return columns;
}

std::string UpsertSql::AggregatePartly(const std::string& staged) const {
  std::string items = "hi";
  for (const ColumnRules& column : rules_.columns) {
    const std::string name = FieldNameOf(column), ranks = CombineRanks(column);
    if (!ranks.empty()) items += Format(", {} AS {}", ranks, RankNameOf(column));
    if (IsKey(column)) {
      items += ", " + name;
    } else if (IsSummed(column)) {
      items += Format(", CAST(sum({0}) AS {1}) AS {0}", name,
                      plan::PrintType(PartialType(column, /*is_summed=*/true)));
    } else {
      items += Format(", {} AS {}", Combine(column, "rank"), name);
    }
  }
  return Format("SELECT {} FROM (SELECT *, {} AS rank FROM ({})) GROUP BY hi, {}", items, Rank(),
                staged, KeyList());
}

std::string UpsertSql::AggregatePartials(const std::string& partials,
                                         const std::string& stored) const {
  const std::string typed = Join(PartialColumns(), ", ", [](const work::Term& column) {
    return Format("CAST({0} AS {1}) AS {0}", column.sql, plan::PrintType(column.type));
  });
  std::string first = Join(rules_.columns, ", ", FieldNameOf);
  for (const ColumnRules& column : rules_.columns) {
    if (!CombineRanks(column).empty()) first += ", ''::BLOB AS " + RankNameOf(column);
  }
  const std::string combined = Join(rules_.columns, ", ", [&](const ColumnRules& column) {
    const std::string name = FieldNameOf(column);
    return IsKey(column) ? name : Format("{} AS {}", Combine(column, RankNameOf(column)), name);
  });
  return WithGenerated(Format(
      "SELECT {} FROM (SELECT {} FROM ({}) UNION ALL BY NAME SELECT {} FROM ({})) GROUP BY {}",
      combined, typed, partials, first, stored, KeyList()));
}

// Staging computed them from the given values alone.
std::string UpsertSql::WithGenerated(const std::string& rows) const {
  const std::map<int, std::string> terms = GeneratedTerms(rules_);
  if (terms.empty()) return rows;
  const std::string columns = Join(terms, ", ", [](const auto& term) {
    return Format("{} AS {}", term.second, scan::FieldName(term.first));
  });
  return Format("SELECT * REPLACE ({}) FROM ({})", columns, rows);
}

}  // namespace freshet::table
