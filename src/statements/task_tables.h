#pragma once

#include <vector>

#include "statements/context.h"

// The system tables about views, their tasks and their runs.
namespace freshet::statements {

std::vector<ResultColumn> TaskRunColumns();
std::vector<Row> TaskRunRows(const Context& context);

std::vector<ResultColumn> TaskColumns();
std::vector<Row> TaskRows(const Context& context);

// The first three columns are the id, the database and the name.
std::vector<ResultColumn> MaterializedViewColumns();
std::vector<Row> MaterializedViewRows(const Context& context);

}  // namespace freshet::statements
