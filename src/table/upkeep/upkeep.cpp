#include "table/upkeep/upkeep.h"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/activity.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/stop.h"
#include "catalog/catalogs.h"
#include "storage/waiting.h"

namespace freshet::table {
namespace {

using catalog::TableKind;

// How often the clock and the pins are looked at. Commits wake the thread themselves.
constexpr std::chrono::milliseconds kTick(250);

}  // namespace

class Upkeep::State {
 public:
  State(Tables& tables, ViewSubject view_subject)
      : tables_(tables),
        catalog_(tables.catalogs().builtin()),
        view_subject_(std::move(view_subject)),
        subscription_(
            tables.catalogs().Listen([this](const catalog::CommitEvent& event) { Hear(event); })) {}

  void Start(bool is_server) {
    is_server_ = is_server;
    if (is_server) {
      for (const catalog::TableEntry& entry : catalog_.Entries()) {
        if (entry.kind != TableKind::kLogicalView) SlotOf(entry.id, entry.kind);
      }
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  }

  void Stop() {
    if (!thread_.joinable()) return;
    thread_.request_stop();
    thread_.join();
    if (is_server_) return;
    for (const SlotPtr& slot : Slots()) {
      if (slot->was_written) Tend(*slot, Take(slot, {}), {}, /*is_last=*/true);
    }
  }

  Turn TakeTurn(int64_t id, const std::stop_token& stop) {
    const std::optional<catalog::TableEntry> entry = catalog_.FindEntry(id);
    if (!entry) Fail(ErrorKind::kUnknownTable, "The table has been dropped");
    return Take(SlotOf(id, entry->kind), stop);
  }

  Journal& journal() { return journal_; }

 private:
  struct Slot {
    int64_t id = 0;
    std::unique_ptr<Keeper> keeper;
    std::atomic<bool> was_written = false;
    // These are guarded by `mutex_`.
    std::string taker;  // The last to have taken it.
    bool is_taken = false;
    int waiters = 0;
    std::stop_source background;  // Of the background's latest turn.
  };
  using SlotPtr = std::shared_ptr<Slot>;

  SlotPtr SlotOf(int64_t id, TableKind kind) {
    const std::scoped_lock lock(mutex_);
    SlotPtr& slot = slots_[id];
    if (slot) return slot;
    const bool is_view = kind == TableKind::kMaterializedView;
    const auto make_subject = [this, id, is_view] {
      return is_view ? view_subject_(tables_.catalogs(), id)
                     : TableSubject(tables_, *catalog_.LoadTable(id));
    };
    slot = std::make_shared<Slot>(
        id, std::make_unique<Keeper>(tables_, journal_, id, is_view, make_subject));
    return slot;
  }

  std::vector<SlotPtr> Slots() {
    const std::scoped_lock lock(mutex_);
    std::vector<SlotPtr> slots;
    slots.reserve(slots_.size());
    for (const auto& [id, slot] : slots_) slots.push_back(slot);
    return slots;
  }

  void Hear(const catalog::CommitEvent& event) {
    if (event.catalog != catalog::kDefaultCatalog) return;
    if (event.type == catalog::CommitEvent::Type::kDropped) Forget(event.id);
    if (!event.table) return;
    const SlotPtr slot = SlotOf(event.id, event.kind);
    slot->was_written = true;
    if (!slot->keeper->NoteCommit(*event.table)) return;
    const std::scoped_lock lock(mutex_);
    has_news_ = true;
    news_.notify_one();
  }

  void Forget(int64_t id) {
    std::unique_lock lock(mutex_);
    const auto dropped = slots_.extract(id);
    if (!dropped) return;
    std::stop_source background = dropped.mapped()->background;
    lock.unlock();
    background.request_stop();
  }

  // A user is waiting for this, so the background gives way.
  Turn Take(const SlotPtr& slot, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    ++slot->waiters;
    std::stop_source background = slot->background;
    lock.unlock();
    background.request_stop();
    lock.lock();
    const Waiting waiting(slot->is_taken ? "the table's upkeep, now with " + slot->taker : "");
    released_.wait(lock, stop, [&] { return !slot->is_taken; });
    --slot->waiters;
    ThrowIfStopped(stop);
    return Grant(slot);
  }

  // REQUIRES: `mutex_` is held.
  Turn Grant(const SlotPtr& slot) {
    slot->is_taken = true;
    slot->taker = Activity::CurrentName();
    return {slot->keeper.get(), [this, slot](Keeper* /*keeper*/) {
              const std::scoped_lock lock(mutex_);
              slot->is_taken = false;
              released_.notify_all();
            }};
  }

  void Work(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      bool has_worked = false;
      for (const SlotPtr& slot : Slots()) has_worked |= TendIfDue(slot, stop);
      std::unique_lock lock(mutex_);
      if (!has_worked) news_.wait_for(lock, stop, kTick, [this] { return has_news_; });
      has_news_ = false;
    }
  }

  bool TendIfDue(const SlotPtr& slot, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (stop.stop_requested() || slot->is_taken || slot->waiters > 0) return false;
    if (!slot->keeper->IsDue()) return false;
    std::stop_source source = slot->background = std::stop_source();
    const Turn turn = Grant(slot);
    lock.unlock();
    const std::stop_callback forward(stop, [&] { source.request_stop(); });
    return Tend(*slot, turn, source.get_token(), /*is_last=*/false);
  }

  // Gives whether it did anything.
  bool Tend(const Slot& slot, const Turn& turn, const std::stop_token& stop, bool is_last) {
    const std::optional<catalog::TableEntry> entry = catalog_.FindEntry(slot.id);
    if (!entry) {
      Forget(slot.id);  // A commit was reported after the drop.
      return false;
    }
    try {
      FaultPoint("upkeep.background", stop);
      const storage::StopScope scope(stop);
      const auto executor = tables_.NewExecutor(
          Format("the upkeep of {}.{}", entry->database, entry->name), stop, MemoryPool::kUpkeep);
      return !turn->TendInBackground(*executor, is_last).empty();
    } catch (const std::exception& error) {
      Log(LogLevel::kWarning, Format("Cannot start upkeep: {}", error.what()));
      turn->PutOff();
      return false;
    }
  }

  Tables& tables_;
  catalog::BuiltinCatalog& catalog_;
  const ViewSubject view_subject_;
  Journal journal_;
  bool is_server_ = true;

  std::mutex mutex_;
  std::condition_variable_any news_, released_;
  bool has_news_ = false;
  std::map<int64_t, SlotPtr> slots_;

  // These come last, so that they end first.
  const catalog::Subscription subscription_;
  std::jthread thread_;
};

Upkeep::Upkeep(Tables& tables, ViewSubject view_subject)
    : state_(std::make_unique<State>(tables, std::move(view_subject))) {}
Upkeep::~Upkeep() = default;

void Upkeep::Start(bool is_server) { state_->Start(is_server); }
void Upkeep::Stop() { state_->Stop(); }
Journal& Upkeep::journal() { return state_->journal(); }

Upkeep::Turn Upkeep::TakeTurn(int64_t table_id, const std::stop_token& stop) {
  return state_->TakeTurn(table_id, stop);
}

}  // namespace freshet::table
