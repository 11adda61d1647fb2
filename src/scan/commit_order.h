#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "scan/batch.h"

// Which of two rows was committed later: the one with the greater stamp, as stamps.h has it.
namespace freshet::scan {

// The snapshots that lead to the current one, oldest first, as far back as `from` or a gap.
std::vector<const iceberg::Snapshot*> HistorySince(const iceberg::TableMetadata& table,
                                                   std::optional<int64_t> from);

// The change up to a table's current snapshot, cut into steps. A commit that copies rows to new
// files is a step of its own, within which the copies cancel, so that they do not pass for new.
class OrderedChanges {
 public:
  // `before` is the state at the snapshot `from`, as for ChangedFiles.
  OrderedChanges(const catalog::Table& table, const iceberg::ManifestSet& before,
                 std::optional<int64_t> from, const std::stop_token& stop);

  std::span<const Input> inputs() const { return inputs_; }

  bool HasSteps() const { return !steps_.empty() && steps_.back() > 0; }

  // Terms over `row_id`. The order is a positive BIGINT, and ends in the row's place in its file.
  // `stored` is a term for the row's stamp, or NULL where only its file can tell.
  std::string StepTerm() const;
  std::string OrderTerm(const std::string& stored) const;

 private:
  void AddStep(std::vector<iceberg::FileChange> changes, int64_t unnumbered);
  void TakeSteps(const iceberg::TableMetadata& table, const iceberg::ManifestSet& before,
                 std::optional<int64_t> from, std::span<const iceberg::Snapshot* const> ends,
                 const std::stop_token& stop);

  std::vector<Input> inputs_;
  std::vector<int64_t> sequences_, steps_;  // Of each input.
  int64_t last_sequence_ = 0;
};

}  // namespace freshet::scan
