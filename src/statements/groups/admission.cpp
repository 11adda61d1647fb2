#include "statements/groups/admission.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "statements/groups/resource_groups.h"
#include "statements/processes.h"
#include "statements/task_run.h"

namespace freshet::statements {
namespace {

thread_local bool has_turn_in_group = false;

// From "10.0.0.1:80" or "[::1]:80".
std::string WithoutPort(const std::string& endpoint) {
  if (endpoint.starts_with('[')) return endpoint.substr(1, endpoint.find(']') - 1);
  return std::ranges::count(endpoint, ':') == 1 ? endpoint.substr(0, endpoint.find(':')) : endpoint;
}

GroupDefinition GroupByDefault(const ResourceGroups& groups, Applicant& applicant) {
  if (applicant.kind == WorkTerms::Kind::kRefresh) return groups.Find(kDefaultViewGroup).value();
  applicant.traits.query_type = applicant.kind == WorkTerms::Kind::kQuery ? "SELECT" : "INSERT";
  return groups.Classify(applicant.traits);
}

void ApplyVariables(const Settings& settings, WorkTerms& terms) {
  const int64_t bytes = settings.Integer("query_mem_limit");
  if (bytes > 0 && bytes < terms.bytes.most) terms.bytes = {bytes, "query_mem_limit"};
  if (const int64_t threads = settings.parallelism(); threads > 0) {
    terms.threads = {threads, "pipeline_dop"};
  }
  terms.may_spill = settings.Flag("enable_spill");
  terms.least_spread_bytes = settings.Integer("ray_min_input_bytes");
  terms.remote_unit_bytes = settings.Integer("ray_unit_memory");
  terms.most_remote_units = settings.Integer("ray_max_units");
}

Applicant ApplicantOf(const Context& context, WorkTerms::Kind kind, std::string query_id,
                      std::string holder, std::set<std::string> databases) {
  Applicant applicant{kind, std::move(query_id), std::move(holder), TraitsOfSession(context),
                      context.stop};
  if (!databases.empty()) applicant.traits.databases = std::move(databases);
  if (TaskRun* run = context.session.task_run()) {
    applicant.on_long = [run] { run->context.MarkLong(); };
  }
  return applicant;
}

}  // namespace

WorkTraits TraitsOfSession(const Context& context) {
  const Session& session = context.session;
  WorkTraits traits{.user = session.user(), .roles = context.rights.RoleNames()};
  if (session.process()) traits.address = WithoutPort(session.process()->host());
  if (!session.database().empty()) traits.databases = {session.database()};
  return traits;
}

Admission::Admission(Service& service, const Settings& settings, Applicant applicant) {
  if (has_turn_in_group) return;
  ResourceGroups& groups = service.groups();
  const std::string chosen = settings.Text("resource_group");
  std::optional<GroupDefinition> group = groups.Find(chosen);
  if (!group) group = GroupByDefault(groups, applicant);
  if (!chosen.empty() && chosen != group->name) {
    warning_ = Format("There is no resource group '{}', so '{}' is used", chosen, group->name);
  }
  WorkTerms terms = group->Terms(service.budget().limit_bytes(), service.budget().threads());
  terms.kind = applicant.kind;
  terms.query_id = std::move(applicant.query_id);
  terms.on_long = std::move(applicant.on_long);
  ApplyVariables(settings, terms);
  if (!applicant.holder.empty()) {
    turn_ = groups.Enter(terms, std::move(applicant.holder), applicant.stop);
  }
  scope_.emplace(std::make_shared<Workload>(std::move(terms)));
  has_turn_in_group = turn_ != nullptr;
}

Admission::Admission(const Context& context, const std::string& query_id)
    : Admission(context.service, context.settings,
                ApplicantOf(context, WorkTerms::Kind::kQuery, query_id, "", {})) {
  context.session.SetResourceGroup(Workload::Current()->terms().group);
}

Admission::Admission(const Context& context, WorkTerms::Kind kind, std::string holder,
                     std::set<std::string> databases)
    : Admission(context.service, context.settings,
                ApplicantOf(context, kind, Workload::Current()->terms().query_id, std::move(holder),
                            std::move(databases))) {
  if (!turn_) return;
  context.session.SetResourceGroup(Workload::Current()->terms().group);
  if (!warning_.empty()) context.session.SetWarnings({warning_});
}

Admission::~Admission() {
  if (turn_) has_turn_in_group = false;
}

}  // namespace freshet::statements
