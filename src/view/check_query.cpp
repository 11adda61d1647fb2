#include "view/check_query.h"

#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/pruning.h"
#include "scan/reader.h"
#include "table/sink.h"
#include "view/check_columns.h"
#include "view/hash_slice.h"
#include "view/key_trace.h"
#include "view/recompute.h"
#include "view/saved_manifests.h"

namespace freshet::view {
namespace {

std::optional<ScanKeys> AnySlicingKey(const plan::Node& root) {
  std::optional<ScanKeys> keys = FindSlicingKey(root);
  for (const plan::Column& column : root.columns) {
    if (!keys) keys = TraceKey(root, {plan::MakeColumn(column)});
  }
  return keys;
}

class PastQuery {
 public:
  PastQuery(const CompiledView& view, const Position& position, const PartitionScope& scope,
            const work::Executor& executor, const table::Exchange& output)
      : table_(*view.table),
        scope_(scope),
        output_(output),
        root_(QueryToRecompute(view)),
        slicing_key_(AnySlicingKey(*root_)) {
    plan::VisitNodes(*root_, [&](const plan::Node& node) {
      if (!node.As<plan::Scan>()) return;
      const auto& source = dynamic_cast<const scan::IcebergSource&>(*node.As<plan::Scan>()->source);
      inputs_[&node] = scan::AsInputs(iceberg::PlanScan(
          *source.table->metadata,
          SavedManifests(table_).Load(*position.FindSource(source.FullName())),
          {.filter = scan::PruningFilter(*root_, node), .stop = executor.stop()}));
      is_large_ |= scan::Batch::All(inputs_[&node]).Rows() > executor.rows_per_unit() / 4;
    });
  }

  work::Piece PieceOf(HashSlice slice) const {
    work::Piece piece{.unit = [=, this] { return UnitOf(slice); }, .is_large = is_large_};
    if (slicing_key_)
      piece.split = [=, this] { return slice.Split([this](auto half) { return PieceOf(half); }); };
    return piece;
  }

 private:
  work::Unit UnitOf(HashSlice slice) const {
    scan::Reader reader;
    const std::string query = plan::PrintQuery(*root_, [&](const plan::Node& node) {
      std::string rows = reader.ReadScan(node, scan::Batch::All(inputs_.at(&node)));
      if (!slicing_key_ || !slicing_key_->contains(&node)) return rows;
      return slice.Of(rows, Join(slicing_key_->at(&node), ", ", plan::PrintExpr));
    });
    const std::vector<iceberg::Field>& fields = table_.CurrentSchema().fields;
    const std::string columns = Join(fields, ", ", [&](const iceberg::Field& field) {
      return Format("CAST({} AS {}) AS {}",
                    plan::ColumnName(root_->columns[&field - fields.data()].id),
                    plan::PrintType(scan::ReadType(field)), scan::FieldName(field.id));
    });
    const std::string rows = WithDigests(table_, Format("SELECT {} FROM ({})", columns, query));
    return output_.Write(reader.Finish(InScope(reader, rows)));
  }

  // The result is filtered rather than the sources, so the check does not rest on tracing the key.
  std::string InScope(scan::Reader& reader, const std::string& rows) const {
    if (scope_.is_complement && scope_.listed.empty()) return rows;
    std::vector<std::string> matches;
    for (const iceberg::PartitionField& field : table_.DefaultSpec().fields) {
      const work::Term term =
          table::PartitionTerm(field.transform, table_.FindField(field.source_id)->type,
                               scan::FieldName(field.source_id));
      matches.push_back(Format("{} IS NOT DISTINCT FROM v{}", term.sql, matches.size()));
    }
    const std::vector<Row> listed(scope_.listed.begin(), scope_.listed.end());
    return Format("SELECT * FROM ({}) {} JOIN ({}) ON {}", rows,
                  scope_.is_complement ? "ANTI" : "SEMI",
                  reader.Constants(table::PartitionTypes(table_), listed), Join(matches, " AND "));
  }

  const iceberg::TableMetadata& table_;
  const PartitionScope& scope_;
  const table::Exchange& output_;
  const plan::NodePtr root_;
  const std::optional<ScanKeys> slicing_key_;
  std::map<const plan::Node*, std::vector<scan::Input>> inputs_;
  bool is_large_ = false;
};

}  // namespace

void RunQueryAt(const CompiledView& view, const Position& position, const PartitionScope& scope,
                work::Executor& executor, table::Exchange& rows) {
  const PastQuery query(view, position, scope, executor, rows);
  rows.Finish(executor.Run({query.PieceOf({})}));
}

}  // namespace freshet::view
