#include "table/write/staging.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/profile.h"
#include "table/definition/partitioning.h"
#include "table/dictionary/encoded_plan.h"
#include "table/dictionary/input_lookups.h"
#include "table/sink.h"
#include "table/spread/placed_plan.h"
#include "table/write/conform.h"
#include "table/write/expressions.h"
#include "table/write/inputs.h"

namespace freshet::table {
namespace {

std::optional<int> MergeCondition(const Rules& rules, const Inputs& inputs,
                                  const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (rules.model != KeyModel::kPrimary && rules.model != KeyModel::kUnique) {
    Fail(ErrorKind::kInvalid, "merge_condition needs a PRIMARY KEY or UNIQUE KEY table");
  }
  const ColumnRules& column = FindColumn(rules, name);
  const int field = column.field.id;
  const char* fault = std::ranges::contains(rules.key, field)            ? "is part of the key"
                      : !column.type.HasOrder()                          ? "has no order"
                      : std::ranges::contains(inputs.kept_fields, field) ? "is not written"
                                                                         : nullptr;
  if (fault) {
    Fail(ErrorKind::kInvalid, "Column `{}` cannot be the merge_condition, as it {}", name, fault);
  }
  return field;
}

void AddAdmissions(const iceberg::TableMetadata& table, const Rules& rules,
                   const StagingOptions& options, Inputs& inputs) {
  if (const plan::ExprPtr admits = ReadPartitioning(table).Admits(ColumnsOf(rules))) {
    inputs.admissions.push_back({admits, "no partition of the table holds it"});
  }
  if (options.admitted) {
    inputs.admissions.push_back({options.admitted, "it is outside the chosen partitions"});
  }
}

RowCounts Count(work::Outcome outcome) {
  const auto texts = [&](NoteCategory category) {
    std::vector<std::string> all;
    for (engine::Note& note : outcome.notes[category].first) all.push_back(std::move(note.text));
    return all;
  };
  RowCounts counts{.bad = outcome.notes[kBadRowNote].count,
                   .unselected = outcome.notes[kUnselectedNote].count,
                   .nulled_values = outcome.notes[kNulledNote].count,
                   .bad_rows = texts(kBadRowNote),
                   .nulled = texts(kNulledNote)};
  for (const work::WrittenFile& file : outcome.files) counts.staged += file.rows;
  return counts;
}

}  // namespace

Feed FeedOf(plan::NodePtr root, plan::ColumnId next_column_id, const std::vector<int>& field_ids) {
  Ensure(root->columns.size() == field_ids.size(), "each column of a feed has a field");
  Feed feed{.root = std::move(root), .next_column_id = next_column_id};
  for (size_t i = 0; i < field_ids.size(); ++i) {
    feed.values.emplace(field_ids[i], plan::MakeColumn(feed.root->columns[i]));
  }
  return feed;
}

bool RowCounts::Exceeds(double max_filter_ratio) const {
  return bad > 0 && static_cast<double>(bad) / static_cast<double>(bad + staged) > max_filter_ratio;
}

iceberg::TableMetadata StagingLayout(const iceberg::TableMetadata& table) {
  iceberg::TableMetadata layout{.format_version = table.format_version,
                                .location = table.location,
                                .last_column_id = table.last_column_id,
                                .schemas = {table.CurrentSchema()},
                                .current_schema_id = table.current_schema_id,
                                .specs = {{}},
                                .properties = table.properties};
  for (iceberg::Field& field : layout.schemas.front().fields) field.required = false;
  return layout;
}

Staged Stage(const iceberg::TableMetadata& table, const Feed& feed, const StagingOptions& options,
             work::Executor& executor) {
  const ProfileStep step("Stage rows");
  const Rules rules = ReadRules(table);
  Inputs inputs = GatherInputs(rules, feed, options);
  JoinLookups(rules, options, inputs);
  AddAdmissions(table, rules, options, inputs);
  const std::optional<int> merge_condition = MergeCondition(rules, inputs, options.merge_condition);

  const iceberg::TableMetadata layout = StagingLayout(table);
  const bool merges = rules.MergesAtCommit() && !options.has_new_keys;
  const Sink sink = merges ? Sink(layout, StagedFields()) : Sink(table, {}, options.codec);
  const auto write = [&](engine::Query query, int64_t first_place) {
    query.select = ConformRows(rules, inputs, options, query.select, first_place);
    return sink.WriteRows(std::move(query), std::nullopt);
  };
  const auto notes = options.stops_at_bad_row ? std::nullopt : std::optional<int>(kBadRowNote);
  const plan::NodePtr root = WithKeysEncoded(inputs.root, options.dictionaries, executor, notes);
  const bool keeps_order = rules.MergesAtCommit() && !inputs.sequence;
  work::Outcome outcome = PlacedPlan(*root, executor, notes).Run(write, keeps_order);
  std::vector<iceberg::DataFile> files;
  sink.Describe(outcome, iceberg::FileContent::kData, files);

  RowCounts counts = Count(std::move(outcome));
  step.AddRows(counts.staged);
  if (!merges) return {Append{std::move(files)}, std::move(counts)};
  return {Upsert{std::move(files), inputs.kept_fields, merge_condition, options.codec},
          std::move(counts)};
}

}  // namespace freshet::table
