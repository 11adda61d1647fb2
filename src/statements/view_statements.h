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
void Handle(Context& context, const sql::ExplainRefresh& statement);
void Handle(Context& context, const sql::CheckMaterializedView& statement);

// Replies, and gives true, if the name is a materialized or a logical view's. Gives false if it is
// for the caller to show a table, and throws if the statement asks for another kind than there is.
bool TryShowCreateView(Context& context, const sql::ShowCreateTable& statement);

// Gives the scheduler every view's task. For start-up.
void RegisterViewTasks(Service& service);

// From now on, views with a bare ASYNC follow commits. Call `views().triggers().Stop()` before the
// scheduler goes.
void StartViewTriggers(Service& service);

// Makes those views active again that stopped because their query no longer worked, if they read
// this logical view and now do work.
void ResumeViewsOver(Service& service, const std::string& database, const std::string& name);

// Cancels the view's runs, then drops it and its task.
void DropView(Service& service, const view::View& view);

}  // namespace freshet::statements
