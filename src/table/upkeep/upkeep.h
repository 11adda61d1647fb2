#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "table/upkeep/journal.h"
#include "table/upkeep/keeper.h"

namespace freshet::table {

// Keeps the files of native tables and materialized views few, and their histories short. It hears
// of every commit, and works on one table at a time on a thread of its own. Thread-safe.
class Upkeep {
 public:
  using ViewSubject =
      std::function<std::unique_ptr<Subject>(catalog::Catalogs& catalogs, int64_t id)>;

  // The sole right to keep up one table. A view's refresh holds it too, so that the view has one
  // writer. Released with its last copy.
  using Turn = std::shared_ptr<Keeper>;

  Upkeep(Tables& tables, ViewSubject view_subject);
  ~Upkeep();

  // A server looks at every table, for what a crash may have left. A short-lived process looks only
  // at those that it changes. REQUIRES: prepared loads have pinned their tables.
  void Start(bool is_server);

  // Cancels the background work. A short-lived process then does what its commits have made due,
  // since no later one might. Never throws.
  void Stop();

  // Waits for it. Throws kCancelled, or kUnknownTable if the table has been dropped.
  Turn TakeTurn(int64_t table_id, const std::stop_token& stop);

  Journal& journal();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::table
