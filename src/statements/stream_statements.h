#pragma once

#include "sql/stream_statements.h"
#include "statements/context.h"

namespace freshet::statements {

void Handle(Context& context, const sql::CreateStream& statement);
void Handle(Context& context, const sql::DropStream& statement);
void Handle(Context& context, const sql::ShowStreams& statement);

}  // namespace freshet::statements
