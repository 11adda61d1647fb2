#pragma once

#include <map>
#include <span>
#include <string>

#include "plan/node.h"

namespace freshet::view {

// Words the expressions of one tree for people, much as a query would have them.
class TermPrinter {
 public:
  explicit TermPrinter(const plan::Node& root);

  // With commas between, and cut if it is long.
  std::string Print(std::span<const plan::ExprPtr> terms) const;
  std::string Print(const plan::ExprPtr& term) const { return Print({&term, 1}); }

 private:
  void NameColumns(const plan::Node& node, bool qualifies);
  std::string Text(const plan::ExprPtr& term, int outer_binding = 0) const;

  std::map<plan::ColumnId, std::string> names_;
};

}  // namespace freshet::view
