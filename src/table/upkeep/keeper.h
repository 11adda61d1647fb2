#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "table/upkeep/backlog.h"
#include "table/upkeep/compaction_plan.h"
#include "table/upkeep/journal.h"
#include "table/upkeep/subject.h"
#include "table/upkeep/sweeper.h"

namespace freshet::table {

// Does the upkeep that one native table or materialized view is due for. All calls but NoteCommit
// need the table's turn: see Upkeep.
class Keeper {
 public:
  using SubjectMaker = std::function<std::unique_ptr<Subject>()>;

  Keeper(Tables& tables, Journal& journal, int64_t id, bool is_view, SubjectMaker make_subject);

  // Gives whether that has made work due.
  bool NoteCommit(const catalog::Table& table);

  // Whether the background should tend the table.
  bool IsDue() const;

  // Both do what is due, and say what that was. A failure is reported, not thrown, and the work
  // stays due. A refresh waits for the first, which so uses several workers. The second uses one,
  // and with `is_last` leaves nothing to a later call.
  std::string Tend(work::Executor& executor);
  std::string TendInBackground(work::Executor& executor, bool is_last);

  // Keeps the background away for a while, and for longer the more often Tend has failed.
  void PutOff();

  // Frees what a failed write has left, which matters most when the disk is full. If the write may
  // yet turn out to have been committed, that waits for the next commit. Never throws.
  void SweepLeftovers(bool is_outcome_known);

  // Possible orphans wait for every version of the table that is held, the caller's too.
  Effect Sweep(SweepOptions options, const std::stop_token& stop);
  int64_t suspect_files() const { return sweeper_.suspect_files(); }

  std::unique_ptr<Subject> NewSubject() const { return make_subject_(); }

 private:
  std::string DoWhatIsDue(work::Executor& executor, const CompactionPolicy& policy, bool is_last);
  std::unique_ptr<Subject> SubjectToSweep() const;
  std::chrono::milliseconds Grace() const;
  Effect Retire(work::Executor& executor);
  Effect CompactFiles(const Backlog::Due& due, const CompactionPolicy& policy,
                      work::Executor& executor);
  Effect Expire(bool in_batches, const std::stop_token& stop);
  void Attempt(const char* action, const std::function<Effect()>& chore);

  Tables& tables_;
  Journal& journal_;
  const int64_t id_;
  const bool is_view_;
  const SubjectMaker make_subject_;
  Backlog backlog_;
  Sweeper sweeper_;

  int64_t reviewed_sequence_ = -1;  // The table's, at the last review.
  Backlog::Clock::time_point retry_time_;
  int failures_ = 0;  // Calls of Tend in a row that had one.

  // Of the current call of Tend.
  bool has_failed_ = false;
  std::vector<std::string> done_;
};

}  // namespace freshet::table
