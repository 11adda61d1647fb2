#pragma once

#include "sql/task_statements.h"
#include "statements/context.h"

namespace freshet::statements {

void Handle(Context& context, const sql::CreateTask& statement);
void Handle(Context& context, const sql::AlterTask& statement);
void Handle(Context& context, const sql::DropTask& statement);
void Handle(Context& context, const sql::ExecuteTask& statement);
void Handle(Context& context, const sql::ShowTasks& statement);
void Handle(Context& context, const sql::ShowCreateTask& statement);

}  // namespace freshet::statements
