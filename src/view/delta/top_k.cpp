#include "view/delta/top_k.h"

#include <algorithm>

#include "base/format.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "view/delta/linear.h"
#include "view/delta/per_key.h"

// Only narrow rows are ranked: `hi`, `lo`, the order's values as `o0`, `o1` and so on, a `weight`
// and an id. Rows of one key with the same such values are all stored or all not, except under
// row_number, where they are copies of one row. So those values tell whether a row is stored.
namespace freshet::view {
namespace {

using iceberg::DataFile;
using table::Slice;

// Fewer rows are not worth ranking twice.
constexpr int64_t kWorthReducing = 100'000;

class TopKStage final : public PerKeyStage {
 public:
  TopKStage(const plan::TopK& top_k, Shape shape)
      : PerKeyStage(std::move(shape), top_k.partition, Format("the top {}", top_k.count)),
        top_k_(top_k),
        ranking_(plan::FunctionName(top_k_.ranking)) {
    for (const plan::SortKey& key : top_k_.order) AddOrder(key);
  }

  std::string Describe() const override {
    return Format(
        "top {} by {}(){}: new rows are ranked against the stored ones, and {} read again only "
        "if a stored row is removed",
        top_k_.count, ranking_, key_.empty() ? "" : " for each key",
        key_.empty() ? "the input is" : "a key is");
  }

  std::vector<DataFile> Apply(const Run& run) const override {
    const Feed change = NetChange(run);
    if (change.empty()) return {};
    const table::SlicedRows stored = SliceStored(run, change, order_fields_, "o",
                                                 Cut(run, change.Rows(), StoredRows(run)).count);
    const table::SlicedRows* rivals = run.stored.empty() ? nullptr : &stored;
    if (!change.retracts || !rivals) return Admit(run, change, rivals, nullptr, run.share);
    const table::Exchange lost = FindLostKeys(run, change, stored);
    if (lost.Rows() == 0) return Admit(run, change, rivals, nullptr, run.share);

    const Feed present = RowsWithKeysOf(run, Named(run, change, lost));
    std::vector<DataFile> added = Admit(run, change, rivals, &lost, run.share / 2);
    if (present.empty()) return added;
    std::ranges::move(Admit(run, present, nullptr, nullptr, run.share / 2),
                      std::back_inserter(added));
    return added;
  }

 private:
  // Values are ranked as they are stored, so that new and stored ones compare alike.
  void AddOrder(const plan::SortKey& key) {
    const std::string name = Format("o{}", order_fields_.size());
    const iceberg::Field* shown =
        key.expr->kind == plan::ExprKind::kColumn ? ShownAs(key.expr->column) : nullptr;
    const iceberg::Field& field = order_fields_.emplace_back(
        shown ? *shown : AddHidden(name, key.expr->type, /*required=*/false));
    const Type type = *iceberg::SqlType(field);
    order_values_ +=
        Format(", CAST({} AS {}) AS {}", plan::PrintExpr(key.expr), plan::PrintType(type), name);
    order_by_ += Format("{}{} {} NULLS {}", order_by_.empty() ? "" : ", ", name,
                        key.descending ? "DESC" : "ASC", key.nulls_first ? "FIRST" : "LAST");
    same_order_ += Format(" AND s.{0} IS NOT DISTINCT FROM r.{0}", name);
    if (shown) return;
    riders_.push_back({name, type});
    hidden_columns_ += Format(", {} AS {}", name, scan::FieldName(field.id));
  }

  static int64_t StoredRows(const Run& run) { return scan::Batch::All(run.stored).Rows(); }

  // `last` settles ties, and may be empty.
  std::string OrderBy(const std::string& last = {}) const {
    const std::string keys = order_by_ + (order_by_.empty() || last.empty() ? "" : ", ") + last;
    return keys.empty() ? "" : " ORDER BY " + keys;
  }

  // How many copies of a narrow row are among the top of its key. Of equal rows, stored ones stay.
  std::string KeptCopies() const {
    const bool numbers_rows = ranking_ == "row_number";
    const std::string window =
        "PARTITION BY hi, lo" + OrderBy(numbers_rows ? "stored_id NULLS LAST" : "");
    if (ranking_ == "dense_rank" || top_k_.count == 1) {
      return Format("CASE WHEN {}() OVER ({}) <= {} THEN {} ELSE 0 END", ranking_, window,
                    top_k_.count, numbers_rows ? "1" : "weight");
    }
    if (numbers_rows) {
      return Format(
          "least(weight, greatest(0, {} + weight::HUGEINT - sum(weight) OVER ({} ROWS UNBOUNDED "
          "PRECEDING)))::BIGINT",
          top_k_.count, window);
    }
    return Format(
        "CASE WHEN sum(weight) OVER ({0}) - sum(weight) OVER ({0} RANGE CURRENT ROW) < {1} "
        "THEN weight ELSE 0 END",
        window, top_k_.count);
  }

  // The first rows of each key if each counted once, which include the first by any weights.
  std::string Best(const std::string& ranking, int64_t count, const std::string& narrow) const {
    if (key_.empty() && ranking == "row_number") {
      return Format("SELECT * FROM ({}){} LIMIT {}", narrow, OrderBy(), count);
    }
    return Format("SELECT * FROM ({}) QUALIFY {}() OVER (PARTITION BY hi, lo{}) <= {}", narrow,
                  ranking, OrderBy(), count);
  }

  struct Candidates {
    table::SlicedRows rows;
    Slicing slicing;  // For ranking them.
  };

  // The narrow form of the feed's rows that meet `condition`, less some that cannot be among the
  // first `count`. A large feed is reduced batch by batch, so that no key is left with many rows.
  // They are to be ranked against `stored`, which may be null.
  Candidates FindCandidates(const Run& run, const Feed& feed, const char* condition,
                            const std::string& ranking, int64_t count,
                            const table::SlicedRows* stored) const {
    const auto select = [=, this, &feed](scan::Reader& reader, const scan::Batch& batch) {
      const std::string narrow =
          Format("SELECT hi, lo{}, weight, row_id FROM ({}) WHERE {}", order_values_,
                 WithKey(feed.read(reader, batch)), condition);
      const bool reduces = batch.Rows() > std::max(kWorthReducing, count);
      return reduces ? Best(ranking, count, narrow) : narrow;
    };
    work::Executor& executor = run.executor();
    if (executor.is_spread()) {
      // Exchanged rows are read in the slices that they were grouped for, however few are left.
      const Slicing slicing = Cut(run, feed.Rows(), stored ? StoredRows(run) : 0);
      return {{feed.inputs(), select, slicing.count, executor}, slicing};
    }
    const table::SlicedRows rows(feed.inputs(), select, table::CountSlices(feed.Rows(), executor),
                                 executor);
    return {rows, Cut(run, rows.Rows(), stored ? stored->Rows() : 0)};
  }

  // Finds the keys that lose a stored row: those whose best retracted row is stored. Gives each
  // stored row of theirs as `hi`, `lo` and `stored_id`, with the `row_id` of that retraction.
  table::Exchange FindLostKeys(const Run& run, const Feed& change,
                               const table::SlicedRows& stored) const {
    const auto [retracted, slicing] =
        FindCandidates(run, change, "weight < 0", "row_number", 1, &stored);
    const auto select = [&](scan::Reader& reader, const Slice& slice) {
      return Format(
          "SELECT s.hi, s.lo, stored_id, row_id FROM ({}) s JOIN ({}) r "
          "ON s.hi = r.hi AND s.lo = r.lo QUALIFY bool_or(true{}) OVER (PARTITION BY s.hi, s.lo)",
          stored.Read(reader, slice), Best("row_number", 1, retracted.Read(reader, slice)),
          same_order_);
    };
    return Decide(run, slicing, select, 0);
  }

  // The rows of the feed whose `row_id` is in `ids`.
  static Feed Named(const Run& run, const Feed& feed, const table::Exchange& ids) {
    work::Executor& executor = run.executor();
    const table::Exchange wanted =
        ids.ByBatches("row_id", executor.Batches(feed.inputs()), executor, "row_id");
    Feed named = feed;
    named.read = [read = feed.read, wanted](scan::Reader& reader, const scan::Batch& batch) {
      const std::string rows = read(reader, batch);
      return Format("SELECT * FROM ({}) SEMI JOIN (SELECT row_id FROM ({})) USING (row_id)", rows,
                    wanted.SelectBatch(reader, "row_id", batch));
    };
    return named;
  }

  // Ranks the rows that the feed adds against the `stored` ones, and writes the outcome. Keys that
  // are `lost` get no rows, and their stored ones are deleted. Either may be null.
  std::vector<DataFile> Admit(const Run& run, const Feed& feed, const table::SlicedRows* stored,
                              const table::Exchange* lost, double share) const {
    const auto [added, slicing] =
        FindCandidates(run, feed, "weight > 0", ranking_, top_k_.count, stored);
    const bool are_few = stored && stored->Rows() <= 2 * added.Rows();
    const auto select = [&](scan::Reader& reader, const Slice& slice) {
      const std::string rivals = stored ? stored->Read(reader, slice) : "";
      if (!lost) return Verdicts(Contest(added.Read(reader, slice), rivals, are_few));
      const std::string gone = lost->Read(reader, slice);
      const std::string rest = Format("SELECT * FROM ({}) ANTI JOIN ({}) USING (hi, lo)",
                                      added.Read(reader, slice), gone);
      return Format("({}) UNION ALL SELECT NULL, stored_id, 0 FROM ({})",
                    Verdicts(Contest(rest, rivals, are_few)), gone);
    };
    const table::Exchange verdicts = Decide(run, slicing, select, share * 0.6);
    const auto finish = [this](const std::string& rows) {
      const std::string ordered = Format("SELECT *{} FROM ({})", order_values_, WithKey(rows));
      return Format("SELECT {}{} FROM ({})", StoredColumns(), hidden_columns_,
                    ApplyLinear(*top_, ordered, riders_));
    };
    const bool has_copies = !scan::Batch::All(feed.inputs()).OnlyAdds();
    return CarryOut(run, verdicts, feed, has_copies, finish, share * 0.4);
  }

  // The added rows, and the stored ones of their keys. `stored` may be empty. If those `are_few`,
  // the other keys' are left in, as they would all stay. An inner join probes a third faster than a
  // semi join.
  static std::string Contest(const std::string& added, const std::string& stored, bool are_few) {
    if (stored.empty()) return Format("SELECT *, NULL::BIGINT AS stored_id FROM ({})", added);
    const std::string rivals = Format("SELECT *, 1::BIGINT AS weight FROM ({})", stored);
    if (are_few) return Format("({}) UNION ALL BY NAME {}", added, rivals);
    return Format(
        "WITH added AS MATERIALIZED ({}) SELECT * FROM added UNION ALL BY NAME {} "
        "JOIN (SELECT DISTINCT hi, lo FROM added) USING (hi, lo)",
        added, rivals);
  }

  // The added rows that win, and the stored ones that lose.
  std::string Verdicts(const std::string& rows) const {
    return Format(
        "SELECT * FROM (SELECT row_id, stored_id, {} AS n0 FROM ({})) "
        "WHERE (n0 > 0) = (stored_id IS NULL)",
        KeptCopies(), rows);
  }

  const plan::TopK& top_k_;
  const std::string ranking_;
  std::vector<iceberg::Field> order_fields_;
  std::vector<Rider> riders_ = {{"hi", kBigInt}, {"lo", kBigInt}};
  // Pieces of SQL, each with a part for each value of the order, or for each hidden one.
  std::string order_values_, order_by_, same_order_, hidden_columns_;
};

}  // namespace

std::shared_ptr<const Stage> MakeTopKStage(Stage::Shape shape) {
  const plan::TopK& top_k = *BelowLinear(*shape.top).As<plan::TopK>();
  return std::make_shared<TopKStage>(top_k, std::move(shape));
}

}  // namespace freshet::view
