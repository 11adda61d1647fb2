#include "statements/view_tasks.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "engine/time_zone.h"
#include "sql/quote.h"
#include "statements/access/owners.h"
#include "statements/groups/admission.h"
#include "statements/profiles.h"
#include "statements/task_run.h"
#include "task/scheduler.h"
#include "view/lake/lake_table.h"
#include "view/properties.h"
#include "view/upstream.h"

namespace freshet::statements {
namespace {

class RunObserver final : public view::RefreshObserver {
 public:
  explicit RunObserver(task::RunContext& run) : run_(run) {}

  std::stop_token stop() const override { return run_.stop(); }
  void OnProgress(int percent) override { run_.SetProgress(percent); }
  void OnReport(const std::string& json) override { run_.SetExtraMessage(json); }
  void OnWait(const std::string& reason) override { run_.SetWaiting(reason); }
  void OnNothingToDo() override { run_.MarkSkipped(); }
  void BeforeCommit(catalog::Transaction& transaction, bool is_last) override {
    is_last ? run_.RecordSuccess(transaction) : run_.RecordProgress(transaction);
  }

 private:
  task::RunContext& run_;
};

// Only the view itself chooses its resource group.
Settings SettingsOfRefresh(Service& service, const view::View& view) {
  Settings global = service.global_settings();
  global.Set("resource_group", "");
  return view::ReadOptions(service.views().Get(view.id).definition.properties, global).settings;
}

void RunRefresh(Service& service, const view::View& view, view::RefreshRequest request,
                task::RunContext& run) {
  const Admission admission(service, SettingsOfRefresh(service, view),
                            {.kind = WorkTerms::Kind::kRefresh,
                             .query_id = run.query_id(),
                             .holder = "the refresh of " + view.FullName(),
                             .stop = run.stop(),
                             .on_long = [&run] { run.MarkLong(); }});
  if (!admission.warning().empty()) {
    request.note += (request.note.empty() ? "" : "; ") + admission.warning();
  }
  RunObserver observer(run);
  const access::Acting acting(RequireOwnerReads(service, service.views().Get(view.id)));
  service.views().Refresh(view.id, request, observer);
}

std::string DescribeRefresh(const view::View& view, const std::string& arguments) {
  return Format("REFRESH MATERIALIZED VIEW {}{}.{}{}",
                view.IsInLake() ? sql::QuoteName(view.catalog) + "." : "",
                sql::QuoteName(view.database), sql::QuoteName(view.name), arguments);
}

// What every run of a view's task does around its `work`.
void Supervise(Service& service, const view::View& view, bool is_whole, task::RunContext& run,
               const std::function<void()>& work) {
  run.SetTimeout(view::ReadOptions(view.definition.properties, service.global_settings())
                     .settings.insert_timeout());
  view::Triggers& triggers = service.views().triggers();
  try {
    ProfiledWork::Run(
        service.profiles(),
        {run.query_id(), ProfileKind::kRefresh, service.accounts().OwnerOf(ObjectOf(view)).user,
         DescribeRefresh(view, ""), run.task_name()},
        work);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) triggers.NoteFailure(view.id);
    throw;
  }
  if (is_whole) triggers.NoteSuccess(view.id);
}

// Refreshes a view for one downstream, and pins the result for those that follow.
class UpstreamJob final : public task::Job {
 public:
  UpstreamJob(Service& service, view::View view, view::RefreshRequest request,
              view::PinnedTables& pins)
      : service_(service), view_(std::move(view)), request_(std::move(request)), pins_(pins) {}

  void Run(task::RunContext& run) override {
    view::RefreshRequest request = request_;
    request.pins = pins_;
    Supervise(service_, view_, true, run, [&] { RunRefresh(service_, view_, request, run); });
    pins_[view_.QualifiedName()] = view::LoadView(service_.catalogs(), view_.id);
  }

 private:
  Service& service_;
  const view::View view_;
  const view::RefreshRequest request_;
  view::PinnedTables& pins_;
};

class RefreshJob final : public task::Job {
 public:
  // `snapshots` are those of the task's run that it is a part of.
  RefreshJob(Service& service, view::View view, view::RefreshRequest request,
             RunSnapshots* snapshots = nullptr)
      : service_(service),
        view_(std::move(view)),
        request_(std::move(request)),
        snapshots_(snapshots) {}

  void Run(task::RunContext& run) override {
    Supervise(service_, view_, std::holds_alternative<std::monostate>(request_.partitions), run,
              [&] { Refresh(run); });
  }

  bool IsPaused() const override {
    try {
      return !service_.views().Get(view_.id).definition.inactive_reason.empty();
    } catch (const Error&) {
      return false;  // The run will report it.
    }
  }

 private:
  void Refresh(task::RunContext& run) const {
    std::string cause;
    if (!request_.cascades) {
      try {
        view::RefreshRequest request = request_;
        request.pins = PinsOfTask();
        RunRefresh(service_, view_, request, run);
        return;
      } catch (const view::MixedStates& mixed) {
        cause = Format(", because {}", mixed.how());
      }
    }
    constexpr int kMostRestarts = 3;
    for (int attempt = 0;; ++attempt) {
      view::RefreshRequest request = request_;
      try {
        RefreshUpstream(run, cause, request);
        RunRefresh(service_, view_, request, run);
        return;
      } catch (const Error& error) {
        // Another engine may expire a pinned snapshot.
        if (attempt == kMostRestarts || error.kind() != ErrorKind::kMissingFile ||
            !view::IsAnyOutdated(service_.catalogs(), request.pins)) {
          throw;
        }
      }
    }
  }

  view::PinnedTables PinsOfTask() const {
    if (!snapshots_) return {};
    return snapshots_->PinsFor(service_.views().Get(view_.id));
  }

  // Leaves in `request` the versions that the view is then to read.
  void RefreshUpstream(task::RunContext& run, const std::string& cause,
                       view::RefreshRequest& request) const {
    const view::View view = service_.views().Get(view_.id);
    service_.views().CheckRequest(view, {});
    const access::Rights owner = RequireOwnerReads(service_, view);
    const view::UpstreamPlan plan = view::PlanUpstream(service_.catalogs(), view, request.cascades);
    if (plan.views.empty()) {
      request.pins = PinsOfTask();
      return;
    }
    std::vector<task::Prerequisite> runs;
    runs.reserve(plan.views.size());
    for (const auto& [upstream, must_agree] : plan.views) {
      if (!must_agree) owner.Require(access::Privilege::kRefresh, ObjectOf(upstream));
      view::RefreshRequest first{
          .note = Format("refreshed for {}, in its run {}", view.FullName(), run.query_id()),
          .is_manual = request.is_manual || must_agree,
          .priority = request.priority};
      runs.push_back({upstream.TaskName(),
                      "a refresh of the upstream view " + upstream.FullName(),
                      {std::make_shared<UpstreamJob>(service_, upstream, first, request.pins)}});
    }
    // Pinned any earlier, a version could be older than what one of the views has read meanwhile.
    const ProfileStep step("Refresh upstream views");
    service_.scheduler().RunFirst(run, runs, [&] {
      request.pins = PinsOfTask();
      request.pins.merge(view::PinTables(service_.catalogs(), plan.tables));
    });
    request.note = Format(
        "first refreshed {}{}",
        Join(plan.views, ", ", [](const auto& item) { return item.view.FullName(); }), cause);
  }

  Service& service_;
  const view::View view_;
  const view::RefreshRequest request_;
  RunSnapshots* const snapshots_;
};

std::string DescribePartitions(const sql::PartitionChoice& choice) {
  const auto quote = [](const sql::PartitionValue& value) {
    return value ? sql::QuoteString(*value) : "NULL";
  };
  if (const auto* range = std::get_if<sql::PartitionRange>(&choice)) {
    return Format(" PARTITION START ({}) END ({})", quote(range->start), quote(range->end));
  }
  std::vector<std::string> parts;
  if (const auto* list = std::get_if<sql::PartitionList>(&choice)) {
    for (const auto& row : list->rows) parts.push_back(Format("({})", Join(row, ", ", quote)));
  } else if (const auto* columns = std::get_if<sql::PartitionColumns>(&choice)) {
    for (const std::string& name : columns->names) {
      parts.push_back(
          Format("{} = {}", sql::QuoteName(name), quote(columns->values[parts.size()])));
    }
  }
  return parts.empty() ? "" : Format(" PARTITION ({})", Join(parts, ", "));
}

task::RunRequest MakeRun(Service& service, const view::View& view,
                         const view::RefreshRequest& request, RunSnapshots* snapshots = nullptr) {
  const std::string arguments = DescribePartitions(request.partitions) +
                                (request.force ? " FORCE" : "") +
                                (request.cascades ? " CASCADE" : "");
  return {.job = std::make_shared<RefreshJob>(service, view, request, snapshots),
          .definition = DescribeRefresh(view, arguments),
          .priority = request.priority,
          .merge_key = arguments,
          .is_untold = request.is_sync};
}

}  // namespace

bool Cascades(const view::View& view) {
  return view::ReadOptions(view.definition.properties).cascades;
}

void PutViewTask(Service& service, const view::View& view, bool is_new) {
  // The commits of a cascade would trigger the next one.
  const view::RefreshRequest request{.cascades =
                                         Cascades(view) && !view.definition.follows_commits};
  task::Task task{.name = view.TaskName(),
                  .database = view.database,
                  .definition = DescribeRefresh(view, ""),
                  .create_time = view.definition.create_time,
                  .job = std::make_shared<RefreshJob>(service, view, request),
                  .catalog = view.catalog};
  if (const std::optional<view::RefreshSchedule>& schedule = view.definition.schedule) {
    task.schedule = {.interval_seconds = schedule->seconds};
    if (schedule->start) {
      task.schedule->start =
          engine::ToUtc(ParseDateTime(*schedule->start).value(), view.definition.time_zone);
    }
  }
  service.scheduler().Put(std::move(task));
  service.views().triggers().Put(view, is_new);
}

std::string SubmitRefresh(Service& service, const view::View& view,
                          const view::RefreshRequest& request) {
  return service.scheduler().Submit(view.TaskName(), MakeRun(service, view, request));
}

std::string RefreshWithin(Service& service, const view::View& view, view::RefreshRequest request,
                          TaskRun& run) {
  request.is_sync = true;
  request.note = Format("refreshed for the task {}, in its run {}", run.context.task_name(),
                        run.context.query_id());
  return service.scheduler().RunWithin(run.context,
                                       {view.TaskName(), "a refresh of " + view.FullName(),
                                        MakeRun(service, view, request, &run.snapshots)});
}

}  // namespace freshet::statements
