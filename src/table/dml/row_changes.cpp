// The decisions are spooled. The rows that they update or delete are removed, and the updated and
// inserted ones then go the way of any insert.

#include "table/dml/row_changes.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/snapshot_query.h"
#include "table/dictionary/encoded_plan.h"
#include "table/dml/decisions.h"
#include "table/dml/spool.h"
#include "table/dml/spread_decisions.h"
#include "table/nanoseconds.h"
#include "table/printed_scan.h"
#include "table/write/query_piece.h"
#include "table/write/removal.h"

namespace freshet::table {
namespace {

using plan::ColumnName;
using Kind = RowAction::Kind;

class Changer {
 public:
  Changer(const iceberg::TableMetadata& table, const Rules& rules, const RowChanges& plan,
          const StagingOptions& options, work::Executor& executor)
      : table_(table),
        rules_(rules),
        plan_(plan),
        options_(options),
        executor_(executor),
        decisions_(PlanDecisions(rules, plan, options.environment, executor.stop())),
        spool_(*WithKeysEncoded(decisions_.root, options.dictionaries, executor), executor) {
    if (executor.is_spread()) spread_.emplace(decisions_, spool_, executor);
  }

  ChangedRows Change() {
    ChangedRows result{.affected = Survey()};
    Removal removal = RemoveRows(table_, touched_.inputs, Chooser(), executor_);
    // Where there is a key, only a rival for the same one counts, and the commit looks for those.
    removal.forbids_rival_rows = !rules_.IsKeyed() && !IndexesOf({Kind::kInsert}).empty();
    result.changes.emplace_back(std::move(removal));
    if (result.affected == 0 || IndexesOf({Kind::kUpdate, Kind::kInsert}).empty()) return result;
    try {
      Staged staged = Stage(table_, NewRows(), options_, executor_);
      result.changes.push_back(std::move(staged.change));
      result.counts = std::move(staged.counts);
    } catch (...) {
      Discard(result.changes.front());
      throw;
    }
    return result;
  }

 private:
  std::vector<int> IndexesOf(std::initializer_list<Kind> kinds) const {
    std::vector<int> indexes;
    for (int i = 0; i < std::ssize(plan_.actions); ++i) {
      if (std::ranges::contains(kinds, plan_.actions[i].kind)) indexes.push_back(i);
    }
    return indexes;
  }

  std::string Takes(std::initializer_list<Kind> kinds) const {
    return plan::PrintExpr(IsOneOf(decisions_.action, IndexesOf(kinds)));
  }

  // For each file, or none, or a part of one: its index, and how many actions and repeats it has.
  std::vector<Row> CountByFile() const {
    const std::string id = ColumnName(decisions_.row_id.id);
    const auto count = [&](const std::string& rows) {
      return Format("SELECT {0} >> {1}, count(*) FILTER ({2}), {3} FROM ({4}) GROUP BY 1", id,
                    scan::kPositionBits, Takes({Kind::kUpdate, Kind::kDelete, Kind::kInsert}),
                    plan_.is_joined ? Format("count({0}) - count(DISTINCT {0})", id) : "0::BIGINT",
                    rows);
    };
    if (spread_) return spread_->Survey(count, !IndexesOf({Kind::kInsert}).empty());
    return Collect(executor_, [&](scan::Reader& reader) {
      return count(spool_.Read(reader, {decisions_.row_id, decisions_.action}));
    });
  }

  // Finds the files that lose rows, and whether any row comes twice. Counts the rows affected.
  int64_t Survey() {
    int64_t affected = 0;
    std::set<int64_t> touched;
    for (const Row& row : CountByFile()) {
      const int64_t actions = std::get<int64_t>(row[1]), repeats = std::get<int64_t>(row[2]);
      has_repeats_ |= repeats > 0;
      affected += actions - repeats;
      if (!IsNull(row[0]) && actions > 0) touched.insert(std::get<int64_t>(row[0]));
    }
    touched_.origins.assign_range(touched);
    for (const int64_t index : touched) touched_.inputs.push_back(decisions_.files[index]);
    if (has_repeats_ && plan_.refuses_repeats) {
      Fail(ErrorKind::kInvalid,
           "MERGE matched a row of the target with more than one row of the source. Leave one "
           "source row for each, as with GROUP BY or QUALIFY");
    }
    return affected;
  }

  RowChooser Chooser() const {
    if (spread_) return spread_->Chooser(touched_, Takes({Kind::kUpdate, Kind::kDelete}));
    return [this](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT old_id AS row_id FROM ({}) WHERE old_id >= {} AND old_id < {}",
                    Decided(reader, {}, {Kind::kUpdate, Kind::kDelete}), batch.begin, batch.end);
    };
  }

  // The spooled rows with such actions, and `old_id`: the row id among the touched files.
  std::string Decided(scan::Reader& reader, std::vector<plan::Column> columns,
                      std::initializer_list<Kind> kinds) const {
    if (columns.empty()) columns = {decisions_.row_id, decisions_.action};
    const std::string id = ColumnName(decisions_.row_id.id);
    std::vector<std::string> new_indexes(std::max<size_t>(decisions_.files.size(), 1), "0");
    for (size_t i = 0; i < touched_.origins.size(); ++i) {
      new_indexes[touched_.origins[i]] = std::to_string(i);
    }
    const std::string file =
        scan::PerFile(new_indexes, Format("({} >> {})", id, scan::kPositionBits));
    return Format("SELECT *, (({})::BIGINT << {}) + ({} & {}) AS old_id FROM ({}) WHERE {}", file,
                  scan::kPositionBits, id, (int64_t{1} << scan::kPositionBits) - 1,
                  spool_.Read(reader, columns), Takes(kinds));
  }

  std::string PrintNewRows(scan::Reader& reader, const std::map<int, plan::Column>& kept) const {
    reader.AddSetup(engine::kKeepJoinOrder);
    std::string rows = Decided(reader, decisions_.root->columns, {Kind::kUpdate, Kind::kInsert});
    if (has_repeats_) {
      rows = Format(
          "FROM ({}) SEMI JOIN (SELECT min(spool_row) AS one FROM ({}) GROUP BY {}) "
          "ON spool_row = one",
          rows, spool_.Read(reader, {decisions_.row_id}), ColumnName(decisions_.row_id.id));
    }
    if (kept.empty()) return rows;
    return Format(
        "FROM (SELECT row_id{} FROM ({})) RIGHT JOIN ({}) ON row_id = old_id", KeptItems(kept),
        reader.Read(table_, KeptFields(table_, kept), scan::Batch::All(touched_.inputs)), rows);
  }

  Feed NewRows() const {
    Feed feed{.next_column_id = decisions_.next_column_id,
              .sequence = plan::MakeColumn(decisions_.sequence)};
    if (decisions_.defect) feed.defect = plan::MakeColumn(*decisions_.defect);
    for (const auto& [field, column] : decisions_.values) {
      feed.values.emplace(field, plan::MakeColumn(column));
    }
    std::vector<plan::Column> columns = decisions_.root->columns;
    std::map<int, plan::Column> kept;
    for (const ColumnRules& column : rules_.columns) {
      const auto keepers = decisions_.keepers.find(column.field.id);
      if (keepers == decisions_.keepers.end()) continue;
      const plan::Column old{.id = feed.next_column_id++, .type = column.type};
      columns.push_back(kept[column.field.id] = old);
      feed.stored_values.emplace(
          column.field.id,
          OnlyIf(IsOneOf(decisions_.action, keepers->second), plan::MakeColumn(old)));
    }
    if (spread_) {
      const plan::ExprPtr is_new =
          IsOneOf(decisions_.action, IndexesOf({Kind::kUpdate, Kind::kInsert}));
      feed.root =
          spread_->NewRows(table_, touched_, is_new, has_repeats_, kept, feed.next_column_id);
      return feed;
    }
    feed.root = PrintedScan(
        std::move(columns), spool_.bytes() + (kept.empty() ? 0 : scan::InputBytes(touched_.inputs)),
        [this, kept](scan::Reader& reader) { return PrintNewRows(reader, kept); });
    return feed;
  }

  const iceberg::TableMetadata& table_;
  const Rules& rules_;
  const RowChanges& plan_;
  const StagingOptions& options_;
  work::Executor& executor_;
  const Decisions decisions_;
  const Spool spool_;
  std::optional<SpreadDecisions> spread_;

  TouchedFiles touched_;
  bool has_repeats_ = false;
};

}  // namespace

TargetSource::TargetSource(const catalog::TablePtr& version, std::string zone)
    : IcebergSource(version, std::move(zone)) {
  columns.push_back({kRowId, kBigInt});
}

ChangedRows ChangeRows(const catalog::TablePtr& table, const RowChanges& plan,
                       StagingOptions options, work::Executor& executor) {
  const ProfileStep step("Change rows");
  const Rules rules = ReadRules(*table->metadata);
  if (std::ranges::contains(plan.actions, Kind::kUpdate, &RowAction::kind)) {
    RefuseNanoseconds(*table->metadata, "Updating");
  }
  options.stops_at_bad_row = true;
  return Changer(*table->metadata, rules, plan, options, executor).Change();
}

}  // namespace freshet::table
