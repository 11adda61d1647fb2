#include "view/delta/per_key.h"

#include <algorithm>

#include "base/format.h"
#include "plan/printer.h"
#include "scan/repeated.h"
#include "table/index/lookup.h"
#include "table/position_deletes.h"
#include "table/stored_lookup.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

// Holding fewer rows, or scanning twenty times as many, is no work for a second thread.
constexpr int64_t kWorthwhileRows = 50'000;
constexpr int64_t kScannedPerHeld = 20;

}  // namespace

PerKeyStage::PerKeyStage(Shape shape, std::vector<plan::ExprPtr> key, std::string name)
    : Stage(std::move(shape)),
      node_(BelowLinear(*top_)),
      key_(std::move(key)),
      name_(std::move(name)) {}

std::string PerKeyStage::WithKey(const std::string& rows) const {
  std::vector<std::string> terms(key_.size());
  std::ranges::transform(key_, terms.begin(), plan::PrintExpr);
  return WithFingerprint(terms, rows);
}

Feed PerKeyStage::NetChange(const Run& run) {
  if (!run.change.retracts || run.change.is_net) return run.change;
  return run.evaluator.workspace().Net(run.change);
}

Feed PerKeyStage::RowsWithKeysOf(const Run& run, const Feed& changed) const {
  Feed keys{.files = changed.files, .retracts = changed.retracts};
  std::string parts;
  for (const plan::ExprPtr& part : key_) {
    keys.columns.push_back(run.evaluator.workspace().maker().Make(part->type));
    parts += Format("{} AS {}, ", plan::PrintExpr(part), plan::ColumnName(keys.columns.back().id));
  }
  keys.read = [parts, read = changed.read](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT {}row_id, weight FROM ({})", parts, read(reader, batch));
  };
  return run.evaluator.RowsWithKeys(input(), key_, keys, name_);
}

PerKeyStage::Slicing PerKeyStage::Cut(const Run& run, int64_t rows, int64_t stored_rows) const {
  // Local threads share one scan of the stored rows, whereas slices would each repeat it.
  const int64_t work = rows + stored_rows / kScannedPerHeld;
  const work::Executor& executor = run.executor();
  const int64_t count =
      key_.empty() ? 1 : table::CountSlices(executor.is_spread() ? work : rows, executor);
  return {count, count == 1 && work >= kWorthwhileRows};
}

table::SlicedRows PerKeyStage::SliceStored(const Run& run, const Feed& change,
                                           std::span<const iceberg::Field> fields,
                                           const std::string& prefix, int64_t slices) const {
  std::vector<iceberg::Field> read = {hi(), lo()};
  std::string columns = Format("{} AS hi, {} AS lo, row_id AS stored_id", scan::FieldName(hi().id),
                               scan::FieldName(lo().id));
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!std::ranges::contains(read, fields[i].id, &iceberg::Field::id)) read.push_back(fields[i]);
    columns += Format(", {} AS {}{}", scan::FieldName(fields[i].id), prefix, i);
  }
  const auto rename = [columns](const std::string& rows) {
    return Format("SELECT {} FROM ({})", columns, rows);
  };
  const table::StoredState state{run.sink.table(), run.stored, std::move(read), rename};
  work::Executor& executor = run.executor();
  if (!key_.empty()) {
    const auto all_keys = [&](scan::Reader& reader) {
      return WithKey(change.read(reader, scan::Batch::All(change.inputs())));
    };
    if (auto found = table::FindInIndex(state, change.Rows(), all_keys, executor)) return *found;
  }
  const auto select = std::bind_front(&table::StoredState::Read, state);
  const auto read_keys = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT DISTINCT hi FROM ({})", WithKey(change.read(reader, batch)));
  };
  return table::StoredLookup(run.stored, change.Rows(), executor).Read(select, slices, [&] {
    return table::Gather(executor.Batches(change.inputs()), read_keys, {}, executor);
  });
}

std::vector<work::Piece> PerKeyStage::Slices(
    const Slicing& slicing, const std::function<work::Unit(const table::Slice&)>& unit) const {
  std::vector<work::Piece> pieces = table::PiecesOf(table::Slice().Cut(slicing.count), unit);
  pieces.front().is_large = slicing.is_large;
  if (key_.empty()) pieces.front().split = nullptr;
  return pieces;
}

table::Exchange PerKeyStage::Decide(const Run& run, const Slicing& slicing,
                                    const SliceSelect& select, double share) const {
  // The order serves readers of ranges, and a few verdicts are read whole.
  const bool are_few = slicing.count == 1 && !slicing.is_large && !run.executor().is_spread();
  table::ExchangeLayout layout;
  if (!are_few) layout.order = {"row_id", "stored_id"};
  table::Exchange verdicts(run.executor(), std::move(layout));
  const auto decide = [&](const table::Slice& slice) {
    scan::Reader reader;
    std::string rows = select(reader, slice);
    reader.AddSetup(engine::kKeepJoinOrder);
    return verdicts.Write(reader.Finish(std::move(rows)));
  };
  verdicts.Finish(run.executor().Run(Slices(slicing, decide), share));
  return verdicts;
}

std::vector<iceberg::DataFile> PerKeyStage::CarryOut(
    const Run& run, const table::Exchange& verdicts, const Feed& feed, bool has_copies,
    const std::function<std::string(const std::string& rows)>& finish, double share) {
  work::Executor& executor = run.executor();
  std::vector<scan::Batch> batches;
  if (verdicts.MayHave("row_id")) batches = executor.Batches(feed.inputs());
  const table::Exchange winners =
      batches.empty() ? verdicts : verdicts.ByBatches("row_id", batches, executor, "row_id, n0");
  const auto write = [&](const scan::Batch& batch) {
    scan::Reader reader;
    const std::string wanted =
        Format("SELECT row_id, n0 FROM ({})", winners.SelectBatch(reader, "row_id", batch));
    // Copies are made after the join, which holds its right side in memory.
    const std::string joined =
        Format("SELECT * FROM ({}) JOIN ({}) USING (row_id)", feed.read(reader, batch), wanted);
    std::string rows = finish(has_copies ? scan::Repeated(joined, "n0") : joined);
    reader.AddSetup(engine::kKeepJoinOrder);
    return run.sink.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
  };
  return table::ReplaceStoredRows(run.sink, work::PiecesOf(batches, write), run.stored, verdicts,
                                  executor, share);
}

}  // namespace freshet::view
