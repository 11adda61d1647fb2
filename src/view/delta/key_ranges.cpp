#include "view/delta/key_ranges.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "table/definition/conditions.h"

namespace freshet::view {
namespace {

using plan::ExprPtr;
using table::AnyOf;

constexpr size_t kMostKeys = 4;
constexpr size_t kLongestBound = 256;

// Numbers and times are bucketed by value, so that gaps show. Text can only be cut by rank.
constexpr int64_t kValueBuckets = 1024;
constexpr int64_t kTextBuckets = 128;
constexpr int64_t kCoarseGap = kValueBuckets / 8;

struct Range {
  Value least, greatest;
  int64_t first_bucket = 0, last_bucket = 0;
};

// The values of one known term.
struct Histogram {
  std::vector<Range> buckets;  // In order.
  bool has_null = false;
};

bool CanPrune(const Equality& key) {
  const Type type = key.known->type;
  return !plan::ColumnsUsed(key.sought).empty() &&
         (type == kVarchar || type.IsTemporal() || type.IsInteger() ||
          type.kind == TypeKind::kDecimal);
}

// NULL for a NULL. It is a window over the rows, and never falls as the value rises.
std::string BucketOf(const std::string& value, Type type) {
  const std::string number = type.IsTemporal() ? Format("epoch({})", value) : value + "::DOUBLE";
  const std::string bucket =
      type == kVarchar
          ? Format("ntile({0}) OVER (PARTITION BY {1} IS NULL ORDER BY {1})", kTextBuckets, value)
          : Format(
                "floor(({0} - min({0}) OVER ()) / (max({0}) OVER () - min({0}) OVER () + 1) * {1})",
                number, kValueBuckets);
  return Format("CASE WHEN {} IS NOT NULL THEN {}::BIGINT END", value, bucket);
}

// Gives `key`, `bucket`, and that key's own two columns for the bounds.
std::string SelectBuckets(size_t key, const plan::Column& column, const std::string& rows) {
  const std::string value = plan::ColumnName(column.id);
  return Format(
      "SELECT {0}::BIGINT AS key, bucket, min({1}) AS least{0}, max({1}) AS greatest{0} FROM "
      "(SELECT {1}, {2} AS bucket FROM (SELECT DISTINCT {1} FROM ({3}))) GROUP BY bucket",
      key, value, BucketOf(value, column.type), rows);
}

std::string CastBounds(size_t key, Type type, const std::string& buckets) {
  return Format(
      "SELECT key, CAST(least{0} AS {1}) AS least{0}, CAST(greatest{0} AS {1}) AS greatest{0} "
      "FROM ({2}) WHERE key = {0}",
      key, plan::PrintType(type), buckets);
}

std::string SelectBucketsOfPart(size_t key, const plan::Column& column, const std::string& rows) {
  return CastBounds(key, table::SpooledType(column.type), SelectBuckets(key, column, rows));
}

// As SelectBuckets, from the buckets of all parts. Each goes by its lower bound, so it may reach
// into later ones, whose upper bounds must then be no lower.
std::string MergeBuckets(size_t key, const plan::Column& column, const std::string& parts) {
  return Format(
      "SELECT {0}::BIGINT AS key, bucket, min(least{0}) AS least{0}, "
      "max(max(greatest{0})) OVER (ORDER BY bucket) AS greatest{0} "
      "FROM (SELECT *, {1} AS bucket FROM ({2})) GROUP BY bucket",
      key, BucketOf(Format("least{}", key), column.type), CastBounds(key, column.type, parts));
}

std::vector<Row> AskForBuckets(Workspace& workspace, const Rows& known,
                               std::span<const Equality> keys) {
  std::vector<plan::NamedExpr> items;
  items.reserve(keys.size());
  for (const Equality& key : keys) items.push_back(workspace.maker().Name(key.known));
  const auto for_each_key = [&](auto select) {
    return [&items, select](const std::string& rows) {
      return Join(items, " UNION ALL BY NAME ", [&](const plan::NamedExpr& item) {
        return select(&item - items.data(), item.column, rows);
      });
    };
  };
  const plan::NodePtr values = plan::MakeProject(known.node, items);
  if (!workspace.AsksInParts(*values)) return workspace.Ask(values, for_each_key(SelectBuckets));
  return workspace.AskInParts(values, for_each_key(SelectBucketsOfPart),
                              for_each_key(MergeBuckets));
}

std::vector<Histogram> Measure(Workspace& workspace, const Rows& known,
                               std::span<const Equality> keys) {
  std::vector<Histogram> histograms(keys.size());
  for (const Row& row : AskForBuckets(workspace, known, keys)) {
    const int64_t key = std::get<int64_t>(row[0]);
    if (IsNull(row[1])) {
      histograms[key].has_null = true;
    } else {
      const int64_t bucket = std::get<int64_t>(row[1]);
      histograms[key].buckets.push_back({row[2 + key * 2], row[3 + key * 2], bucket, bucket});
    }
  }
  for (Histogram& histogram : histograms) {
    std::ranges::sort(histogram.buckets, {}, &Range::first_bucket);
  }
  return histograms;
}

// Joins the ranges whose buckets are at most `gap` apart.
std::vector<Range> Coalesced(const std::vector<Range>& ranges, int64_t gap) {
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    if (joined.empty() || range.first_bucket - joined.back().last_bucket > gap) {
      joined.push_back(range);
    } else {
      joined.back().greatest = range.greatest;
      joined.back().last_bucket = range.last_bucket;
    }
  }
  return joined;
}

ExprPtr Compare(const Equality& key, const char* comparison, const Value& value) {
  return plan::MakeCall(comparison, {key.sought, plan::MakeLiteral(value, key.known->type)});
}

ExprPtr InRanges(const Equality& key, const std::vector<Range>& ranges) {
  std::vector<ExprPtr> choices;
  choices.reserve(ranges.size());
  for (const Range& range : ranges) {
    choices.push_back(
        range.least == range.greatest
            ? Compare(key, "=", range.least)
            : plan::AllOf({Compare(key, ">=", range.least), Compare(key, "<=", range.greatest)}));
  }
  return AnyOf(std::move(choices));
}

// The same as InRanges, in the one form by which DuckDB skips row groups.
ExprPtr OutsideGaps(const Equality& key, const std::vector<Range>& ranges) {
  if (ranges.empty()) return AnyOf({});
  std::vector<ExprPtr> limits = {Compare(key, ">=", ranges.front().least),
                                 Compare(key, "<=", ranges.back().greatest)};
  for (size_t i = 1; i < ranges.size(); ++i) {
    limits.push_back(
        AnyOf({Compare(key, "<=", ranges[i - 1].greatest), Compare(key, ">=", ranges[i].least)}));
  }
  return plan::AllOf(std::move(limits));
}

bool HasLongBound(const Range& range) {
  return std::holds_alternative<std::string>(range.least) &&
         std::max(std::get<std::string>(range.least).size(),
                  std::get<std::string>(range.greatest).size()) > kLongestBound;
}

}  // namespace

KeyRanges FindKeyRanges(Workspace& workspace, const Rows& known, std::span<const Equality> keys) {
  std::vector<Equality> usable;
  std::ranges::copy_if(keys, std::back_inserter(usable), CanPrune);
  if (usable.empty()) return {};
  usable.resize(std::min(usable.size(), kMostKeys));

  std::vector<ExprPtr> fine, coarse;
  const std::vector<Histogram> histograms = Measure(workspace, known, usable);
  for (size_t i = 0; i < usable.size(); ++i) {
    const Equality& key = usable[i];
    const std::vector<Range>& buckets = histograms[i].buckets;
    if (std::ranges::any_of(buckets, HasLongBound)) continue;
    const auto or_null = [&](const ExprPtr& condition) {
      if (!key.matches_null || !histograms[i].has_null) return condition;
      return AnyOf({condition, plan::MakeCall("is_null", {key.sought})});
    };
    fine.push_back(or_null(InRanges(key, Coalesced(buckets, key.known->type == kVarchar ? 0 : 1))));
    coarse.push_back(or_null(OutsideGaps(key, Coalesced(buckets, kCoarseGap))));
  }
  return {plan::AllOf(std::move(fine)), plan::AllOf(std::move(coarse))};
}

}  // namespace freshet::view
