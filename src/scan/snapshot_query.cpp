#include "scan/snapshot_query.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/strings.h"
#include "plan/constants.h"
#include "plan/printer.h"
#include "plan/rewrite/implied_conditions.h"
#include "plan/rewrite/narrow_decimals.h"
#include "scan/net_changes.h"
#include "scan/pruning.h"
#include "scan/reader.h"
#include "scan/sources.h"
#include "scan/stamps.h"

namespace freshet::scan {
namespace {

std::string ReadRows(Reader& reader, const plan::Node& root, const plan::Node& scan,
                     const RowsSource& source, int64_t& bytes) {
  const std::vector<int>& wanted = scan.As<plan::Scan>()->source_columns;
  const std::vector<Row> rows = source.ReadFor(root, scan);
  std::vector<Type> types;
  std::vector<std::string> columns = {"1"};
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Type type = scan.columns[i].type;
    types.push_back(type.IsNested() ? kVarchar : type);
    columns.push_back(Format("v{}{} AS {}", i,
                             type.IsNested() ? "::JSON::" + plan::PrintType(type) : "",
                             plan::ColumnName(scan.columns[i].id)));
    for (const Row& row : rows) {
      const auto* text = std::get_if<std::string>(&row[i]);
      bytes += text ? std::ssize(*text) : 8;
    }
  }
  return Format("SELECT {} FROM ({})", Join(columns, ", "), reader.Constants(types, rows));
}

std::vector<Input> LiveInputs(const IcebergSource& source, iceberg::ScanOptions options) {
  if (std::ranges::contains(source.fields, StampField().id, &iceberg::Field::id)) {
    options.keep_stats.push_back(kPlaceFieldId);
  }
  const iceberg::TableMetadata& table = *source.table->metadata;
  return AsInputs(
      iceberg::PlanScan(table, iceberg::LoadManifests(table, source.snapshot), options));
}

// The files of a query's scans, each listed once.
class ScannedFiles {
 public:
  ScannedFiles(const plan::Node& root, std::stop_token stop)
      : root_(root), stop_(std::move(stop)) {}

  // A plan::MagnitudeOfColumn, from the bounds in the manifests.
  std::optional<double> Magnitude(const plan::Node& scan, size_t column) {
    const plan::Scan& op = *scan.As<plan::Scan>();
    const auto* source = dynamic_cast<const IcebergSource*>(op.source.get());
    if (!source || dynamic_cast<const ChangesSource*>(source)) return {};
    const iceberg::Field& field = source->fields[op.source_columns[column]];
    if (field.type.kind != iceberg::FieldKind::kDecimal) return {};
    if (!with_bounds_.contains(&scan)) with_bounds_[&scan] = List(scan, DecimalFields(op, *source));
    double magnitude = 0;
    for (const Input& input : with_bounds_[&scan]) {
      const iceberg::ColumnRange range = RangeShown(*source, input.file(), field);
      if (range.all_null) continue;
      if (!range.lower || !range.upper) return {};
      for (const Value* bound : {&*range.lower, &*range.upper}) {
        magnitude = std::max(magnitude, std::abs(static_cast<double>(plan::Unscaled(*bound))));
      }
    }
    return magnitude;
  }

  std::vector<Input> Take(const plan::Node& scan) {
    auto listed = with_bounds_.extract(&scan);
    return listed ? std::move(listed.mapped()) : List(scan, {});
  }

 private:
  static std::vector<int> DecimalFields(const plan::Scan& scan, const IcebergSource& source) {
    std::vector<int> ids;
    for (const int column : scan.source_columns) {
      const iceberg::Field& field = source.fields[column];
      if (field.type.kind == iceberg::FieldKind::kDecimal) ids.push_back(field.id);
    }
    return ids;
  }

  std::vector<Input> List(const plan::Node& scan, std::vector<int> keep_stats) const {
    const auto& source = dynamic_cast<const IcebergSource&>(*scan.As<plan::Scan>()->source);
    const iceberg::ScanOptions options{
        .filter = PruningFilter(root_, scan), .keep_stats = std::move(keep_stats), .stop = stop_};
    const auto* changes = dynamic_cast<const ChangesSource*>(&source);
    return changes ? ChangedInputs(*changes, options) : LiveInputs(source, options);
  }

  const plan::Node& root_;
  const std::stop_token stop_;
  std::map<const plan::Node*, std::vector<Input>> with_bounds_;
};

}  // namespace

int64_t InputBytes(std::span<const Input> inputs) {
  int64_t bytes = 0;
  std::set<const iceberg::DataFile*> deletes;
  for (const Input& input : inputs) {
    bytes += input.file().size_bytes;
    for (const auto* side : {&input.change.before, &input.change.after}) {
      if (!*side) continue;
      for (const iceberg::DataFilePtr& file : **side) deletes.insert(file.get());
    }
  }
  for (const iceberg::DataFile* file : deletes) {
    bytes += file->IsDeletionVector() ? file->content_size : file->size_bytes;
  }
  return bytes;
}

std::vector<Input> InputsOfScan(const plan::Node& root, const plan::Node& scan,
                                const std::stop_token& stop) {
  return ScannedFiles(root, stop).Take(scan);
}

SnapshotQuery PlanSnapshotQuery(const plan::Node& root, const std::stop_token& stop,
                                std::optional<int> bad_record_notes) {
  Reader reader;
  reader.bad_record_notes = bad_record_notes;
  int64_t bytes = 0;
  std::string select = PrintSnapshotQuery(reader, root, stop, bytes);
  SnapshotQuery planned{reader.Finish(std::move(select)), bytes};
  planned.query.input_bytes = std::max(planned.query.input_bytes, bytes);
  return planned;
}

std::string PrintSnapshotQuery(Reader& reader, const plan::Node& root, const std::stop_token& stop,
                               int64_t& bytes) {
  ScannedFiles files(root, stop);
  const plan::NodePtr unowned(plan::NodePtr(), &root);
  const plan::NodePtr tuned = plan::NarrowDecimalProducts(
      plan::AddImpliedConditions(unowned),
      [&](const plan::Node& scan, size_t column) { return files.Magnitude(scan, column); });
  return plan::PrintQuery(*tuned, [&](const plan::Node& scan) {
    const plan::Source& source = *scan.As<plan::Scan>()->source;
    if (const auto* rows = dynamic_cast<const RowsSource*>(&source)) {
      return ReadRows(reader, root, scan, *rows, bytes);
    }
    if (const auto* custom = dynamic_cast<const CustomSource*>(&source)) {
      return custom->Read(reader, scan, bytes);
    }
    const std::vector<Input> inputs = files.Take(scan);
    bytes += InputBytes(inputs);
    return dynamic_cast<const ChangesSource*>(&source) ? ReadNetChanges(reader, scan, inputs)
                                                       : reader.ReadScan(scan, Batch::All(inputs));
  });
}

}  // namespace freshet::scan
