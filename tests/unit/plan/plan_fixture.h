#pragma once

#include <string>

#include "plan/binder.h"

// Binds queries over two tables in lake.db. Each column's field id is its position, from 1.
//   t(k INT, x BIGINT, s VARCHAR, d DATE, ts DATETIME, m DECIMAL(12,2), f FLOAT, b BOOLEAN)
//   u(k INT, y BIGINT, unbounded INT with no statistics, nested which cannot be read)
namespace freshet::plan {

BoundQuery BindText(const std::string& query);

// The message of the error that binding throws, or "no error".
std::string BindError(const std::string& query);

// Such as "Project(Filter(t[k,x]))".
std::string Shape(const Node& node);

// Such as "=(k, 1:INT)". `root` gives the columns' names.
std::string Describe(const ExprPtr& expr, const Node& root);

}  // namespace freshet::plan
