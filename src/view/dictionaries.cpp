#include "view/dictionaries.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/sources.h"
#include "table/slices.h"

namespace freshet::view {

std::string SourceName(const plan::Node& scan) {
  return dynamic_cast<const scan::IcebergSource&>(*scan.As<plan::Scan>()->source).FullName();
}

DictionaryUse::DictionaryUse(const plan::Node& query) {
  std::set<std::string> read;
  plan::VisitNodes(query, [&](const plan::Node& node) {
    const auto* scan = node.As<plan::Scan>();
    if (!scan) return;
    const std::string name = SourceName(node);
    (IsLookedUp(node) ? only_looked_up : read).insert(name);
    if (scan->lookup == plan::Lookup::kEncoding) encoded.insert(name);
  });
  for (const std::string& name : read) only_looked_up.erase(name);
}

void CheckDictionaryUse(const plan::Node& query) {
  const DictionaryUse use(query);
  for (const std::string& name : use.encoded) {
    if (use.only_looked_up.contains(name)) continue;
    Fail(ErrorKind::kUnsupported,
         "A materialized view that adds keys to {} with dict_encode cannot also read it as a table "
         "or with null_if_not_exist. Do that in a second view, over this one.",
         name);
  }
}

// State that has a dictionary's own columns may record that a key was missing, for a row that has
// not needed it so far.
bool IgnoresNewKeys(const plan::Node& scan, const plan::Node* normal_form) {
  if (scan.As<plan::Scan>()->lookup != plan::Lookup::kStrict || !normal_form)
    return IsLookedUp(scan);
  const std::set<plan::ColumnId> own = plan::IdsOf(scan.columns);
  const auto is_own = [&](const plan::Column& column) { return own.contains(column.id); };
  const auto shows_own = [&](const plan::NamedExpr& key) {
    return key.expr->kind == plan::ExprKind::kColumn && own.contains(key.expr->column);
  };
  bool is_stored = false;
  plan::VisitNodes(*normal_form, [&](const plan::Node& node) {
    if (const auto* aggregate = node.As<plan::Aggregate>()) {
      is_stored |= std::ranges::any_of(aggregate->keys, shows_own);
    } else if (node.As<plan::Window>() || node.As<plan::TopK>()) {
      is_stored |= std::ranges::any_of(node.columns, is_own);
    }
  });
  return !is_stored;
}

bool OnlyGainsRows(const plan::Node& scan, std::span<const scan::Input> changes,
                   work::Executor& executor) {
  const scan::Batch all = scan::Batch::All(changes);
  if (all.OnlyAdds()) return true;
  const std::string columns = Join(scan.columns, "", [](const plan::Column& column) {
    return ", " + plan::ColumnName(column.id);
  });
  const auto hashed = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT {}weight, freshet_fingerprint(0, true{}).hi AS hi FROM ({})",
                  table::ToSpooled(scan.columns), columns, reader.ReadScan(scan, batch));
  };
  try {
    const int64_t slices = executor.is_spread() ? table::CountSlices(all.Rows(), executor) : 1;
    const table::SlicedRows rows(changes, hashed, slices, executor);
    const auto find_loss = [&](const table::Slice& slice) {
      scan::Reader reader;
      return work::Unit{
          reader.Finish(Format("SELECT 1 FROM (SELECT sum(weight) AS net{} FROM ({}) GROUP BY ALL) "
                               "WHERE net < 0 LIMIT 1",
                               columns, rows.Read(reader, slice)))};
    };
    return executor.Run(table::PiecesOf(table::Slice().Cut(slices), find_loss)).rows.empty();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
    return false;
  }
}

}  // namespace freshet::view
