#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/ast.h"
#include "sql/clauses.h"

// The statements about tasks. A task's Name has one part, or two with its database.
namespace freshet::sql {

// What starts a task's runs: a schedule, other tasks, or with neither only EXECUTE TASK.
struct TaskTrigger {
  std::optional<RefreshInterval> every;
  std::optional<std::string> start;  // As written; ParseDateTime accepts it.
  std::vector<Name> after;
};

// One statement of a body. Parse accepts its text.
struct TaskStep {
  std::string text;
  Location location;
};

struct TaskBody {
  std::string text;             // As written, with its comments.
  std::vector<TaskStep> steps;  // At least one.
};

// Also SUBMIT TASK.
struct CreateTask {
  Name name;  // SUBMIT may leave it out.
  bool is_submitted = false;
  bool or_replace = false;
  bool if_not_exists = false;
  TaskTrigger trigger;
  std::string comment;
  Properties properties;
  Properties settings;  // From the SET_VAR hints before the body.
  TaskBody body;
};

// It changes one thing.
struct AlterTask {
  Name name;
  bool if_exists = false;
  std::optional<bool> is_suspended;
  std::optional<TaskTrigger> trigger;
  Properties properties;
  std::optional<TaskBody> body;
};

struct DropTask {
  Name name;
  bool if_exists = false;
  bool force = false;
};

struct ExecuteTask {
  Name name;
};

struct ShowTasks {
  Name database;  // Optional.
  ShowFilter filter;
};

struct ShowCreateTask {
  Name name;
};

}  // namespace freshet::sql
