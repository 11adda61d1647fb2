#include "view/lifetime.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "scan/snapshot_query.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "view/partitioning.h"

namespace freshet::view {
namespace {

// The partitions as a table: their columns, and `__freshet_index`.
class PartitionTable final : public plan::Resolver {
 public:
  PartitionTable(const CompiledView& view, const std::vector<Row>& partitions) {
    table_->name = "p";
    for (const iceberg::PartitionField& field : view.table->DefaultSpec().fields) {
      const iceberg::Field& column = *view.table->FindField(field.source_id);
      table_->columns.push_back({column.name, *iceberg::SqlType(column)});
    }
    table_->columns.push_back({"__freshet_index", kBigInt});
    for (const Row& partition : partitions) {
      const int64_t index = std::ssize(table_->rows);
      table_->rows.emplace_back(PartitionStart(*view.table, partition)).emplace_back(index);
    }
  }

  std::shared_ptr<const plan::Source> Resolve(const std::vector<std::string>& /*name*/) override {
    if (std::exchange(is_used_, true)) Fail(ErrorKind::kUnsupported, "It may not read a table");
    return table_;
  }

 private:
  std::shared_ptr<scan::RowsSource> table_ = std::make_shared<scan::RowsSource>();
  bool is_used_ = false;
};

// How much time one value of the first partition column stands for.
std::string TimeUnit(const CompiledView& view, Type type) {
  const PartitionItem& item = view.view.definition.partition_by.front();
  if (!item.unit.empty()) return item.unit;
  for (const ViewScan& scan : view.scans) {
    if (!scan.key || !IsCall(*scan.key->front(), "date_trunc")) continue;
    if (const auto* unit = std::get_if<std::string>(&scan.key->front()->args.front()->value))
      return *unit;
  }
  return type == kDateTime ? "second" : "day";
}

// A partition lives for as long as any part of it is within the time to live. One that holds no
// time at all is kept.
std::string TtlCondition(const CompiledView& view) {
  const PartitionItem& item = view.view.definition.partition_by.front();
  const Type type =
      *iceberg::SqlType(*view.table->FindField(view.table->DefaultSpec().fields.front().source_id));
  if (!type.IsTemporal() && type != kVarchar) {
    Fail(ErrorKind::kInvalid, "The first partition column must hold dates, but '{}' is {}",
         item.column, TypeName(type));
  }
  const std::string column = sql::QuoteName(item.column);
  return Format("coalesce({} >= date_trunc({}, now() - INTERVAL {}), true)",
                item.date_format.empty()
                    ? Format("CAST({} AS DATETIME)", column)
                    : Format("str2date({}, {})", column, sql::QuoteString(item.date_format)),
                sql::QuoteString(TimeUnit(view, type)), view.options.partitions.ttl);
}

// For each property that is set, a query for the indexes of the partitions that it keeps.
std::vector<plan::NodePtr> BindConditions(const CompiledView& view,
                                          const std::vector<Row>& partitions, int64_t now) {
  std::vector<plan::NodePtr> queries;
  const auto bind = [&](const char* property, const auto& condition) {
    try {
      sql::Query query = *sql::ParseQuery("SELECT __freshet_index FROM p");
      std::get<sql::Select>(query.body).where = sql::ParseExpression(condition());
      PartitionTable table(view, partitions);
      plan::BindContext context{
          .resolver = &table,
          .environment = {.time_zone = view.view.definition.time_zone, .now = now}};
      queries.push_back(plan::Bind(query, context).root);
    } catch (const Error& error) {
      Fail(error.kind(), "In the property '{}', which sees only the partition columns: {}",
           property, error.what());
    }
  };
  const PartitionOptions& options = view.options.partitions;
  if (!options.ttl.empty()) bind("partition_ttl", [&] { return TtlCondition(view); });
  if (!options.condition.empty())
    bind("partition_retention_condition", [&] { return options.condition; });
  return queries;
}

}  // namespace

void CheckPartitionOptions(const CompiledView& view) {
  const PartitionOptions& options = view.options.partitions;
  if (options == PartitionOptions()) return;
  if (view.single_position) {
    Fail(ErrorKind::kUnsupported,
         "partition_ttl, partition_ttl_number, partition_retention_condition and "
         "auto_refresh_partitions_limit are not supported for this view, as {}",
         view.view.definition.partition_by.empty() ? "it is not partitioned"
                                                   : "its partitions cannot be computed apart");
  }
  const std::string& format = view.view.definition.partition_by.front().date_format;
  if (std::max(options.newest_kept, options.newest_refreshed) > 0 &&
      (format.find("%Y") > format.find("%m") || format.find("%m") > format.find("%d"))) {
    Fail(ErrorKind::kUnsupported,
         "Counting the newest partitions is not supported for the format '{}', which does not sort "
         "by date",
         format);
  }
  BindConditions(view, {}, 0);
}

table::PartitionSet FindRetired(const CompiledView& view, const table::PartitionSet& partitions,
                                int64_t now, work::Executor& executor) {
  const std::vector<Row> listed(partitions.begin(), partitions.end());
  std::vector<work::Piece> pieces;
  for (const plan::NodePtr& query : BindConditions(view, listed, now)) {
    pieces.push_back({[&, query] {
      return work::Unit{scan::PlanSnapshotQuery(*query, executor.stop()).query};
    }});
  }
  const size_t conditions = pieces.size();
  std::vector<size_t> met(listed.size());
  for (const Row& row : executor.Run(std::move(pieces)).rows)
    ++met.at(std::get<int64_t>(row.front()));

  table::PartitionSet retired;
  const int64_t most = view.options.partitions.newest_kept;
  for (int64_t i = std::ssize(listed) - 1, kept = 0; i >= 0; --i) {
    if (met[i] < conditions || (most > 0 && ++kept > most)) retired.insert(listed[i]);
  }
  return retired;
}

}  // namespace freshet::view
