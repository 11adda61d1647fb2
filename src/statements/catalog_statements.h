#pragma once

#include "sql/statement.h"
#include "statements/context.h"

// Statements that make, drop and select catalogs and databases.
namespace freshet::statements {

void Handle(Context& context, const sql::CreateCatalog& statement);
void Handle(Context& context, const sql::AlterCatalog& statement);
void Handle(Context& context, const sql::DropCatalog& statement);
void Handle(Context& context, const sql::SetCatalog& statement);
void Handle(Context& context, const sql::Use& statement);
void Handle(Context& context, const sql::CreateDatabase& statement);
void Handle(Context& context, const sql::DropDatabase& statement);
void Handle(Context& context, const sql::RefreshExternalTable& statement);

}  // namespace freshet::statements
