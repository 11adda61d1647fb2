// For a query Q of filters, projections and UNION ALL:   change(Q(T)) = net(Q(change(T)))
// For any other:                                         change(Q(T)) = net(Q(T) - Q(old T))

#include "view/stream/stream_source.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/rewrite/ties.h"
#include "plan/walk.h"
#include "scan/commit_order.h"
#include "scan/net_changes.h"
#include "scan/repeated.h"
#include "view/stream/marks.h"
#include "view/stream/unread.h"

namespace freshet::view {
namespace {

using plan::ColumnName;
using plan::NodePtr;

constexpr const char* kChangeType = "_change_type";
constexpr const char* kChangeOrder = "_change_order";

// A table's rows in files that have been chosen: its changes, or its rows at the position.
struct ChosenRows : scan::CustomSource {
  std::string Read(scan::Reader& reader, const plan::Node& scan, int64_t& bytes) const override {
    const NodePtr own =
        plan::MakeNode(plan::Scan{table, scan.As<plan::Scan>()->source_columns}, {}, scan.columns);
    bytes += scan::InputBytes(Inputs());
    return ReadNetChanges(reader, *own, Inputs(), order ? &*order : nullptr);
  }

  std::span<const scan::Input> Inputs() const { return order ? order->inputs() : files; }

  std::shared_ptr<const scan::IcebergSource> table;
  std::vector<scan::Input> files;  // Unless there is an `order`.
  std::optional<scan::OrderedChanges> order;
};

const scan::IcebergSource& TableOf(const plan::Node& scan) {
  return dynamic_cast<const scan::IcebergSource&>(*scan.As<plan::Scan>()->source);
}

// Gives SELECTs of the query's columns, and then `mark` as marks.h has it.
class ChangePrinter {
 public:
  ChangePrinter(const StreamSource& source, scan::Reader& reader, bool is_ordered, int64_t& bytes)
      : source_(source),
        root_(source.query.bound.root),
        reader_(reader),
        is_ordered_(is_ordered),
        bytes_(bytes),
        maker_(source.query.bound.next_column_id) {}

  std::string Print() { return WhyCompared(*root_).empty() ? Mapped() : Compared(); }

 private:
  Unread UnreadOf(const plan::Node& scan) const {
    const auto named = std::ranges::find(source_.query.tables, TableOf(scan).table,
                                         [](const auto& entry) { return entry.second.table; });
    return {source_.stream, named->first, *named->second.table, source_.stop};
  }

  // The scan over other files, with the mark as one more column. Only its own fields are compared.
  NodePtr Choose(const plan::Node& scan, const std::shared_ptr<ChosenRows>& chosen) {
    const scan::IcebergSource& table = TableOf(scan);
    std::vector<iceberg::Field> fields;
    plan::Scan op{chosen};
    for (const int index : scan.As<plan::Scan>()->source_columns) {
      op.source_columns.push_back(std::ssize(fields));
      fields.push_back(table.fields[index]);
    }
    op.source_columns.push_back(std::ssize(fields) + 1);
    chosen->table = std::make_shared<scan::IcebergSource>(table.table, table.time_zone, fields);
    std::vector<plan::Column> columns = scan.columns;
    columns.push_back(maker_.Make(kBigInt));
    return plan::MakeNode(std::move(op), {}, std::move(columns));
  }

  MarkedRows ChangesOf(const NodePtr& scan) {
    const auto chosen = std::make_shared<ChosenRows>();
    if (is_ordered_) {
      chosen->order = UnreadOf(*scan).InOrder();
    } else {
      chosen->files = UnreadOf(*scan).Changes();
    }
    const NodePtr rows = Choose(*scan, chosen);
    return {rows, plan::MakeColumn(rows->columns.back()),
            !scan::Batch::All(chosen->Inputs()).OnlyAdds()};
  }

  NodePtr AtPosition(const NodePtr& node) {
    if (!node->As<plan::Scan>()) return node;
    const auto chosen = std::make_shared<ChosenRows>();
    chosen->files = UnreadOf(*node).OldRows();
    return plan::Keep(Choose(*node, chosen), node->columns);
  }

  std::string Columns() const {
    return Join(root_->columns, "",
                [](const auto& column) { return ColumnName(column.id) + ", "; });
  }

  std::string Select(const NodePtr& rows, const plan::ExprPtr& mark) {
    return Format("SELECT {}{}::BIGINT AS mark FROM ({})", Columns(), plan::PrintExpr(mark),
                  scan::PrintSnapshotQuery(reader_, *rows, source_.stop, bytes_));
  }

  std::string Netted(const std::string& rows) const {
    const std::string distinct = Format(
        "SELECT {0}sum(sign(mark))::BIGINT AS weight, max(mark) AS latest FROM ({1}) GROUP BY ALL",
        Columns(), rows);
    return Format("SELECT {}CASE WHEN weight > 0 THEN latest ELSE -1 END AS mark FROM ({})",
                  Columns(), scan::Repeated(distinct, "abs(weight)"));
  }

  std::string Fingerprinted(const MarkedRows& marked) {
    return Format("SELECT *, freshet_fingerprint({}::BIGINT, {}true) AS print FROM ({})", seed_,
                  Columns(), Select(marked.rows, marked.mark));
  }

  // Rows may be wide, so only those are grouped of which some copies cancel and some remain. There
  // are seldom any, and then the last read ends at once.
  std::string NettedByFingerprint(const MarkedRows& marked) {
    const std::string both_ways = Format(
        "SELECT print.hi, print.lo, sum(sign(mark)) AS weight FROM ({}) "
        "GROUP BY ALL HAVING abs(sum(sign(mark))) < count(*)",
        Fingerprinted(marked));
    const auto joined = [&](const char* kind, const char* others) {
      return Format("SELECT {}mark FROM ({}) r {} JOIN {} ON r.print.hi = hi AND r.print.lo = lo",
                    Columns(), Fingerprinted(marked), kind, others);
    };
    const std::string untouched = joined("ANTI", "both_ways");
    return Format("WITH both_ways AS MATERIALIZED ({}) {} UNION ALL {}", both_ways, untouched,
                  Netted(joined("SEMI", "(FROM both_ways WHERE weight <> 0)")));
  }

  std::string Mapped() {
    const MarkedRows marked =
        MarkCarrier(maker_, std::bind_front(&ChangePrinter::ChangesOf, this), true)
            .CarryToRoot(root_);
    const bool may_cancel = marked.may_delete && !root_->As<plan::Scan>();
    return may_cancel ? NettedByFingerprint(marked) : Select(marked.rows, marked.mark);
  }

  std::string Compared() {
    const auto has_changed = [&](const auto& entry) {
      return !Unread(source_.stream, entry.first, *entry.second.table, source_.stop)
                  .Changes()
                  .empty();
    };
    const bool is_at_start = source_.stream.position.is_at_start;
    if (!is_at_start && std::ranges::none_of(source_.query.tables, has_changed)) {
      return Select(plan::MakeEmpty(root_->columns), plan::MakeInteger(1));
    }
    // The old rows must come out as they did when they were new.
    const NodePtr query = plan::BreakTies(root_, maker_);
    std::string now = Select(query, plan::MakeInteger(1));
    if (is_at_start) return now;
    const NodePtr old =
        plan::ReplaceNodes(query, std::bind_front(&ChangePrinter::AtPosition, this));
    return Netted(Format("{} UNION ALL {}", now, Select(old, plan::MakeInteger(-1))));
  }

  const StreamSource& source_;
  const NodePtr root_;
  scan::Reader& reader_;
  const bool is_ordered_;
  int64_t& bytes_;
  plan::ColumnMaker maker_;
  const uint64_t seed_ = RandomBits() >> 1;
};

const char* WhyNotMapped(const plan::Node& node) {
  if (std::ranges::any_of(plan::ExprsOf(node), plan::HasSubquery)) return "a subquery";
  if (const auto* sort = node.As<plan::Sort>()) {
    return sort->limit || sort->offset > 0 ? "a LIMIT" : "";
  }
  if (const auto* set = node.As<plan::SetOperation>()) {
    return set->kind == plan::SetKind::kUnion && set->all ? "" : "a set operation";
  }
  if (node.As<plan::Join>()) return "a join";
  if (node.As<plan::Aggregate>()) return "an aggregate";
  if (node.As<plan::Window>() || node.As<plan::TopK>()) return "a window function";
  return node.As<plan::Values>() ? "constant rows" : "";
}

}  // namespace

std::string WhyCompared(const plan::Node& root) {
  std::string cause;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    if (cause.empty()) cause = WhyNotMapped(node);
  });
  return cause;
}

void CheckStreamColumns(const plan::Node& root) {
  for (const plan::Column& column : root.columns) {
    if (EqualsIgnoreCase(column.name, kChangeType) || EqualsIgnoreCase(column.name, kChangeOrder)) {
      Fail(ErrorKind::kUnsupported,
           "A stream's source cannot have a column named {}. Use a view that renames it",
           column.name);
    }
  }
}

StreamSource::StreamSource(table::Stream at, StreamQuery until, std::stop_token token)
    : stream(std::move(at)), query(std::move(until)), stop(std::move(token)) {
  CheckStreamColumns(*query.bound.root);
  catalog = catalog::kDefaultCatalog;
  database = stream.version->database;
  name = stream.version->name;
  for (const plan::Column& column : query.bound.root->columns) {
    columns.push_back({column.name, column.type});
  }
  columns.push_back({.name = kChangeType, .type = kVarchar, .is_hidden = true});
  columns.push_back({.name = kChangeOrder, .type = kBigInt, .is_hidden = true});
}

std::string StreamSource::Read(scan::Reader& reader, const plan::Node& scan, int64_t& bytes) const {
  const std::vector<int>& wanted = scan.As<plan::Scan>()->source_columns;
  std::vector<std::string> items = {"1"};
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string term = wanted[i] == order_column() ? "r.mark"
                             : wanted[i] == type_column()
                                 ? "CASE WHEN r.mark < 0 THEN 'DELETE' ELSE 'INSERT' END"
                                 : "r." + ColumnName(query.bound.root->columns[wanted[i]].id);
    items.push_back(Format("{} AS {}", term, ColumnName(scan.columns[i].id)));
  }
  const bool is_ordered = std::ranges::contains(wanted, order_column());
  return Format("SELECT {} FROM ({}) r", Join(items, ", "),
                ChangePrinter(*this, reader, is_ordered, bytes).Print());
}

std::shared_ptr<const StreamSource> StreamOf(const plan::Node& node) {
  const auto* scan = node.As<plan::Scan>();
  return scan ? std::dynamic_pointer_cast<const StreamSource>(scan->source) : nullptr;
}

}  // namespace freshet::view
