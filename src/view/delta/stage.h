#pragma once

#include <string>
#include <vector>

#include "iceberg/schema.h"
#include "table/keyed_merge.h"
#include "view/delta/evaluator.h"

namespace freshet::view {

class AggregateState;

// An operator that keeps state, with the Iceberg table that holds its result: the view's own, or a
// side table that later stages read like any source.
class Stage {
 public:
  struct Shape {
    // Projections over the operator, and over a Window filters too. Its columns are the table's, by
    // position. None of these nodes reads the clock.
    plan::NodePtr top;
    iceberg::Schema schema;
    int64_t fingerprint_seed = 0;
    int first_hidden_id = 0;  // If the ids right after the schema's will not do.
  };

  struct Run {
    Evaluator& evaluator;
    // To input(). For a build it is all of that node's rows, and nothing is stored.
    const Feed& change;
    bool is_build = false;
    std::vector<scan::Input> stored;  // The table's files that the change may touch.
    const table::Sink& sink;
    double share = 0;  // Of the executor's progress.

    work::Executor& executor() const { return evaluator.workspace().executor(); }
  };

  virtual ~Stage() = default;

  const iceberg::Schema& schema() const { return schema_; }
  // The state kept beside the table's columns. Its ids follow the schema's.
  const std::vector<iceberg::Field>& hidden() const { return hidden_; }

  virtual const plan::NodePtr& input() const = 0;

  // What each group keeps, if the operator is an Aggregate.
  virtual const AggregateState* groups() const { return nullptr; }

  // The operator and how it is kept, in one line for people.
  virtual std::string Describe() const = 0;

  // Whether applying this change has to go through the stored rows' keys.
  virtual bool ScansStored(const Feed& /*change*/) const { return true; }

  // Gives the data files and delete files to add. Unless it is a build, the change is not empty().
  // It asks the evaluator for nothing once it has written to the table: see step_placement.h.
  virtual std::vector<iceberg::DataFile> Apply(const Run& run) const = 0;

 protected:
  explicit Stage(Shape shape);

  // A field that is not `required` may be NULL.
  iceberg::Field AddHidden(const std::string& name, Type type, bool required = true);

  // The first two hidden fields, which hold the fingerprint that rows are found by.
  const iceberg::Field& hi() const { return hidden_[0]; }
  const iceberg::Field& lo() const { return hidden_[1]; }

  // A spec with the fingerprint's fields filled in.
  table::MergeSpec NewSpec(table::MergeShape shape) const;

  // Adds `hi` and `lo`, the fingerprint of `terms`, to the columns of `rows`.
  std::string WithFingerprint(const std::vector<std::string>& terms, const std::string& rows) const;

  // The table's field that merely shows this column of the operator, or null.
  const iceberg::Field* ShownAs(plan::ColumnId column) const;

  // The columns of `top_`, then `hi` and `lo`, under the names that the sink wants.
  std::string StoredColumns() const;

  const plan::NodePtr top_;
  const iceberg::Schema schema_;

 private:
  const int64_t fingerprint_seed_;
  const int first_hidden_id_;
  std::vector<iceberg::Field> hidden_;
};

}  // namespace freshet::view
