#include "table/merge_sql.h"

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"

namespace freshet::table {
namespace {

bool IsExactSum(const Counter& counter) { return counter.change_type == kVarbinary; }

std::string SumOf(const Counter& counter, const std::string& column) {
  if (IsExactSum(counter)) return Format("freshet_exact_merge({})", column);
  return counter.change_type == kBigInt ? Format("freshet_sum({}, 1)", column)
                                        : Format("sum({})", column);
}

std::string FailMissingRow() {
  return Format(
      "freshet_fail({}, 'The change removes rows that the view does not hold, so a source file "
      "must "
      "have been altered in place. REFRESH ... FORCE rebuilds the view.')",
      static_cast<int>(ErrorKind::kCorrupt));
}

// The net change of each key. Keys whose changes cancel, as after a compaction, drop out.
std::string SelectNet(const MergeSpec& spec, const std::string& summaries) {
  std::vector<std::string> sums, changed;
  for (const Counter& counter : spec.counters) {
    const std::string name = CounterName(sums.size());
    sums.push_back(Format("{} AS {}", SumOf(counter, name), name));
    changed.push_back(IsExactSum(counter) ? Format("octet_length({}) > 0", name) : name + " <> 0");
  }
  return Format(
      "SELECT * FROM (SELECT hi, lo, min(row_id) AS row_id, {} FROM ({}) GROUP BY hi, lo) WHERE {}",
      Join(sums, ", "), summaries,
      spec.shape == MergeShape::kSingleRow ? "true" : Join(changed, " OR "));
}

// The right side of each join below is the one held in memory.
std::string MergeGroups(const MergeSpec& spec, const std::string& net, const std::string& stored,
                        bool hold_stored) {
  std::vector<std::string> totals;
  for (const Counter& counter : spec.counters) {
    const std::string name = CounterName(totals.size());
    totals.push_back(IsExactSum(counter)
                         ? Format("freshet_exact_add(s.{0}, d.{0}) AS {0}", name)
                         : Format("CAST(coalesce(s.{0}, 0) + coalesce(d.{0}, 0) AS {1}) AS {0}",
                                  name, plan::PrintType(iceberg::SqlType(counter.stored).value())));
  }
  return Format(
      "SELECT * REPLACE (CASE WHEN n0 < 0 THEN {} WHEN n0 >= {} THEN row_id END AS row_id) "
      "FROM (SELECT d.hi, d.lo, d.row_id, s.stored_id, {} "
      "FROM {} ON s.hi = d.hi AND s.lo = d.lo)",
      FailMissingRow(), spec.shape == MergeShape::kSingleRow ? 0 : 1, Join(totals, ", "),
      hold_stored ? Format("({}) d LEFT JOIN ({}) s", net, stored)
                  : Format("({}) s RIGHT JOIN ({}) d", stored, net));
}

std::string MergeCopies(const std::string& net, const std::string& stored) {
  return Format(
      R"(WITH net AS MATERIALIZED ({})
SELECT hi, lo, row_id, NULL::BIGINT AS stored_id, n0::BIGINT AS n0 FROM net WHERE n0 > 0
UNION ALL
SELECT hi, lo, NULL, CASE WHEN copies < -n0 THEN {} ELSE stored_id END, 0 FROM (
  SELECT d.hi, d.lo, d.n0, s.stored_id, count(s.stored_id) OVER key AS copies, row_number() OVER key AS copy
  FROM ({}) s RIGHT JOIN (SELECT * FROM net WHERE n0 < 0) d ON s.hi = d.hi AND s.lo = d.lo
  WINDOW key AS (PARTITION BY d.hi, d.lo))
WHERE copy <= -n0)",
      net, FailMissingRow(), stored);
}

}  // namespace

std::string SelectStoredState(const MergeSpec& spec, const std::string& rows) {
  std::string counters;
  for (size_t i = 0; spec.shape != MergeShape::kCopies && i < spec.counters.size(); ++i) {
    counters += Format(", {} AS {}", scan::FieldName(spec.counters[i].stored.id), CounterName(i));
  }
  return Format("SELECT {} AS hi, {} AS lo, row_id AS stored_id{} FROM ({})",
                scan::FieldName(spec.fingerprint_hi.id), scan::FieldName(spec.fingerprint_lo.id),
                counters, rows);
}

std::string SelectMerged(const MergeSpec& spec, const std::string& summaries,
                         const std::string& stored, bool hold_stored) {
  const std::string net = SelectNet(spec, summaries);
  return spec.shape == MergeShape::kCopies ? MergeCopies(net, stored)
                                           : MergeGroups(spec, net, stored, hold_stored);
}

}  // namespace freshet::table
