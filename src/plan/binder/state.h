#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plan/binder.h"
#include "sql/location.h"

namespace freshet::plan {

// Runs `action`, which knows nothing of locations, and adds `location` to any error.
template <typename Action>
auto At(sql::Location location, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    sql::ThrowAt(location, error.kind(), error.what());
  }
}

// What the binding of one statement shares. CTEs and aliases can make a tree exponentially larger
// than its text, so this also enforces limits on size and depth.
class BindState {
 public:
  // The most columns, keys, aggregates or windows in one SELECT.
  static constexpr size_t kMaxListLength = 4096;

  explicit BindState(const BindContext& context) : context_(context) {}

  // One level of recursion, for as long as it lives.
  class Nesting {
   public:
    Nesting(BindState& state, sql::Location location);
    ~Nesting() { --state_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    BindState& state_;
  };

  // The expansion of a logical view, for as long as it lives. Throws if the view reads itself.
  class InView {
   public:
    InView(BindState& state, const ViewSource& view);
    ~InView() { state_.views_.pop_back(); }
    InView(const InView&) = delete;
    InView& operator=(const InView&) = delete;

   private:
    BindState& state_;
  };

  // The logical view whose query is being bound, or null.
  const ViewSource* view() const { return views_.empty() ? nullptr : views_.back(); }

  const BindContext& context() const { return context_; }

  ColumnId NewColumnId() { return next_column_id_++; }
  Column NewColumn(std::string name, Type type) { return {NewColumnId(), std::move(name), type}; }
  NamedExpr Name(std::string name, ExprPtr expr);

  void NoteVolatile(const std::string& name);

  // Remembers where a column was mentioned, for errors that are found later.
  ExprPtr Mention(const ExprPtr& column, sql::Location location);
  sql::Location LocationOf(const ExprPtr& mention, sql::Location otherwise) const;

  // These throw once the statement is too large.
  void CountRelation(sql::Location location);
  void CountExpr(const Expr& expr, sql::Location location);
  void CheckExpr(const Expr& expr, sql::Location location) const;
  static void CheckListLength(size_t length, const char* of_what, sql::Location location);

  BoundQuery Finish(NodePtr root, sql::Location location);

 private:
  const BindContext& context_;
  ColumnId next_column_id_ = 1;
  std::string volatile_function_;
  std::vector<std::pair<ExprPtr, sql::Location>> mentions_;
  std::vector<const ViewSource*> views_;
  int depth_ = 0;
  int relations_ = 0;
  int64_t terms_ = 0;
};

}  // namespace freshet::plan
