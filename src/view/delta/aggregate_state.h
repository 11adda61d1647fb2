#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/rewrite/builder.h"
#include "table/keyed_merge.h"

namespace freshet::view {

// What a group keeps for the calls of an Aggregate, and how their values follow from that. Calls
// share equal state.
class AggregateState {
 public:
  // Where state is stored. These are called only during construction.
  struct Fields {
    std::function<const iceberg::Field*(plan::ColumnId)> shown_as;
    std::function<iceberg::Field(const std::string& name, Type type, bool required)> add_hidden;
  };

  // A column of a keyed merge's rows, and the field that keeps it.
  struct Part {
    std::string name;
    iceberg::Field stored;
  };

  // A call that gives a column of a table::Recomputation, once it is cast to `type`.
  struct FreshCall {
    std::string name;
    Type type;
    plan::AggregateCall call;
  };

  // The fields from which a call's value follows alone: a count, a count and a sum, or an extreme
  // or a union. For any other call there are none.
  struct Kept {
    std::optional<iceberg::Field> count, sum, value;
  };

  AggregateState(const plan::Aggregate& aggregate, const Fields& fields, plan::ColumnMaker maker);

  // Fills in the spec's state. `narrow` adds up changes to integers in 64 bits, which is much
  // faster, but may overflow where the sum itself does not.
  void Declare(table::MergeSpec& spec, bool narrow) const;

  // The aggregates over a change's rows that make a summary for such a spec.
  std::string PrintChanges(const table::MergeSpec& spec, bool only_adds) const;

  // The terms over a change's rows for MergeSpec::tally.
  std::string PrintTally(bool only_adds) const;

  // Adds the columns that results() are over to the merged rows of a FROM clause.
  std::string SelectValues(const std::string& from) const;

  // A term for each call.
  const std::vector<std::string>& results() const { return results_; }
  std::vector<Part> Parts() const;
  const std::vector<FreshCall>& fresh_calls() const { return fresh_calls_; }

  const iceberg::Field& row_count() const { return tallies_.front().counter.stored; }
  const std::vector<Kept>& kept() const { return kept_; }  // One for each call.

  // The value of a call of sum or avg.
  static plan::ExprPtr ResultOf(const plan::AggregateCall& call, const plan::ExprPtr& count,
                                const plan::ExprPtr& sum);

  bool HasOnlyCounters() const { return fresh_calls_.empty() && unions_.empty(); }
  // Whether a union counts copies, so that PrintChanges takes only weights of 1 and -1.
  bool HasUnionOfCopies() const;

  // Which calls are kept in which way, or empty if there are none.
  std::string Describe() const;

 private:
  // One of n, c, s and q.
  struct Tally {
    enum Kind { kCount, kSum, kSquares } kind;
    std::string term;  // NULL for the rows that do not count.
    bool is_integer = false;
    table::Counter counter;
    plan::Column value;  // Stands for it in results.
  };

  struct Extreme {
    std::string term;
    table::Extreme state;
  };

  struct Union {
    plan::AggregateCall call;
    table::Union state;
  };

  // These give the call's result.
  std::string AddCounters(const plan::AggregateCall& call, const Fields& fields);
  std::string AddExtreme(const plan::AggregateCall& call, const Fields& fields);
  std::string AddUnion(const plan::AggregateCall& call, const plan::Aggregate& aggregate,
                       const Fields& fields);
  std::string AddRecomputed(const plan::AggregateCall& call);

  // Gives the tally's index.
  size_t TallyOf(Tally::Kind kind, const plan::AggregateCall& call, const Fields& fields);
  static std::string PrintChange(const Tally& tally, Type type, bool only_adds);

  plan::ColumnMaker maker_;
  std::vector<Tally> tallies_;
  std::vector<Extreme> extremes_;
  std::vector<Union> unions_;
  size_t recomputed_values_ = 0;
  std::vector<FreshCall> fresh_calls_;
  std::vector<std::string> results_;
  std::vector<Kept> kept_;
  std::vector<std::string> counter_names_, extreme_names_, union_names_, recomputed_names_;
};

}  // namespace freshet::view
