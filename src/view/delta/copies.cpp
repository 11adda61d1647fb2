#include "view/delta/copies.h"

#include "base/format.h"
#include "plan/printer.h"

namespace freshet::view {
namespace {

class CopiesPlan final : public DeltaPlan {
 public:
  CopiesPlan(const plan::BoundQuery& query, const iceberg::Schema& schema, int64_t seed)
      : DeltaPlan(query, schema, seed) {}

  std::vector<iceberg::DataFile> Apply(const ChangeReader& read,
                                       std::span<const scan::Input> change,
                                       std::vector<scan::Input> stored, const table::Sink& sink,
                                       work::Executor& executor, double share) const override {
    if (scan::Batch::All(change).OnlyAdds()) return Append(read, change, sink, executor, share);

    table::MergeSpec spec = NewSpec(table::MergeShape::kCopies);
    spec.counters = {{kBigInt}};
    spec.summarize = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format(
          "SELECT hi, lo, min(row_id) AS row_id, freshet_sum(1, weight) AS n0 FROM ({}) GROUP BY "
          "hi, "
          "lo",
          Fingerprinted(read(reader, batch)));
    };
    spec.build = [&](scan::Reader& reader, const scan::Batch& batch, const std::string& merged) {
      return Format("SELECT {}, unnest(range(n0)) FROM ({}) JOIN ({}) USING (row_id)",
                    StoredColumns(), ChangeOf(*query_.root, read(reader, batch)), merged);
    };
    return table::KeyedMerge(spec, change, std::move(stored), sink, executor, share);
  }

 private:
  std::string Fingerprinted(const std::string& scan_change) const {
    std::vector<std::string> columns;
    for (const plan::Column& column : query_.root->columns)
      columns.push_back(plan::ColumnName(column.id));
    return WithFingerprint(columns, ChangeOf(*query_.root, scan_change));
  }

  // With nothing to cancel or delete, no stored row matters.
  std::vector<iceberg::DataFile> Append(const ChangeReader& read,
                                        std::span<const scan::Input> change,
                                        const table::Sink& sink, work::Executor& executor,
                                        double share) const {
    const auto write = [&](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows =
          Format("SELECT {} FROM ({})", StoredColumns(), Fingerprinted(read(reader, batch)));
      return sink.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
    };
    std::vector<iceberg::DataFile> added;
    sink.Describe(executor.Run(work::PiecesOf(executor.Batches(change), write), share),
                  iceberg::FileContent::kData, added);
    return added;
  }
};

}  // namespace

std::shared_ptr<const DeltaPlan> MakeCopiesPlan(const plan::BoundQuery& query,
                                                const iceberg::Schema& schema,
                                                int64_t fingerprint_seed) {
  return std::make_shared<CopiesPlan>(query, schema, fingerprint_seed);
}

}  // namespace freshet::view
