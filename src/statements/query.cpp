#include "statements/query.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/budget.h"
#include "base/error.h"
#include "base/log.h"
#include "base/profile.h"
#include "base/strings.h"
#include "engine/database.h"
#include "plan/calls.h"
#include "plan/dictionaries.h"
#include "plan/display.h"
#include "plan/rewrite/thin_joins.h"
#include "plan/walk.h"
#include "scan/open_source.h"
#include "scan/small_chunks.h"
#include "scan/snapshot_query.h"
#include "scan/sources.h"
#include "statements/deadline.h"
#include "statements/groups/admission.h"
#include "statements/prepared.h"
#include "statements/rewriting.h"
#include "statements/service.h"
#include "storage/cache/caches.h"
#include "table/dictionary/encoded_plan.h"
#include "table/write/tables.h"
#include "work/scratch.h"

namespace freshet::statements {
namespace {

constexpr int64_t kMegabyte = int64_t{1} << 20;
constexpr int64_t kShortLease = 32 * kMegabyte;
constexpr int64_t kShortInput = 2 * kMegabyte;
constexpr int64_t kLeasePerThread = 96 * kMegabyte;
constexpr int64_t kExpansion = 8;  // How many times their size in files rows may take in memory.

std::string NameOfQuery(const Context& context) {
  return Format("the query of connection {}", context.session.connection_id());
}

bool HoldsRows(const plan::Node& root) {
  bool holds_rows = false;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    const auto* sort = node.As<plan::Sort>();
    holds_rows |= node.As<plan::Join>() || node.As<plan::Aggregate>() || node.As<plan::Window>() ||
                  node.As<plan::SetOperation>() || (sort && !sort->keys.empty());
  });
  return holds_rows;
}

// Those of the tables that it reads.
std::set<std::string> DatabasesRead(const plan::Node& root) {
  std::set<std::string> databases;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    const auto* scan = node.As<plan::Scan>();
    if (scan && !scan->source->database.empty()) databases.insert(scan->source->database);
  });
  return databases;
}

// Whether it only reads constants and system tables, and multiplies no rows. No resource group
// holds up such a query, as it may be the one that asks why the group is full.
bool IsIncidental(const plan::Node& root) {
  bool does_work = false;
  plan::VisitNodes(root, [&](const plan::Node& node) {
    const auto* scan = node.As<plan::Scan>();
    does_work |= node.As<plan::Unnest>() || node.As<plan::Join>() ||
                 (scan && !dynamic_cast<const scan::RowsSource*>(scan->source.get()));
    for (const plan::ExprPtr& expr : plan::ExprsOf(node)) {
      plan::VisitExprs(expr, [&](const plan::Expr& part) { does_work |= IsCall(part, "sleep"); });
    }
  });
  return !does_work;
}

// The lease to try first. A query that only streams rows through may be held up by its client for
// long, so it gets no more than reading needs.
int64_t FirstLease(const plan::Node& root, int64_t input_bytes, int64_t most_bytes) {
  if (input_bytes < kShortInput) return kShortLease;
  const int64_t half = std::max(most_bytes / 2, kShortLease);
  return HoldsRows(root) ? half : std::min(half, 2 * kLeasePerThread);
}

// A query that runs out of memory before its first row is run again with all that there is, and
// one that runs out of disk with the disk cache's space. One that cannot repay what it borrowed is
// run again without.
void Stream(const Context& context, const plan::Node& root, const std::stop_token& stop,
            const std::function<void(const Row&)>& consume) {
  Budget& budget = context.service.budget();
  const auto plan_files = [&] { return scan::PlanSnapshotQuery(root, stop); };
  scan::SnapshotQuery planned = InProfileStep("Plan files", plan_files);
  bool has_rows = false, has_had_full_disk = false, has_had_all = false;
  const std::shared_ptr<Workload> workload = Workload::Current();
  workload->RequireRoom(planned.query.input_rows);
  const int64_t most_bytes = budget.MostBytes(workload->terms());
  int64_t bytes = FirstLease(root, planned.input_bytes, most_bytes);
  bool is_first = true;
  auto threads = static_cast<int>(bytes / kLeasePerThread);
  bool borrows = planned.input_bytes > bytes / kExpansion && HoldsRows(root);
  while (true) {
    const auto start = std::chrono::steady_clock::now();
    bool is_reduced = false;
    try {
      const work::Scratch scratch(context.service.spill_dir());
      LeaseRequest request{bytes, threads, bytes == kShortLease, NameOfQuery(context), stop};
      if (is_first) request.least_bytes = ReducedLeaseBytes(planned.input_bytes);
      if (is_first && request.is_short && IsIncidental(root)) {
        request.workload = std::make_shared<Workload>(WorkTerms{.kind = WorkTerms::Kind::kQuery});
      }
      const Lease lease = InProfileStep("Wait for memory", [&] { return budget.Acquire(request); });
      is_reduced = lease.is_reduced();
      const ProfileStep step(is_first ? "Run" : "Run again");
      CountInProfile({"lease", lease.bytes(), ProfileCounter::Kind::kMostBytes});
      engine::Database database(lease, scratch.path() + "/spill", stop);
      database.Prepare(planned.query, scan::kReaders, /*may_recur=*/true);
      if (std::exchange(borrows, false)) database.Borrow(budget.Borrow(NameOfQuery(context)));
      try {
        return database.Stream(planned.query.select, [&](const Row& row) {
          if (!std::exchange(has_rows, true)) lease.MarkStreaming();
          consume(row);
        });
      } catch (const Error&) {
        if (!database.is_overdrawn()) throw;
        Log(LogLevel::kInfo, NameOfQuery(context) + " is run again without borrowed memory");
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kDiskFull && !std::exchange(has_had_full_disk, true) &&
          storage::YieldDiskCache(start) && !has_rows) {
        continue;
      }
      if (error.kind() != ErrorKind::kOutOfMemory) throw;
      workload->RequireRoom();
      if (has_rows || has_had_all) {
        Fail(ErrorKind::kOutOfMemory, "{}. The query does not fit {}.", error.what(),
             budget.DescribeMostBytes(workload->terms()));
      }
      is_first = false;
      if (is_reduced) continue;
      has_had_all = true;
      bytes = most_bytes;
      threads = 1;
      const scan::SmallChunks small(/*is_wanted=*/true);
      planned = InProfileStep("Plan files", plan_files);
    }
  }
}

void StreamThinned(const Context& context, const plan::NodePtr& root, const std::stop_token& stop,
                   const std::function<void(const Row&)>& consume) {
  const auto estimate = [&](const plan::Node& within, const plan::Node& scan) {
    std::optional<int64_t> rows;
    if (dynamic_cast<const scan::IcebergSource*>(scan.As<plan::Scan>()->source.get())) {
      rows = scan::Batch::All(scan::InputsOfScan(within, scan, stop)).Rows();
    }
    return rows;
  };
  const auto run = [&](const plan::NodePtr& query) {
    const ProfileStep step("Count a joined table's rows");
    int64_t count = 0;
    Stream(context, *query, stop, [&](const Row& row) { count = std::get<int64_t>(row.front()); });
    return count;
  };
  Stream(context, *plan::ThinJoins(root, {estimate, run}), stop, consume);
}

void StreamInTime(const Context& context, const plan::NodePtr& root,
                  const std::function<void(const Row&)>& consume) {
  RunInTime(context, "query_timeout", "query", [&](const std::stop_token& stop) {
    std::optional<Admission> admission;
    if (!IsIncidental(*root)) {
      Context timed = context;
      timed.stop = stop;
      admission.emplace(timed, WorkTerms::Kind::kQuery, NameOfQuery(context), DatabasesRead(*root));
    }
    if (EncodingJoins(*root).empty()) return StreamThinned(context, root, stop, consume);
    table::Tables& tables = context.service.tables();
    const auto executor = tables.NewExecutor(NameOfQuery(context), stop, MemoryPool::kQuery);
    Stream(context, *table::WithKeysEncoded(root, {&tables}, *executor), stop, consume);
  });
}

}  // namespace

void Handle(Context& context, const sql::QueryStatement& statement) {
  context.ApplyHints(statement.settings);
  sql::Query query = *statement.query;
  // JDBC drivers set this for Statement.setMaxRows.
  const int64_t limit = std::get<int64_t>(context.settings.Get("sql_select_limit"));
  if (!query.limit && limit < INT64_MAX) query.limit = limit;
  // Binding counts too, as it may wait for a remote catalog.
  RunInTime(context, "query_timeout", "query", [&](const std::stop_token& stop) {
    Context timed = context;
    timed.stop = stop;
    const plan::BoundQuery bound = timed.Bind(query);
    timed.sink.SetOrigins(TraceOrigins(*bound.root));
    RunWithViews(timed, bound);
  });
}

void RunQuery(const Context& context, const plan::BoundQuery& query,
              const plan::BoundQuery* fallback) {
  std::vector<ResultColumn> columns;
  for (const plan::Column& column : query.root->columns)
    columns.push_back({column.name, column.type});
  // Not before there is something to send, so that most errors come instead of a result.
  bool has_begun = false;
  const auto begin = [&] {
    if (!std::exchange(has_begun, true)) context.sink.Begin(columns);
  };
  try {
    StreamInTime(context, plan::AsClientsSee(query.root), [&](const Row& row) {
      begin();
      context.sink.Add(row);
    });
  } catch (const Error& error) {
    if (!fallback || has_begun || context.stop.stop_requested() ||
        error.kind() == ErrorKind::kInternal) {
      throw;
    }
    Log(LogLevel::kWarning, Format("{} is run again without materialized views: {}",
                                   NameOfQuery(context), error.what()));
    const ProfileStep step("Fall back to the tables");
    return RunQuery(context, *fallback);
  }
  begin();
}

std::vector<Row> CollectRows(const Context& context, const plan::BoundQuery& query) {
  std::vector<Row> rows;
  StreamInTime(context, query.root, [&](const Row& row) { rows.push_back(row); });
  return rows;
}

TypedValue Evaluate(const Context& context, const plan::BoundQuery& query) {
  const plan::NodePtr root = plan::WithNestedAsText(query.root);
  TypedValue result{.type = root->columns.front().type};
  StreamInTime(context, root, [&](const Row& row) { result.value = row.front(); });
  return result;
}

}  // namespace freshet::statements
