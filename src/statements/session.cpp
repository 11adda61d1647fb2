#include "statements/session.h"

#include <algorithm>
#include <utility>

#include "access/accounts.h"
#include "base/activity.h"
#include "base/clock.h"
#include "base/current_error.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/shutdown.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/name_case.h"
#include "catalog/names.h"
#include "sql/is_one_of.h"
#include "sql/parameters.h"
#include "sql/parser.h"
#include "statements/access/access_statements.h"
#include "statements/access/authorize.h"
#include "statements/catalog_statements.h"
#include "statements/config_statements.h"
#include "statements/connection_statements.h"
#include "statements/deadline.h"
#include "statements/describe.h"
#include "statements/dml_statements.h"
#include "statements/explain_statement.h"
#include "statements/files_statements.h"
#include "statements/groups/admission.h"
#include "statements/groups/group_statements.h"
#include "statements/logical_view_statements.h"
#include "statements/monitor/monitor.h"
#include "statements/open_transaction.h"
#include "statements/processes.h"
#include "statements/profile_statements.h"
#include "statements/query.h"
#include "statements/rewriting.h"
#include "statements/session_statements.h"
#include "statements/show_statements.h"
#include "statements/statement_audit.h"
#include "statements/stream_statements.h"
#include "statements/table_statements.h"
#include "statements/task_statements.h"
#include "statements/transaction_statements.h"
#include "statements/upkeep_statements.h"
#include "statements/view_statements.h"
#include "storage/waiting.h"

namespace freshet::statements {
namespace {

void RunParsed(Context& context, const sql::Statement& statement);

void Handle(Context&, const sql::EmptyStatement&) {}

void RunPrepared(Context& context, const PreparedText& prepared,
                 const std::vector<sql::Literal>& parameters) {
  const sql::Statement statement =
      InProfileStep("Parse", [&] { return sql::ParseWithParameters(prepared.text, parameters); });
  if (sql::IsOneOf<sql::Use, sql::SetCatalog>(statement)) return RunParsed(context, statement);
  context.session.InDatabaseOf(prepared, [&] { RunParsed(context, statement); });
}

void Handle(Context& context, const sql::ExecutePrepared& statement) {
  std::vector<sql::Literal> parameters;
  for (const std::string& name : statement.variables) {
    auto [value, type] = context.session.UserVariable(name);
    parameters.push_back({std::move(value), type});
  }
  RunPrepared(context, FindPrepared(context.session, statement.name), parameters);
}

void RunParsed(Context& context, const sql::Statement& statement) {
  // What EXECUTE runs comes here too, and may be SHOW WARNINGS.
  if (!sql::IsOneOf<sql::ShowWarnings, sql::ExecutePrepared>(statement)) {
    context.session.SetWarnings({});
  }
  if (context.session.transaction()) CheckFitsTransaction(statement);
  if (HasProfile(statement)) context.profile->Publish();
  RunInItsTime(context, statement, [&](Context& timed) {
    if (!Authorize(timed, statement)) return;
    timed.authorize_again = [&] { Authorize(timed, statement); };
    std::visit([&](const auto& known) { Handle(timed, known); }, statement);
  });
  context.profile->Finish(IsProfileWanted(context.settings, context.profile->nanos()));
}

void DescribeResult(Context& context, const sql::QueryStatement& statement, StatementShape& shape) {
  context.ApplyHints(statement.settings);
  RunInTime(context, "query_timeout", "query", [&](const std::stop_token& stop) {
    Context timed = context;
    timed.stop = stop;
    try {
      const plan::NodePtr root = timed.Bind(*statement.query).root;
      for (const plan::Column& column : root->columns) {
        const bool is_open = column.type == kNullType && shape.parameters > 0;
        shape.columns.push_back({column.name, is_open ? kVarchar : column.type});
      }
      shape.origins = TraceOrigins(*root);
    } catch (const Error& error) {
      // Any other error may be the stand-ins' fault. If not, running the statement repeats it.
      if (shape.parameters == 0 || catalog::IsUnknownName(error) || stop.stop_requested()) throw;
    }
  });
}

Error WithCauseOfStop(const Error& error, const Session& session, bool is_by_caller) {
  const char* cause = nullptr;
  if (CurrentShutdownPhase() == ShutdownPhase::kAbandoning) {
    cause = "The server is shutting down";
  } else if (!is_by_caller) {
    cause = "KILL interrupted the statement";
  } else if (session.process() && session.process()->has_socket()) {
    cause = "The client has gone";
  }
  return cause ? Error(error.kind(), Format("{}. {}", cause, error.what())) : error;
}

// Lists a statement as running for as long as it lives.
class Running {
 public:
  Running(Process* process, std::string_view sql, const std::string& query_id,
          const std::stop_source& stop)
      : process_(process) {
    if (process_ == nullptr) return;
    process_->Begin(sql, query_id, stop);
    process_->SetProgress([&meter = meter_.emplace()] { return meter.Read(); });
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    if (process_) process_->End();
  }

 private:
  Process* process_;
  std::optional<ProgressMeter> meter_;
};

struct NoRows final : ResultSink {
  void Begin(std::span<const ResultColumn> /*columns*/) override {}
  void Add(std::span<const Value> /*row*/) override {}
};

}  // namespace

Session::Session(Service& service, int64_t connection_id, access::Identity identity)
    : service_(service),
      connection_id_(connection_id),
      identity_(std::move(identity)),
      catalog_(catalog::kDefaultCatalog),
      settings_(service.global_settings()) {}

Session::Session(Session&&) noexcept = default;
Session::~Session() = default;

void Session::Execute(std::string_view sql, ResultSink& sink, const std::stop_token& stop) {
  Run("statement", sql, sink, stop, [&](Context& context) {
    RunParsed(context, InProfileStep("Parse", [&] { return sql::Parse(sql); }));
  });
}

void Session::Execute(const PreparedText& prepared, const std::vector<sql::Literal>& parameters,
                      ResultSink& sink, const std::stop_token& stop) {
  Run("statement", prepared.text, sink, stop,
      [&](Context& context) { RunPrepared(context, prepared, parameters); });
}

StatementShape Session::Describe(std::string_view sql, const std::stop_token& stop) {
  StatementShape shape;
  NoRows sink;
  Run("prepare", sql, sink, stop, [&](Context& context) {
    const sql::Template parsed = sql::ParseTemplate(sql);
    shape.parameters = parsed.parameters;
    if (const auto* query = std::get_if<sql::QueryStatement>(&parsed.statement)) {
      DescribeResult(context, *query, shape);
    }
  });
  return shape;
}

void Session::Run(const char* kind, std::string_view sql, ResultSink& sink,
                  const std::stop_token& stop, const std::function<void(Context&)>& work) {
  std::stop_source own;
  const std::stop_callback forward(stop, [&] { own.request_stop(); });
  const std::string query_id = RandomUuid();
  StatementAudit audit(*this, kind, query_id, sql, sink);
  const auto activity = std::make_shared<Activity>(Format("query {} of {}", query_id, user()));
  const ActivityScope working_for(task_run_ ? Activity::Current() : activity.get());
  ProfiledWork profile(service_.profiles(),
                       {.query_id = query_id, .user = user(), .statement = sql});
  const auto start = std::chrono::steady_clock::now();
  std::optional<Error> error;
  try {
    if (!task_run_ && !transaction_) RequireServing();
    const Running running(process_, sql, query_id, own);
    const storage::StopScope scope(own.get_token());
    Context context{service_, *this, audit, own.get_token(), settings_, NowMicros()};
    const Admission admission(context, query_id);
    context.profile = &profile;
    const access::Acting acting(context.rights);
    work(context);
  } catch (const std::exception&) {
    error = CurrentError();
  }
  service_.monitor().CountStatement(std::chrono::steady_clock::now() - start, error.has_value());
  // Preparing SELECT last_query_id() must not change its answer.
  if (std::string_view(kind) != "prepare") last_query_id_ = query_id;
  const ProfileUsage usage = profile.usage();
  audit.SetPeaks(usage.peak_memory_bytes, usage.peak_spill_bytes);
  if (!error) return;
  if (error->kind() == ErrorKind::kCancelled && own.stop_requested()) {
    error = WithCauseOfStop(*error, *this, /*is_by_caller=*/stop.stop_requested());
  }
  audit.Fail(*error);
  profile.Finish(/*is_wanted=*/true, error->what());
  diagnostics_ = {.error = error};
  throw Error(*error);
}

access::Rights Session::rights() const { return service_.accounts().RightsOf(identity_); }

void Session::Attach(Process& process) {
  process_ = &process;
  process_->SetDatabase(catalog_, database_);
}

void Session::Reset() {
  transaction_.reset();
  settings_ = service_.global_settings();
  identity_.roles.reset();
  user_variables_.clear();
  prepared_.clear();
  diagnostics_ = {};
}

void Session::SetWarnings(std::vector<std::string> warnings, int64_t count) {
  count = std::max(count, std::ssize(warnings));
  diagnostics_ = {std::move(warnings), count};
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
  const access::Rights user = rights();
  const access::Acting acting(user);
  const std::string stored = catalog::StoredName(service_.catalogs(), catalog, database);
  user.RequireVisible(database.empty() ? access::Object::Catalog(catalog)
                                       : access::Object::Database(catalog, stored));
  const std::shared_ptr<catalog::Catalog> found = service_.catalogs().Get(catalog);
  const bool is_system = IsInformationSchema(database);
  if (!database.empty() && !is_system) {
    const std::vector<std::string> databases = DatabaseNames(*found);
    if (!std::ranges::contains(databases, stored)) {
      catalog::FailUnknownDatabase(catalog, database, databases);
    }
  }
  catalog_ = catalog;
  database_ = is_system ? kInformationSchema : stored;
  if (process_) process_->SetDatabase(catalog_, database_);
}

void Session::InDatabaseOf(const PreparedText& prepared, const std::function<void()>& work) {
  if (prepared.catalog == catalog_ && prepared.database == database_) return work();
  const auto go_back = [catalog = std::exchange(catalog_, prepared.catalog),
                        database = std::exchange(database_, prepared.database)](Session* session) {
    session->catalog_ = catalog;
    session->database_ = database;
    if (session->process_) session->process_->SetDatabase(catalog, database);
  };
  const std::unique_ptr<Session, decltype(go_back)> visit(this, go_back);
  work();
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
