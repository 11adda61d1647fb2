#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "view/delta/stage.h"

namespace freshet::view {

// A stage whose operator treats each value of a key alone, and keeps any number of rows for it.
// Each stored row has its key's fingerprint in `hi` and `lo`.
//
// Such a stage decides on narrow rows, in slices of that fingerprint. A *verdict* is a row with a
// `stored_id` to delete, or with the `row_id` of a feed's row that is to be written `n0` times.
class PerKeyStage : public Stage {
 public:
  const plan::NodePtr& input() const final { return node_.inputs.front(); }

 protected:
  using SliceSelect = std::function<std::string(scan::Reader&, const table::Slice&)>;

  // `name` is the operator's, for people.
  PerKeyStage(Shape shape, std::vector<plan::ExprPtr> key, std::string name);

  // Adds `hi` and `lo` to rows that have the input's columns.
  std::string WithKey(const std::string& rows) const;

  // The run's change, in which no two equal rows are of opposite sign.
  static Feed NetChange(const Run& run);

  // The input's present rows that share a key with some row of `changed`.
  Feed RowsWithKeysOf(const Run& run, const Feed& changed) const;

  struct Slicing {
    int64_t count = 1;
    bool is_large = false;
  };

  // For slices that together hold `rows` rows, and only scan `stored_rows`.
  Slicing Cut(const Run& run, int64_t rows, int64_t stored_rows) const;

  // Of each stored row: `hi`, `lo`, `stored_id`, and field i as `<prefix>i`. Those that share no
  // key with a row of `change` may be left out.
  table::SlicedRows SliceStored(const Run& run, const Feed& change,
                                std::span<const iceberg::Field> fields, const std::string& prefix,
                                int64_t slices) const;

  // Pieces that cover all keys.
  std::vector<work::Piece> Slices(const Slicing& slicing,
                                  const std::function<work::Unit(const table::Slice&)>& unit) const;

  // Gives the verdicts, by such pieces. The right side of each join is held in memory.
  table::Exchange Decide(const Run& run, const Slicing& slicing, const SliceSelect& select,
                         double share) const;

  // Writes the rows of `feed` that the verdicts name, and deletes the stored ones. `finish` turns
  // the former into what the sink takes. Without `has_copies`, none is wanted more than once.
  static std::vector<iceberg::DataFile> CarryOut(
      const Run& run, const table::Exchange& verdicts, const Feed& feed, bool has_copies,
      const std::function<std::string(const std::string& rows)>& finish, double share);

  const plan::Node& node_;  // The operator.
  const std::vector<plan::ExprPtr> key_;
  const std::string name_;
};

}  // namespace freshet::view
