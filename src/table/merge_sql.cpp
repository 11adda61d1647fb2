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

std::string FailMissingSourceRow() {
  return Format(
      "freshet_fail({}, 'The view counts rows that its sources do not hold, so a source file must "
      "have been altered in place. REFRESH ... FORCE rebuilds the view.')",
      static_cast<int>(ErrorKind::kCorrupt));
}

std::string UnionOf(const Union& state, const std::string& column) {
  return Format("freshet_{}_union({})", ToLower(TypeName(state.type)), column);
}

// Aggregates over a key's summaries: whether a union `loses` a value, and whether one `shifts`
// though the counters might not.
std::string CompareUnions(const MergeSpec& spec) {
  std::string loses = "false", shifts = "false";
  for (size_t i = 0; spec.retracts && i < spec.unions.size(); ++i) {
    const Union& state = spec.unions[i];
    const std::string in = UnionName(i) + "_in", out = UnionName(i) + "_out";
    if (state.CountsCopies()) {
      loses += Format(" OR count({}) > 0", out);
      shifts += Format(" OR count({}) + count({}) > 0", in, out);
      continue;
    }
    loses += Format(" OR freshet_{0}_merge({1}, {2}) IS DISTINCT FROM {1}",
                    ToLower(TypeName(state.type)), UnionOf(state, in), UnionOf(state, out));
    shifts += Format(" OR {} IS DISTINCT FROM {}", UnionOf(state, in), UnionOf(state, out));
  }
  return Format("({}) AS loses, ({}) AS shifts", loses, shifts);
}

// Whether a key's row stays as it is exactly if the changes to its counters cancel.
bool CountersDecide(const MergeSpec& spec) {
  return spec.shape != MergeShape::kSingleRow && !CanGoStale(spec);
}

// Over the net change of a key.
std::string CountersChange(const MergeSpec& spec, const std::string& qualifier) {
  std::vector<std::string> changed;
  changed.reserve(spec.counters.size());
  for (const Counter& counter : spec.counters) {
    const std::string name = qualifier + CounterName(changed.size());
    changed.push_back(IsExactSum(counter) ? Format("octet_length({}) > 0", name) : name + " <> 0");
  }
  return Join(changed, " OR ");
}

std::string GroupSummaries(const MergeSpec& spec, const std::string& summaries) {
  std::string sums;
  for (size_t i = 0; i < spec.counters.size(); ++i) {
    sums += Format(", {} AS {}", SumOf(spec.counters[i], CounterName(i)), CounterName(i));
  }
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    sums += Format(
        ", {0}({1}_in) AS {1}_in, {0}({1}_out) AS {1}_out, "
        "freshet_sum({1}_arrivals, 1) AS {1}_arrivals",
        spec.extremes[i].is_greatest ? "max" : "min", ExtremeName(i));
  }
  if (spec.recomputed_values > 0) sums += ", bool_or(touched) AS touched";
  if (!spec.unions.empty())
    sums += ", coalesce(freshet_sum(arrivals, 1), 0) AS arrivals, " + CompareUnions(spec);
  return Format("SELECT hi, lo, min(row_id) AS row_id{} FROM ({}) GROUP BY hi, lo", sums,
                summaries);
}

// The new counters, and what SettleKeys needs, from the stored state `s` and the net change `d`.
std::string Totals(const MergeSpec& spec) {
  std::vector<std::string> totals;
  totals.reserve(spec.counters.size());
  for (const Counter& counter : spec.counters) {
    const std::string name = CounterName(totals.size());
    totals.push_back(IsExactSum(counter)
                         ? Format("freshet_exact_add(s.{0}, d.{0}) AS {0}", name)
                         : Format("CAST(coalesce(s.{0}, 0) + coalesce(d.{0}, 0) AS {1}) AS {0}",
                                  name, plan::PrintType(iceberg::SqlType(counter.stored).value())));
  }
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    totals.push_back(
        Format("s.{0} AS {0}_old, d.{0}_in, d.{0}_out, d.{0}_arrivals", ExtremeName(i)));
  }
  if (spec.recomputed_values > 0) totals.emplace_back("d.touched");
  if (!spec.unions.empty()) totals.emplace_back("d.arrivals, d.loses, d.shifts");
  if (!CountersDecide(spec)) totals.push_back(Format("({}) AS moves", CountersChange(spec, "d.")));
  return Join(totals, ", ");
}

// The right side of each join below is the one held in memory.
std::string MergeCounters(const MergeSpec& spec, const std::string& net, const std::string& stored,
                          bool hold_stored) {
  return Format(
      "SELECT * REPLACE (CASE WHEN n0 < 0 THEN {} WHEN n0 >= {} THEN row_id END AS row_id) "
      "FROM (SELECT d.hi, d.lo, d.row_id, s.stored_id, {} "
      "FROM {} ON s.hi = d.hi AND s.lo = d.lo)",
      FailMissingRow(), spec.shape == MergeShape::kSingleRow ? 0 : 1, Totals(spec),
      hold_stored ? Format("({}) d LEFT JOIN ({}) s", net, stored)
                  : Format("({}) s RIGHT JOIN ({}) d", stored, net));
}

// Passes over NULL, and orders nested values as min and max do.
std::string Better(const Extreme& extreme, const std::string& a, const std::string& b) {
  return Format("{}({}, {})", extreme.is_greatest ? "greatest" : "least", a, b);
}

std::string GoesStale(const Extreme& extreme, const std::string& name) {
  const auto reaches = [&](const std::string& value) {
    return Format("({} IS NOT DISTINCT FROM {})", Better(extreme, value, name + "_old"), value);
  };
  return Format("({} > {}_arrivals AND {} AND NOT {})", CounterName(extreme.count), name,
                reaches(name + "_out"), reaches(name + "_in"));
}

// Merges the extremes, marks the stale keys, and drops the keys whose rows stay as they are.
std::string SettleKeys(const MergeSpec& spec, const std::string& totals) {
  std::string state = "hi, lo, row_id, stored_id";
  for (size_t i = 0; i < spec.counters.size(); ++i) state += ", " + CounterName(i);
  std::string extremes, differs;
  std::string stale = spec.recomputed_values > 0 ? "touched OR stored_id IS NULL" : "false";
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    const Extreme& extreme = spec.extremes[i];
    const std::string name = ExtremeName(i);
    state += ", " + name;
    extremes +=
        Format(", CASE WHEN {0} = {1}_arrivals THEN {1}_in ELSE {2} END AS {1}",
               CounterName(extreme.count), name, Better(extreme, name + "_old", name + "_in"));
    differs += Format(" OR {0} IS DISTINCT FROM {0}_old", name);
    stale += " OR " + GoesStale(extreme, name);
  }
  if (!spec.unions.empty()) {
    state += ", CASE WHEN stale_id IS NULL AND n0 > arrivals THEN stored_id END AS kept_id";
    differs += " OR shifts";
    stale += " OR (loses AND n0 > arrivals)";
  }
  return Format(
      "SELECT {}, stale_id FROM (SELECT *{}, CASE WHEN {} THEN row_id END AS stale_id FROM ({})) "
      "WHERE moves OR stored_id IS NULL OR stale_id IS NOT NULL{}",
      state, extremes, stale, totals, differs);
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

bool CanGoStale(const MergeSpec& spec) {
  return !spec.extremes.empty() || !spec.unions.empty() || spec.recomputed_values > 0;
}

std::string FailMissingRow() {
  return Format(
      "freshet_fail({}, 'The change removes rows that the view does not hold, so a source file "
      "must have been altered in place. REFRESH ... FORCE rebuilds the view.')",
      static_cast<int>(ErrorKind::kCorrupt));
}

std::string SelectStoredState(const MergeSpec& spec, const std::string& rows) {
  std::string state;
  for (size_t i = 0; spec.shape != MergeShape::kCopies && i < spec.counters.size(); ++i) {
    state += Format(", {} AS {}", scan::FieldName(spec.counters[i].stored.id), CounterName(i));
  }
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    state += Format(", {} AS {}", scan::FieldName(spec.extremes[i].stored.id), ExtremeName(i));
  }
  return Format("SELECT {} AS hi, {} AS lo, row_id AS stored_id{} FROM ({})",
                scan::FieldName(spec.fingerprint_hi.id), scan::FieldName(spec.fingerprint_lo.id),
                state, rows);
}

std::string SelectNet(const MergeSpec& spec, const std::string& summaries, bool one_batch) {
  return Format("SELECT * FROM ({}) WHERE {}",
                one_batch ? summaries : GroupSummaries(spec, summaries),
                CountersDecide(spec) ? CountersChange(spec, "") : "true");
}

std::string SelectMerged(const MergeSpec& spec, const std::string& net, const std::string& stored,
                         bool hold_stored) {
  if (spec.shape == MergeShape::kCopies) return MergeCopies(net, stored);
  const std::string totals = MergeCounters(spec, net, stored, hold_stored);
  return CountersDecide(spec) ? totals : SettleKeys(spec, totals);
}

std::string SelectRecomputed(const MergeSpec& spec, const std::string& merged,
                             const std::string& recomputed) {
  std::string state;
  for (size_t i = 0; i < spec.counters.size(); ++i) state += ", m." + CounterName(i);
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    state +=
        Format(", CASE WHEN stale_id IS NULL THEN m.{0} ELSE r.{0} END AS {0}", ExtremeName(i));
  }
  for (size_t i = 0; i < spec.recomputed_values; ++i) state += ", r." + RecomputedName(i);
  if (!spec.unions.empty()) state += ", stale_id, kept_id";
  return Format(
      "SELECT m.hi, m.lo, CASE WHEN stale_id IS NOT NULL AND r.hi IS NULL THEN {} ELSE row_id END "
      "AS row_id, stored_id{} FROM ({}) r RIGHT JOIN ({}) m ON r.hi = m.hi AND r.lo = m.lo",
      FailMissingSourceRow(), state, recomputed, merged);
}

std::string SelectUnited(const MergeSpec& spec, const std::string& merged,
                         const std::string& summaries, const std::string& parts) {
  std::string aggregates, names;
  for (size_t i = 0; i < spec.unions.size(); ++i) {
    aggregates += Format(", {} AS {}", UnionOf(spec.unions[i], UnionName(i)), UnionName(i));
    names += ", " + UnionName(i);
  }
  const std::string written = Format("SELECT * FROM ({}) WHERE row_id IS NOT NULL", merged);
  const std::string united = Format(
      "SELECT hi, lo{} FROM ({}) JOIN (SELECT hi, lo, stale_id IS NOT NULL AS is_recomputed "
      "FROM ({})) USING (hi, lo, is_recomputed) GROUP BY hi, lo",
      aggregates, parts, written);
  if (spec.shape == MergeShape::kSingleRow)
    return Format("SELECT m.*{} FROM ({}) RIGHT JOIN ({}) m USING (hi)", names, united, written);
  const std::string keyed =
      Format("SELECT * FROM (SELECT row_id, {} FROM ({})) JOIN ({}) USING (row_id)",
             Join(spec.key_columns, ", ", [](const work::Term& key) { return key.sql; }), summaries,
             written);
  return Format(
      "SELECT m.* REPLACE (CASE WHEN u.hi IS NULL THEN {} ELSE m.hi END AS hi){} "
      "FROM ({}) u RIGHT JOIN ({}) m ON u.hi = m.hi AND u.lo = m.lo",
      FailMissingSourceRow(), names, united, keyed);
}

}  // namespace freshet::table
