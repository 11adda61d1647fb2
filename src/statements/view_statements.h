#pragma once

#include "sql/statement.h"
#include "statements/context.h"
#include "view/views.h"

namespace freshet::statements {

void Handle(Context& context, const sql::CreateMaterializedView& statement);
void Handle(Context& context, const sql::DropMaterializedView& statement);
void Handle(Context& context, const sql::AlterViewProperties& statement);
void Handle(Context& context, const sql::AlterViewRefresh& statement);
void Handle(Context& context, const sql::AlterViewState& statement);
void Handle(Context& context, const sql::RenameView& statement);
void Handle(Context& context, const sql::SwapViews& statement);
void Handle(Context& context, const sql::RefreshMaterializedView& statement);
void Handle(Context& context, const sql::CancelRefresh& statement);
void Handle(Context& context, const sql::ShowCreateTable& statement);

// Gives the scheduler every view's task. For start-up.
void RegisterViewTasks(Service& service);

// Cancels the view's runs, then drops it and its task.
void DropView(Service& service, const view::View& view);

}  // namespace freshet::statements
