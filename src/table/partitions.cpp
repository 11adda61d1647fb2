#include "table/partitions.h"

namespace freshet::table {
namespace {

using iceberg::Filter;
using iceberg::FilterOp;

// Keeps every file of the wanted partitions, and lets most other manifests go unread.
Filter Covering(const iceberg::TableMetadata& table, const PartitionSet& wanted) {
  std::vector<Filter> conditions;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    const iceberg::ColumnRange range = SourceRangeOf(table, conditions.size(), wanted);
    std::vector<Filter> limits;
    if (range.all_null) limits.push_back(Filter::False());
    if (range.lower) limits.push_back(Filter::Leaf(field.source_id, FilterOp::kGe, {*range.lower}));
    if (range.upper) limits.push_back(Filter::Leaf(field.source_id, FilterOp::kLe, {*range.upper}));
    conditions.push_back(
        Filter::Or({Filter::And(std::move(limits)),
                    range.may_have_null ? Filter::Leaf(field.source_id, FilterOp::kIsNull)
                                        : Filter::False()}));
  }
  return Filter::And(std::move(conditions));
}

}  // namespace

iceberg::ColumnRange SourceRangeOf(const iceberg::TableMetadata& table, size_t index,
                                   const PartitionSet& partitions) {
  std::set<Value> values;
  for (const Row& partition : partitions) values.insert(partition[index]);
  const bool has_null = values.erase(Value()) > 0;
  if (values.empty()) return {.may_have_null = has_null, .all_null = true};
  const iceberg::PartitionField& field = table.DefaultSpec().fields[index];
  iceberg::ColumnRange range = iceberg::SourceRange(
      field.transform, table.FindField(field.source_id)->type, *values.begin(), *values.rbegin());
  range.may_have_null = has_null;
  return range;
}

PartitionedFiles ListPartitions(const iceberg::TableMetadata& table, const PartitionSet* wanted,
                                const std::stop_token& stop) {
  const iceberg::ManifestSet state = iceberg::LoadManifests(table, table.CurrentSnapshot());
  const iceberg::ScanOptions options{.filter = wanted ? Covering(table, *wanted) : Filter::True(),
                                     .stop = stop};
  const auto is_wanted = [&](const Row& row) { return !wanted || wanted->contains(row); };
  PartitionedFiles partitions;
  for (scan::Input& input : scan::AsInputs(iceberg::PlanScan(table, state, options))) {
    input.partition = input.file().partition;
    if (is_wanted(*input.partition)) partitions[*input.partition].data.push_back(input);
  }
  for (const iceberg::DataFilePtr& file : iceberg::LiveDeleteFiles(table, state, options)) {
    if (is_wanted(file->partition)) partitions[file->partition].deletes.push_back(file);
  }
  return partitions;
}

}  // namespace freshet::table
