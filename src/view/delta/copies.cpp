#include "view/delta/copies.h"

#include "base/format.h"
#include "plan/printer.h"
#include "scan/repeated.h"

namespace freshet::view {
namespace {

class CopiesStage final : public Stage {
 public:
  explicit CopiesStage(Shape shape) : Stage(std::move(shape)) {}

  const plan::NodePtr& input() const override { return top_; }

  std::string Describe() const override {
    return "rows: adds and removes copies, found by a fingerprint of the whole row";
  }

  bool ScansStored(const Feed& change) const override { return change.retracts; }

  std::vector<iceberg::DataFile> Apply(const Run& run) const override {
    const Feed& change = run.change;
    if (!ScansStored(change)) return Append(run);

    table::MergeSpec spec = NewSpec(table::MergeShape::kCopies);
    spec.counters = {{kBigInt}};
    spec.summarize = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format(
          "SELECT hi, lo, min(row_id) AS row_id, freshet_sum(1, weight) AS n0 FROM ({}) "
          "GROUP BY hi, lo",
          Fingerprinted(change.read(reader, batch)));
    };
    spec.build = [&](scan::Reader& reader, const scan::Batch& batch,
                     const table::WithState& with_state) {
      const std::string rows = "SELECT * FROM " + with_state(change.read(reader, batch));
      return Format("SELECT {} FROM ({})", StoredColumns(), scan::Repeated(rows, "n0"));
    };
    return table::KeyedMerge(spec, change.inputs(), run.stored, run.sink, run.executor(),
                             run.share);
  }

 private:
  std::string Fingerprinted(const std::string& rows) const {
    std::vector<std::string> columns;
    columns.reserve(top_->columns.size());
    for (const plan::Column& column : top_->columns) columns.push_back(plan::ColumnName(column.id));
    return WithFingerprint(columns, rows);
  }

  // With nothing to cancel or delete, no stored row matters.
  std::vector<iceberg::DataFile> Append(const Run& run) const {
    const auto write = [&](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows = Fingerprinted(run.change.read(reader, batch));
      if (!batch.OnlyAdds()) rows = scan::Repeated(rows, "weight");
      return run.sink.WriteRows(reader.Finish(Format("SELECT {} FROM ({})", StoredColumns(), rows)),
                                batch.Partition());
    };
    work::Executor& executor = run.executor();
    std::vector<iceberg::DataFile> added;
    run.sink.Describe(
        executor.Run(work::PiecesOf(executor.Batches(run.change.inputs()), write), run.share),
        iceberg::FileContent::kData, added);
    return added;
  }
};

}  // namespace

std::shared_ptr<const Stage> MakeCopiesStage(Stage::Shape shape) {
  return std::make_shared<CopiesStage>(std::move(shape));
}

}  // namespace freshet::view
