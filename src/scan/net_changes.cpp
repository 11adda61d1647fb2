// Only fingerprints and row ids are grouped. The rows that do not cancel are then fetched by id, so
// memory does not depend on their width.

#include "scan/net_changes.h"

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/change_feed.h"
#include "scan/commit_order.h"
#include "scan/repeated.h"
#include "scan/stamps.h"

namespace freshet::scan {
namespace {

std::string Netted(const std::string& rows, const char* key) {
  return Format(
      "SELECT hi, lo, min(row_id) AS row_id, sum(weight)::BIGINT AS weight, "
      "max(place) FILTER (weight > 0) AS place FROM ({}) GROUP BY {}",
      rows, key);
}

class NetReader {
 public:
  NetReader(Reader& reader, const plan::Node& scan, std::span<const Input> inputs,
            const OrderedChanges* order)
      : reader_(reader),
        scan_(scan),
        wanted_(scan.As<plan::Scan>()->source_columns),
        source_(dynamic_cast<const IcebergSource&>(*scan.As<plan::Scan>()->source)),
        batch_(Batch::All(inputs)),
        order_(order),
        has_stamps_(order && source_.catalog == catalog::kDefaultCatalog) {}

  std::string Read() {
    const int change_type = std::ssize(source_.fields);
    std::vector<std::string> columns = {"1"};
    for (size_t i = 0; i < wanted_.size(); ++i) {
      const std::string term = wanted_[i] < change_type ? "r." + plan::ColumnName(wanted_[i])
                               : wanted_[i] == change_type
                                   ? "CASE WHEN r.weight > 0 THEN 'INSERT' ELSE 'DELETE' END"
                                   : "CASE WHEN r.weight > 0 THEN r.place ELSE -1 END";
      columns.push_back(Format("{} AS {}", term, plan::ColumnName(scan_.columns[i].id)));
    }
    return Format("SELECT {} FROM ({}) r", Join(columns, ", "),
                  batch_.OnlyAdds() ? Added() : Consolidated());
  }

 private:
  std::string Place(const std::string& stamp) const {
    return order_ ? order_->OrderTerm(has_stamps_ ? stamp : "NULL") : "1::BIGINT";
  }

  // The wanted fields, each with its index as its id, and the stamp with the id after the last.
  std::string Rows(bool with_stamp) {
    std::vector<iceberg::Field> fields = source_.fields;
    std::vector<int> indexes = wanted_;
    std::erase_if(indexes, [&](int index) { return index >= std::ssize(fields); });
    if (with_stamp) indexes.push_back(std::ssize(fields));
    fields.push_back(StampField());
    const auto source = std::make_shared<IcebergSource>(source_.table, source_.time_zone, fields);
    std::vector<plan::Column> columns;
    columns.reserve(indexes.size());
    for (const int index : indexes) columns.push_back({index, "", source->columns[index].type});
    return reader_.ReadScan(*plan::MakeNode(plan::Scan{source, indexes}, {}, columns), batch_);
  }

  std::string Added() {
    return Format("SELECT *, {} AS place FROM ({})",
                  Place(plan::ColumnName(std::ssize(source_.fields))), Rows(has_stamps_));
  }

  std::string Fingerprints() {
    for (const plan::SourceColumn& column : source_.columns) {
      if (column.unreadable_because.empty()) continue;
      Fail(ErrorKind::kUnsupported,
           "Finding a table's changes compares whole rows, but the column '{}' cannot be read: {}",
           column.name, column.unreadable_because);
    }
    std::vector<iceberg::Field> fields = source_.fields;
    const std::string values =
        Join(fields, "", [](const iceberg::Field& field) { return ", " + FieldName(field.id); });
    if (has_stamps_) fields.push_back(StampField());
    return Format(
        "SELECT print.hi, print.lo, row_id, weight, {} AS place, {} AS step FROM "
        "(SELECT *, freshet_fingerprint({}::BIGINT, true{}) AS print FROM ({}))",
        Place(FieldName(StampField().id)), order_ ? order_->StepTerm() : "0", RandomBits() >> 1,
        values, reader_.Read(*source_.table->metadata, fields, batch_));
  }

  // Each distinct row as often as its weights add up to, with that sum as its weight.
  std::string Consolidated() {
    std::string net = Fingerprints();
    if (order_ && order_->HasSteps()) net = Netted(net, "hi, lo, step");
    const std::string distinct = Format(
        "SELECT * FROM (SELECT * EXCLUDE (weight) FROM ({})) "
        "JOIN (SELECT row_id, weight, place FROM ({}) WHERE weight <> 0) USING (row_id)",
        Rows(/*with_stamp=*/false), Netted(net, "hi, lo"));
    return Repeated(distinct, "abs(weight)");
  }

  Reader& reader_;
  const plan::Node& scan_;
  const std::vector<int>& wanted_;
  const IcebergSource& source_;
  const Batch batch_;
  const OrderedChanges* order_;
  const bool has_stamps_;
};

}  // namespace

std::vector<Input> ChangedInputs(const ChangesSource& source, const iceberg::ScanOptions& options) {
  const iceberg::TableMetadata& table = *source.table->metadata;
  const auto from = source.before ? std::optional(source.before->id) : std::nullopt;
  FileFeed feed = ChangedFiles(table, iceberg::LoadManifests(table, source.before), from,
                               source.snapshot, {.scan = options});
  std::vector<Input> inputs;
  inputs.reserve(feed.changes.size());
  for (iceberg::FileChange& change : feed.changes) inputs.push_back({std::move(change)});
  return inputs;
}

std::string ReadNetChanges(Reader& reader, const plan::Node& scan, std::span<const Input> inputs,
                           const OrderedChanges* order) {
  return NetReader(reader, scan, inputs, order).Read();
}

}  // namespace freshet::scan
