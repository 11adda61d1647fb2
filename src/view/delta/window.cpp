#include "view/delta/window.h"

#include <optional>

#include "base/format.h"
#include "base/strings.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "scan/repeated.h"
#include "table/merge_sql.h"
#include "table/spread/rounds.h"
#include "view/delta/linear.h"
#include "view/delta/per_key.h"

namespace freshet::view {
namespace {

using iceberg::DataFile;
using table::Slice;

// Beside its key's fingerprint, a row keeps that of all its columns and its key, in `r0` and `r1`.
class WindowStage final : public PerKeyStage {
 public:
  WindowStage(const plan::Window& window, Shape shape)
      : PerKeyStage(std::move(shape), window.calls.front().partition, "a window"),
        row_fields_{AddHidden("r0", kBigInt), AddHidden("r1", kBigInt)} {}

  std::string Describe() const override {
    const std::string calls = Join(node_.As<plan::Window>()->calls, ", ", [](const auto& window) {
      return plan::FunctionName(window.call.function) + "()";
    });
    return Format("window of {}: {}, and only the rows that differ are written", calls,
                  key_.empty() ? "its one partition is recomputed"
                               : "the partitions that changed are recomputed");
  }

  std::vector<DataFile> Apply(const Run& run) const override {
    const Feed change = NetChange(run);
    if (change.empty()) return {};
    if (run.is_build) return Write(run, change);
    const Feed rows = RowsWithKeysOf(run, change);
    return run.stored.empty() ? Write(run, rows) : Revise(run, change, Hold(run, rows));
  }

 private:
  using Output = std::function<work::Unit(scan::Reader&, const std::string& result)>;

  // Runs the operators over whole partitions. The result has the columns of `top_`, `hi` and `lo`.
  work::Outcome Evaluate(const Run& run, const Feed& rows, const Output& output,
                         double share) const {
    if (rows.empty()) return {};
    const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT hi, {}weight FROM ({})", table::ToSpooled(rows.columns),
                    WithKey(rows.read(reader, batch)));
    };
    const Slicing slicing = Cut(run, rows.Rows(), 0);
    const table::SlicedRows sliced(rows.inputs(), read, slicing.count, run.executor());
    const bool has_copies = !scan::Batch::All(rows.inputs()).OnlyAdds();
    const auto unit = [&](const Slice& slice) {
      scan::Reader reader;
      std::string copies = sliced.Read(reader, slice);
      if (has_copies) copies = scan::Repeated(copies, "weight");
      copies = Format("SELECT {}hi FROM ({})", table::FromSpooled(rows.columns), copies);
      return output(reader, ApplyLinear(*top_, WithKey(Window(copies)),
                                        {{{"hi", kBigInt}, {"lo", kBigInt}}}));
    };
    if (!run.executor().is_spread())
      return run.executor().Run(Slices(Cut(run, sliced.Rows(), 0), unit), share);
    if (key_.empty()) table::NoteOneUnit("a window without PARTITION BY");
    return run.executor().Run(Slices(slicing, unit), share);
  }

  std::string Window(const std::string& rows) const {
    const plan::NodePtr leaf = plan::MakeNode(plan::Scan(), {}, input()->columns);
    return plan::PrintQuery(*plan::WithInputs(node_, {leaf}),
                            [&](const plan::Node&) { return rows; });
  }

  // Adds `r0` and `r1` to such a result.
  std::string WithRowFingerprint(const std::string& result) const {
    std::vector<std::string> terms = {"key_hi", "key_lo"};
    for (const plan::Column& column : top_->columns) terms.push_back(plan::ColumnName(column.id));
    const std::string renamed =
        Format("SELECT * RENAME (hi AS key_hi, lo AS key_lo) FROM ({})", result);
    return Format("SELECT * RENAME (hi AS r0, lo AS r1, key_hi AS hi, key_lo AS lo) FROM ({})",
                  WithFingerprint(terms, renamed));
  }

  std::string AsStored(const std::string& rows) const {
    return Format("SELECT {}, r0 AS {}, r1 AS {} FROM ({})", StoredColumns(),
                  scan::FieldName(row_fields_[0].id), scan::FieldName(row_fields_[1].id), rows);
  }

  // With nothing stored, the result goes straight to the table.
  std::vector<DataFile> Write(const Run& run, const Feed& rows) const {
    const std::optional<Row> partition = scan::Batch::All(rows.inputs()).Partition();
    const auto write = [&](scan::Reader& reader, const std::string& result) {
      return run.sink.WriteRows(reader.Finish(AsStored(WithRowFingerprint(result))), partition);
    };
    std::vector<DataFile> added;
    run.sink.Describe(Evaluate(run, rows, write, run.share), iceberg::FileContent::kData, added);
    return added;
  }

  // The result in temporary files, with `hi`, `lo`, `r0` and `r1` among the columns read.
  Feed Hold(const Run& run, const Feed& rows) const {
    std::vector<plan::Column> columns = top_->columns;
    std::string to_ids, to_names;
    for (const char* name : {"hi", "lo", "r0", "r1"}) {
      columns.push_back(run.evaluator.workspace().maker().Make(kBigInt));
      to_ids += Format(", {} AS {}", name, plan::ColumnName(columns.back().id));
      to_names += Format(", {} AS {}", plan::ColumnName(columns.back().id), name);
    }
    const Spool spool(run.executor(), std::move(columns));
    const auto write = [&](scan::Reader& reader, const std::string& result) {
      return spool.Write(reader.Finish(
          Format("SELECT *{}, 1::BIGINT AS weight FROM ({})", to_ids, WithRowFingerprint(result))));
    };
    Feed held = spool.Finish(Evaluate(run, rows, write, run.share * 0.5));
    held.read = [read = held.read, to_names](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT *{} FROM ({})", to_names, read(reader, batch));
    };
    return held;
  }

  // Makes the stored rows of the change's keys those of `result`.
  std::vector<DataFile> Revise(const Run& run, const Feed& change, const Feed& result) const {
    work::Executor& executor = run.executor();
    const int64_t rows = result.Rows() + change.Rows();
    const Slicing slicing = Cut(run, rows, scan::Batch::All(run.stored).Rows());
    const int64_t slices = slicing.count;
    const auto read_keys = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT DISTINCT hi, lo FROM ({})", WithKey(change.read(reader, batch)));
    };
    const auto read_result = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT hi, r0, r1, row_id FROM ({})", result.read(reader, batch));
    };
    const table::SlicedRows keys(change.inputs(), read_keys, slices, executor);
    const table::SlicedRows fresh(result.inputs(), read_result, slices, executor);
    const table::SlicedRows stored = SliceStored(run, change, row_fields_, "r", slices);
    const auto select = [&](scan::Reader& reader, const Slice& slice) {
      return Difference(fresh.Read(reader, slice),
                        Format("SELECT * FROM ({}) SEMI JOIN ({}) USING (hi, lo)",
                               stored.Read(reader, slice), keys.Read(reader, slice)));
    };
    const table::Exchange verdicts = Decide(run, slicing, select, run.share * 0.25);
    return CarryOut(run, verdicts, result, /*has_copies=*/true,
                    std::bind_front(&WindowStage::AsStored, this), run.share * 0.25);
  }

  // The verdicts that turn `stored` into `fresh`, counting the copies of each row.
  std::string Difference(const std::string& fresh, const std::string& stored) const {
    table::MergeSpec spec = NewSpec(table::MergeShape::kCopies);
    spec.counters = {{kBigInt}};
    const std::string counts = Format(
        "SELECT r0 AS hi, r1 AS lo, row_id, 1::BIGINT AS n0 FROM ({}) "
        "UNION ALL SELECT hi, lo, NULL, -1 FROM former",
        fresh);
    const std::string net = table::SelectNet(spec, counts, /*one_batch=*/false);
    return Format(
        "WITH former AS MATERIALIZED (SELECT r0 AS hi, r1 AS lo, stored_id FROM ({})) "
        "SELECT row_id, stored_id, n0 FROM ({})",
        stored, table::SelectMerged(spec, net, "SELECT * FROM former", /*hold_stored=*/false));
  }

  const std::vector<iceberg::Field> row_fields_;
};

}  // namespace

std::shared_ptr<const Stage> MakeWindowStage(Stage::Shape shape) {
  const plan::Window& window = *BelowLinear(*shape.top).As<plan::Window>();
  return std::make_shared<WindowStage>(window, std::move(shape));
}

}  // namespace freshet::view
