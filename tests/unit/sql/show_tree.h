#pragma once

#include <string>

#include "base/error.h"
#include "sql/ast.h"

namespace freshet::sql {

// A tree as compact text that shows its shape: 1 + a * 2 is "(+ 1 (* a 2))".
std::string Show(const ExprPtr& expr);
std::string Show(const QueryPtr& query);

// The message with which Parse rejects the text, or a note that it did not do so with that kind.
std::string Rejection(std::string_view text, ErrorKind kind = ErrorKind::kSyntax);

}  // namespace freshet::sql
