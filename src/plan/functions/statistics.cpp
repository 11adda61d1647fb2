// Aggregates that describe a distribution: variances, covariances and percentiles.

#include <utility>

#include "plan/calls.h"
#include "plan/functions/aggregate_sql.h"
#include "plan/functions/function.h"
#include "plan/functions/templates.h"

namespace freshet::plan {
namespace {

ExprPtr BindStatistic(Call& call) {
  for (size_t i = 0; i < call.args.size(); ++i) {
    if (call.TypeOf(i).IsTemporal()) call.RejectTypes();
  }
  call.ConvertAll(kDouble);
  return call.Finish(kDouble);
}

// Exact sums do not depend on the order of rows, so a view can equal its query. Under OVER they
// would crash DuckDB.
std::string Variance(const AggregateSql& sql, const std::string& x, bool is_sample) {
  if (!sql.over.empty()) return sql.Invoke(is_sample ? "var_samp" : "var_pop", x);
  return Format("freshet_exact_variance({}, {}, {}, {})", sql.Invoke("count", x),
                sql.Invoke("freshet_exact_sum", x + ", 1::BIGINT"),
                sql.Invoke("freshet_exact_square_sum", x + ", 1::BIGINT"), is_sample);
}

// The argument at `index`, in the rows where the other is not NULL either.
std::string Paired(const AggregateSql& sql, size_t index) {
  return Format("CASE WHEN {} IS NOT NULL THEN {} END", sql.args[1 - index], sql.args[index]);
}

std::string Covariance(const AggregateSql& sql, bool is_sample) {
  const std::string pair = freshet::Join(sql.args, ", ");
  if (!sql.over.empty()) return sql.Invoke(is_sample ? "covar_samp" : "covar_pop", pair);
  return Format("freshet_exact_covariance({}, {}, {}, {}, {})", sql.Invoke("count", Paired(sql, 0)),
                sql.Invoke("freshet_exact_sum", Paired(sql, 0) + ", 1::BIGINT"),
                sql.Invoke("freshet_exact_sum", Paired(sql, 1) + ", 1::BIGINT"),
                sql.Invoke("freshet_exact_product_sum", pair), is_sample);
}

// One root rounds less than two, but the product may not fit a double. Rounding may also carry the
// quotient just past 1.
std::string PrintCorrelation(const AggregateSql& sql) {
  return Let(Format("{{'xy': {}, 'x': {}, 'y': {}}}", Covariance(sql, false),
                    Variance(sql, Paired(sql, 0), false), Variance(sql, Paired(sql, 1), false)),
             "CASE WHEN NOT (isfinite(v.x) AND isfinite(v.y)) THEN 'NaN'::DOUBLE "
             "WHEN v.x > 0 AND v.y > 0 THEN least(1, greatest(-1, v.xy / "
             "CASE WHEN v.x * v.y BETWEEN 1e-300 AND 1e300 THEN sqrt(v.x * v.y) "
             "ELSE sqrt(v.x) * sqrt(v.y) END)) END");
}

ExprPtr BindDiscretePercentile(Call& call) {
  call.Convert(1, kDouble);
  const auto* fraction = std::get_if<double>(&call.args[1]->value);
  if (!fraction || !(*fraction >= 0 && *fraction <= 1)) {
    Fail(ErrorKind::kInvalid, "Argument 2 of '{}' must be a constant from 0 to 1", call.name);
  }
  return call.Finish(call.TypeOf(0));
}

// Between two values StarRocks takes the larger, which DuckDB's quantile_disc does not.
std::string PrintDiscretePercentile(const AggregateSql& sql) {
  return Format("list_sort({}, 'ASC', 'NULLS LAST')[CAST(ceil(({} - 1) * {}) AS BIGINT) + 1]",
                sql.Invoke("list", sql.args[0]), sql.Invoke("count", sql.args[0]), sql.args[1]);
}

ExprPtr BindPercentile(Call& call) {
  if (!call.TypeOf(0).IsTemporal()) call.Convert(0, kDouble);
  return BindDiscretePercentile(call);
}

ExprPtr BindMedian(Call& call) {
  call.args.push_back(MakeLiteral(0.5, kDouble));
  return BindPercentile(call);
}

// All sketches have one size, so the third argument, which trades accuracy for memory, is dropped.
// The call is printed only under OVER or DISTINCT, and is then exact: see SketchInstead.
ExprPtr BindApproximatePercentile(Call& call) {
  if (call.TypeOf(0).IsTemporal()) call.RejectTypes();
  if (call.args.size() == 3) call.Convert(2, kDouble);
  call.args.resize(2);
  return BindPercentile(call);
}

}  // namespace

void AddStatistics(FunctionTable& table) {
  const auto add = [&](std::string_view names, size_t min_args, size_t max_args, BindHook bind,
                       AggregatePrintHook print) {
    table.Add(FunctionKind::kAggregate, names, min_args, max_args, std::move(bind))
        .PrintAggregate(std::move(print));
  };
  for (const bool is_sample : {false, true}) {
    const auto variance = [is_sample](const AggregateSql& sql) {
      return Variance(sql, sql.args[0], is_sample);
    };
    add(is_sample ? "var_samp variance_samp" : "var_pop variance variance_pop", 1, 1, BindStatistic,
        variance);
    add(is_sample ? "stddev_samp" : "stddev_pop stddev std", 1, 1, BindStatistic,
        [variance](const AggregateSql& sql) { return Format("sqrt({})", variance(sql)); });
    add(is_sample ? "covar_samp" : "covar_pop", 2, 2, BindStatistic,
        [is_sample](const AggregateSql& sql) { return Covariance(sql, is_sample); });
  }
  add("corr", 2, 2, BindStatistic, PrintCorrelation);
  add("percentile_cont", 2, 2, BindPercentile, PrintAs("quantile_cont"));
  add("median", 1, 1, BindMedian, PrintAs("quantile_cont"));
  add("percentile_approx", 2, 3, BindApproximatePercentile, PrintAs("quantile_cont"));
  add("percentile_disc percentile_disc_lc", 2, 2, BindDiscretePercentile, PrintDiscretePercentile);
}

}  // namespace freshet::plan
