#include "view/check_rows.h"

#include <algorithm>

#include "base/strings.h"
#include "scan/reader.h"
#include "scan/repeated.h"
#include "view/hash_slice.h"

namespace freshet::view {
namespace {

// Rounding moves a result by a share of itself. Where terms cancel it is a share of those, for
// which the column's largest value has to stand.
constexpr double kShareOfValue = 1e-12, kShareOfLargest = 1e-15;

constexpr int kLongestValueShown = 200;

class Comparison {
 public:
  Comparison(const iceberg::TableMetadata& view, const table::Exchange& expected,
             std::span<const scan::Input> stored, const std::vector<Match>& matches,
             work::Executor& executor)
      : view_(view),
        fields_(view.CurrentSchema().fields),
        expected_(expected),
        stored_(stored),
        executor_(executor),
        differences_(executor) {
    for (size_t i = 0; i < fields_.size(); ++i) {
      const std::string name = scan::FieldName(fields_[i].id);
      columns_ += (i == 0 ? "" : ", ") + name;
      compared_ += (matches[i] == Match::kNone ? "'?' AS " : "") + name + ", ";
      if (matches[i] == Match::kRounded) {
        inexact_.push_back(name);
      } else {
        exact_ += ", " + name;
      }
    }
  }

  RowDifferences Run(size_t most_examples) {
    differences_.Finish(executor_.Run({PieceOf({})}));
    if (differences_.Rows() == 0) return {};
    const Row totals = Ask(Format("SELECT sum(greatest(copies, 0))::BIGINT, "
                                  "sum(greatest(-copies, 0))::BIGINT FROM ({})",
                                  differences_.Select()))
                           .front();
    RowDifferences result{std::get<int64_t>(totals[0]), std::get<int64_t>(totals[1])};
    const std::string texts = Join(fields_, ", ", [](const iceberg::Field& field) {
      return Format("left({}::VARCHAR, {})", scan::FieldName(field.id), kLongestValueShown);
    });
    for (const Row& row : Ask(Format("SELECT {}, copies FROM ({}) ORDER BY {} LIMIT {}", texts,
                                     differences_.Select(), columns_, most_examples))) {
      result.examples.push_back({std::get<int64_t>(row.back()), Describe(row)});
    }
    return result;
  }

 private:
  std::vector<Row> Ask(const std::string& sql) {
    const auto unit = [&] { return work::Unit{{.select = sql}, work::RowsOutput()}; };
    return executor_.Run({{.unit = unit}}).rows;
  }

  std::string Describe(const Row& texts) const {
    return Join(fields_, ", ", [&](const iceberg::Field& field) {
      const Value& text = texts[&field - fields_.data()];
      if (IsNull(text)) return field.name + " = NULL";
      const char* quote = field.type.kind == iceberg::FieldKind::kString ? "'" : "";
      return Format("{0} = {1}{2}{1}", field.name, quote, std::get<std::string>(text));
    });
  }

  work::Piece PieceOf(HashSlice slice) const {
    return {.unit = [=, this] { return UnitOf(slice); },
            .split = [=, this] { return slice.Split([this](auto half) { return PieceOf(half); }); },
            .is_large = expected_.Rows() > executor_.rows_per_unit() / 4};
  }

  work::Unit UnitOf(HashSlice slice) const {
    scan::Reader reader;
    const std::string both =
        Format("SELECT {0}1 AS copies FROM ({1}) UNION ALL SELECT {0}-1 FROM ({2})", compared_,
               expected_.Select(),
               WithDigests(view_, reader.Read(view_, fields_, scan::Batch::All(stored_))));
    const std::string unequal = Net(slice.Of(both, exact_));
    return differences_.Write(reader.Finish(inexact_.empty() ? unequal : Net(Unpaired(unequal))));
  }

  std::string Net(const std::string& rows) const {
    return Format(
        "SELECT {0}, sum(copies)::BIGINT AS copies FROM ({1}) GROUP BY {0} HAVING sum(copies) <> 0",
        columns_, rows);
  }

  // Among rows with equal exact columns, the n-th missing and the n-th extra one are a pair, which
  // goes if its values are close. Sorting by fewer digits first keeps rounding out of that order.
  std::string Unpaired(const std::string& unequal) const {
    const std::string coarse = Join(inexact_, ", ", [](const std::string& name) {
      return Format("TRY_CAST({} AS FLOAT)", name);
    });
    const std::string ranked = Format(
        "SELECT {0}, side AS copies, row_number() OVER (PARTITION BY {1}, side ORDER BY {2}, {3}) "
        "AS place FROM (SELECT {0}, sign(copies) AS side FROM ({4}))",
        columns_, exact_, coarse, Join(inexact_, ", "), scan::Repeated(unequal, "abs(copies)"));
    const std::string are_close = Join(inexact_, " AND ", [&](const std::string& name) {
      return Format(
          "(count({0}) OVER pair = 0 OR count({0}) OVER pair = 2 AND (max({0}) OVER pair = "
          "min({0}) OVER pair OR isfinite(max({0}) OVER pair) AND max({0}) OVER pair - min({0}) "
          "OVER pair <= {1} * abs(max({0}) OVER pair) + {2} * (SELECT coalesce(max(abs({0})), 0) "
          "FROM ({3}) WHERE isfinite({0}))))",
          name, kShareOfValue, kShareOfLargest, expected_.Select());
    });
    return Format(
        "SELECT * FROM ({}) WINDOW pair AS (PARTITION BY {}, place) "
        "QUALIFY NOT (count(*) OVER pair = 2 AND {})",
        ranked, exact_, are_close);
  }

  const iceberg::TableMetadata& view_;
  const std::vector<iceberg::Field>& fields_;
  const table::Exchange& expected_;
  const std::span<const scan::Input> stored_;
  work::Executor& executor_;
  table::Exchange differences_;
  std::string columns_, exact_ = "true";  // Lists of terms.
  std::string compared_;                  // Items of a SELECT, each followed by a comma.
  std::vector<std::string> inexact_;
};

}  // namespace

RowDifferences CompareRows(const iceberg::TableMetadata& view, const table::Exchange& expected,
                           std::span<const scan::Input> stored, const std::vector<Match>& matches,
                           size_t most_examples, work::Executor& executor) {
  return Comparison(view, expected, stored, matches, executor).Run(most_examples);
}

}  // namespace freshet::view
