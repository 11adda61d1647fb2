#include "statements/session.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/name_case.h"
#include "sql/parser.h"
#include "statements/catalog_statements.h"
#include "statements/deadline.h"
#include "statements/describe.h"
#include "statements/dml_statements.h"
#include "statements/files_statements.h"
#include "statements/logical_view_statements.h"
#include "statements/open_transaction.h"
#include "statements/query.h"
#include "statements/session_statements.h"
#include "statements/show_statements.h"
#include "statements/stream_statements.h"
#include "statements/table_statements.h"
#include "statements/task_statements.h"
#include "statements/transaction_statements.h"
#include "statements/upkeep_statements.h"
#include "statements/view_statements.h"
#include "storage/waiting.h"

namespace freshet::statements {
namespace {

void Handle(Context&, const sql::EmptyStatement&) {}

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
    RunQuery(timed, timed.Bind(query));
  });
}

}  // namespace

Session::Session(Service& service, int64_t connection_id, std::string user)
    : service_(service),
      connection_id_(connection_id),
      user_(std::move(user)),
      catalog_(catalog::kDefaultCatalog),
      settings_(service.global_settings()) {}

Session::Session(Session&&) noexcept = default;
Session::~Session() = default;

void Session::Execute(std::string_view sql, ResultSink& sink, const std::stop_token& stop) {
  try {
    const storage::StopScope scope(stop);
    Context context{service_, *this, sink, stop, settings_, NowMicros()};
    const sql::Statement parsed = sql::Parse(sql);
    if (!std::holds_alternative<sql::ShowWarnings>(parsed)) warnings_.clear();
    if (transaction_) CheckFitsTransaction(parsed);
    std::visit([&](const auto& statement) { Handle(context, statement); }, parsed);
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    Fail(ErrorKind::kOutOfMemory, "The statement ran out of memory");
  } catch (const std::exception& error) {
    Fail(ErrorKind::kInternal, "Internal error: {}", error.what());
  }
}

void Session::Use(std::string_view name) {
  // An external catalog's nested namespace has dots of its own, so only the first one separates.
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) {
    Use(catalog_, std::string(name));
  } else {
    Use(std::string(name.substr(0, dot)), std::string(name.substr(dot + 1)));
  }
}

void Session::Use(const std::string& catalog, const std::string& database) {
  const std::shared_ptr<catalog::Catalog> found = service_.catalogs().Get(catalog);
  const std::string stored = catalog::StoredName(service_.catalogs(), catalog, database);
  const bool is_system = IsInformationSchema(database);
  if (!database.empty() && !is_system) {
    const std::vector<std::string> databases = DatabaseNames(*found);
    if (!std::ranges::contains(databases, stored)) {
      catalog::FailUnknownDatabase(catalog, database, databases);
    }
  }
  catalog_ = catalog;
  database_ = is_system ? kInformationSchema : stored;
}

void Session::JoinRun(TaskRun& run, std::string catalog, std::string database) {
  task_run_ = &run;
  catalog_ = std::move(catalog);
  database_ = std::move(database);
}

bool Session::autocommit() const { return std::get<bool>(settings_.Get("autocommit")); }

std::unique_ptr<OpenTransaction> Session::SetTransaction(
    std::unique_ptr<OpenTransaction> transaction) {
  return std::exchange(transaction_, std::move(transaction));
}

TypedValue Session::UserVariable(std::string_view name) const {
  const auto found = user_variables_.find(ToLower(name));
  // Its creator may have had one, in whose place every run would quietly write NULL.
  if (task_run_ && found == user_variables_.end()) {
    Fail(ErrorKind::kInvalid,
         "Variable '@{}' is not set. A task has only the @variables that its body sets", name);
  }
  return found == user_variables_.end() ? TypedValue{} : found->second;
}

void Session::SetUserVariable(std::string_view name, TypedValue value) {
  user_variables_[ToLower(name)] = std::move(value);
}

}  // namespace freshet::statements
