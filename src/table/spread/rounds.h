#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "plan/rewrite/builder.h"
#include "table/spread/flow.h"

namespace freshet::table {

// Any BIGINT, drawn anew for each row.
plan::ExprPtr RandomHash();

// The key's columns, or none if it has any other term.
std::set<plan::ColumnId> ColumnsOfKey(const std::vector<plan::ExprPtr>& key);

// Has the profile say why some of the work is left to one unit.
void NoteOneUnit(std::string_view reason);

// Runs the rounds of units that turn one flow into another.
class Rounds {
 public:
  Rounds(work::Executor& executor, plan::ColumnId first_unused_id,
         std::optional<int> bad_record_notes)
      : executor_(executor), maker_(first_unused_id), bad_record_notes_(bad_record_notes) {}

  work::Executor& executor() { return executor_; }
  plan::ColumnMaker& maker() { return maker_; }
  // Of the rows that have been written so far.
  const engine::Notes& notes() const { return notes_; }

  std::vector<work::Piece> Pieces(const Flow& flow, const UnitOfPart& unit) const;
  // Runs those, and keeps their notes.
  work::Outcome Run(const Flow& flow, const UnitOfPart& unit);

  // Writes the rows as they come, or sorted by a hash.
  StoredRows Store(const Flow& flow);
  StoredRows Exchange(const Flow& flow, const plan::ExprPtr& hash);

  // How many units it takes to hold so much.
  int64_t SlicesFor(RowsSize size) const;
  // A SlicedScan for that many readers.
  plan::NodePtr ScanFor(StoredRows rows, int64_t slices);
  // The rows as a flow of so many parts.
  Flow Sliced(StoredRows rows, int64_t slices);

  // These evaluate the flow once, and give one that can be read any number of times.
  Flow Settle(const Flow& flow);
  Flow ByKey(const Flow& flow, const std::vector<plan::ExprPtr>& key);

  // Like Settle, with one more column: numbers that ascend with the rows, but have gaps.
  Flow Numbered(const Flow& flow, const plan::Column& number);

  // The rows as one part, strand after strand. With `keeps_order`, those of files stay in theirs,
  // which takes that one unit reads all of the files.
  Flow Gather(const Flow& flow, bool keeps_order = false);

 private:
  StoredRows Write(const Flow& flow, ExchangeLayout layout, const plan::ExprPtr& hash,
                   const std::optional<plan::Column>& number = {});

  work::Executor& executor_;
  plan::ColumnMaker maker_;
  const std::optional<int> bad_record_notes_;
  engine::Notes notes_;
};

}  // namespace freshet::table
