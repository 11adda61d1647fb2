#include "catalog/postgres/lease.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/stop.h"
#include "storage/fence.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

constexpr int kRenewalsPerTerm = 5;
constexpr Milliseconds kLongestLookPause(500);

void Sleep(Milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

std::string ProcessName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return Format("process {} on {}", getpid(), host.data());
}

// Names the lock on the data directory. Whoever finds this name in the lease has that lock now, so
// its last holder is dead. A copy of the directory has another name.
std::string LockName(const std::string& data_dir) {
  struct stat folder{};
  if (stat(data_dir.c_str(), &folder) != 0) FailSystemCall(errno, "use " + data_dir);
  std::string boot;
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot)) boot = RandomUuid();
  return Format("{}/{}/{}", boot, folder.st_dev, folder.st_ino);
}

}  // namespace

struct Lease::Sighting {
  int64_t epoch = 0;
  int64_t renewals = 0;
  Milliseconds term{0};  // 0 if nobody holds it.
  std::string holder;
  std::string holder_lock;

  bool operator==(const Sighting&) const = default;
};

std::string TakenOverMessage(const Connection& connection) {
  return Format("Another process has taken over {}", connection.name());
}

void Lease::CreateTable(Connection& connection) {
  connection.ExecuteScript(R"(
    CREATE TABLE lease (epoch BIGINT NOT NULL, renewals BIGINT NOT NULL, term_ms BIGINT NOT NULL,
                        holder TEXT NOT NULL, holder_lock TEXT NOT NULL);
    INSERT INTO lease VALUES (0, 0, 0, '', ''))");
}

Lease::Lease(const PostgresAddress& address, const Home& home)
    : home_(home),
      term_(std::chrono::seconds(home.takeover_seconds)),
      holder_(ProcessName()),
      holder_lock_(LockName(home.data_dir)),
      own_connection_(address, {.answer = std::max(term_ / 4, Milliseconds(1000))}) {}

Lease::~Lease() {
  renewer_ = {};
  if (epoch_ == 0) return;
  storage::OpenFenceUntil({});
  try {
    own_connection_.Execute("UPDATE lease SET term_ms = 0 WHERE epoch = ? AND holder_lock = ?",
                            {epoch_, holder_lock_});
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("A standby must wait for the lease to end. {}", error.what()));
  }
}

void Lease::Acquire(Postgres& connection, const std::function<int64_t()>& begin_epoch) {
  std::optional<Sighting> last;
  Clock::time_point watched_until;
  Clock::duration stillness{};
  bool is_standing_by = false;
  while (true) {
    ThrowIfStopped(home_.stop);
    const Clock::time_point asked = Clock::now();
    const std::optional<Sighting> seen = Look();
    const bool is_alive = seen && last && seen != last && seen->term.count() > 0;
    const Milliseconds term = seen && seen->term.count() > 0 ? seen->term : term_;
    if (seen != last) {
      stillness = {};
      watched_until = Clock::now();
    } else {
      // What held up this process between two looks may have held up the holder too.
      stillness += std::min<Clock::duration>(asked - std::exchange(watched_until, asked),
                                             term / kRenewalsPerTerm);
    }
    last = seen;
    if (seen &&
        (seen->term.count() == 0 || seen->holder_lock == holder_lock_ || stillness >= term)) {
      if (TryTake(connection, *seen, begin_epoch)) break;
    } else if (is_alive && !home_.on_standby) {
      Fail(ErrorKind::kConflict, "Another Freshet process is using {} ({})", connection.name(),
           seen->holder);
    } else if (seen && home_.on_standby && !std::exchange(is_standing_by, true)) {
      home_.on_standby();
      Log(LogLevel::kInfo, Format("Standing by, as {} has {}", seen->holder, connection.name()));
    }
    Sleep(std::min(term / (2 * kRenewalsPerTerm), kLongestLookPause), home_.stop);
  }
  if (is_standing_by) Log(LogLevel::kInfo, Format("Taking over from {}", last->holder));
}

std::optional<Lease::Sighting> Lease::Look() {
  try {
    auto row =
        own_connection_.Query("SELECT epoch, renewals, term_ms, holder, holder_lock FROM lease");
    if (!row.Next()) Fail(ErrorKind::kCorrupt, "The lease in {} is gone", own_connection_.name());
    return Sighting{row.Integer(0), row.Integer(1), Milliseconds(row.Integer(2)), row.Text(3),
                    row.Text(4)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable || !home_.on_standby) throw;
    return std::nullopt;
  }
}

bool Lease::TryTake(Postgres& connection, const Sighting& seen,
                    const std::function<int64_t()>& begin_epoch) {
  int64_t epoch = 0;
  try {
    connection.Transact([&] {
      epoch = 0;
      if (connection.Execute("UPDATE lease SET term_ms = ?, holder = ?, holder_lock = ? "
                             "WHERE epoch = ? AND renewals = ?",
                             {term_.count(), holder_, holder_lock_, seen.epoch, seen.renewals}) ==
          0) {
        return;
      }
      epoch = begin_epoch();
      connection.Execute("UPDATE lease SET epoch = ?", {epoch});
    });
  } catch (const Error& error) {
    // If it did commit, the next look shows this process's own lock.
    const bool may_pass =
        error.kind() == ErrorKind::kOutcomeUnknown || error.kind() == ErrorKind::kUnavailable;
    if (!may_pass || !home_.on_standby) throw;
    Log(LogLevel::kWarning, Format("Cannot take over yet. {}", error.what()));
    return false;
  }
  epoch_ = epoch;
  return epoch != 0;
}

void Lease::Keep(std::function<void()> on_renewal) {
  Renew();
  renewer_ = std::jthread([this, on_renewal = std::move(on_renewal)](const std::stop_token& stop) {
    RenewUntil(stop, on_renewal);
  });
}

void Lease::Renew() {
  const std::chrono::nanoseconds sent = storage::Uptime();
  if (own_connection_.Execute(
          "UPDATE lease SET renewals = renewals + 1 WHERE epoch = ? AND holder_lock = ?",
          {epoch_, holder_lock_}) == 0) {
    Forfeit(TakenOverMessage(own_connection_));
  }
  const std::scoped_lock lock(mutex_);
  // A standby's count starts later than `sent`. The margin is for requests that are on their way.
  if (forfeit_reason_.empty()) storage::OpenFenceUntil(sent + term_ - term_ / kRenewalsPerTerm);
}

void Lease::RenewUntil(const std::stop_token& stop, const std::function<void()>& on_renewal) {
  const storage::StopScope scope(stop);
  bool is_failing = false;
  while (true) {
    Sleep(term_ / kRenewalsPerTerm, stop);
    if (const std::scoped_lock lock(mutex_); stop.stop_requested() || !forfeit_reason_.empty())
      return;
    try {
      Renew();
      if (std::exchange(is_failing, false)) Log(LogLevel::kInfo, "PostgreSQL answers again");
      on_renewal();
    } catch (const std::exception& error) {
      if (stop.stop_requested() || std::exchange(is_failing, true)) continue;
      Log(LogLevel::kWarning, Format("Cannot renew the lease. {}", error.what()));
    }
  }
}

void Lease::Forfeit(const std::string& reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (!forfeit_reason_.empty()) return;
    forfeit_reason_ = reason;
    storage::OpenFenceUntil({});
  }
  if (home_.on_deposed) home_.on_deposed(reason);
}

void Lease::Check() const {
  const std::scoped_lock lock(mutex_);
  if (forfeit_reason_.empty()) return;
  Fail(ErrorKind::kUnavailable, "{}, so this process can change nothing more", forfeit_reason_);
}

}  // namespace freshet::catalog
