#pragma once

#include "plan/binder/queries.h"

// The table functions that make rows of arrays: unnest and generate_series. Their arguments may
// name the columns of the tables before them.
namespace freshet::plan {

bool IsUnnest(const sql::TableRef& table);

// REQUIRES: IsUnnest(table).
Unnest BindUnnest(BindState& state, const sql::TableRef& table, const Scope& before,
                  const Enclosing& enclosing);

// Makes a row whose arrays are all empty or NULL come out once, with NULLs, as in a LEFT JOIN.
void KeepEveryRow(Unnest& unnest);

}  // namespace freshet::plan
