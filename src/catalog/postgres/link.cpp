#include "catalog/postgres/link.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/stop.h"
#include "base/strings.h"
#include "catalog/postgres/text.h"
#include "storage/traffic.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Oid kBigintType = 20;
constexpr Oid kTextType = 25;
constexpr int kPollMillis = 100;
constexpr std::chrono::milliseconds kTimeoutWhenStopping(3000);

std::string OneLine(std::string_view message) {
  std::string line(Trim(message));
  std::erase(line, '\t');
  std::ranges::replace(line, '\n', ' ');
  return line;
}

// libpq gives no SQLSTATE for a failed connection. In another language, a refusal is only retried.
bool IsRefusal(const PGconn* handle, std::string_view message) {
  constexpr std::string_view kSigns[] = {"authentication failed", "pg_hba.conf", "does not exist",
                                         "permission denied", "not permitted to log in"};
  return PQconnectionNeedsPassword(handle) != 0 ||
         std::ranges::any_of(kSigns, [&](std::string_view sign) { return message.contains(sign); });
}

ErrorKind KindOf(std::string_view sql_state) {
  if (sql_state == "23505") return ErrorKind::kAlreadyExists;
  if (sql_state == "42501") return ErrorKind::kDenied;
  if (sql_state == "53100") return ErrorKind::kDiskFull;
  if (sql_state.starts_with("22")) return ErrorKind::kInvalid;
  // A lost session, a deadlock, a server that is stopping, and one that has become a replica.
  for (const std::string_view passing : {"08", "25P03", "40", "57P", "25006"}) {
    if (sql_state.starts_with(passing)) return ErrorKind::kUnavailable;
  }
  return ErrorKind::kIo;
}

std::string NumberPlaceholders(std::string_view sql) {
  std::string numbered;
  int count = 0;
  for (const char c : sql) numbered += c == '?' ? Format("${}", ++count) : std::string(1, c);
  return numbered;
}

}  // namespace

PostgresLink::PostgresLink(const PostgresAddress& address, std::chrono::milliseconds answer_timeout)
    : name_(address.Name()), answer_timeout_(answer_timeout), handle_(nullptr, PQfinish) {
  std::map<std::string, std::string> keywords = address.keywords;
  keywords.insert({{"connect_timeout", "5"}, {"fallback_application_name", "freshet"}});
  keywords["client_encoding"] = "UTF8";
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  handle_.reset(PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/0));
  if (PQstatus(handle_.get()) != CONNECTION_OK) {
    const std::string message = OneLine(PQerrorMessage(handle_.get()));
    if (IsRefusal(handle_.get(), message)) {
      Fail(ErrorKind::kDenied, "The login to {} was refused: {}", name_, message);
    }
    const bool is_tls_wrong =
        message.contains("SSL was required") || message.contains("certificate");
    Fail(is_tls_wrong ? ErrorKind::kIo : ErrorKind::kUnavailable, "Cannot reach {}: {}", name_,
         message);
  }
  PQsetNoticeProcessor(handle_.get(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  if (PQsetnonblocking(handle_.get(), 1) != 0) FailBroken();
}

bool PostgresLink::IsUsable() const {
  const PGTransactionStatusType status = PQtransactionStatus(handle_.get());
  return status != PQTRANS_ACTIVE && status != PQTRANS_UNKNOWN;
}

PostgresResult PostgresLink::Run(std::string_view sql, Connection::Parameters parameters) {
  const Clock::time_point start = Clock::now();
  Send(sql, parameters);
  PostgresResult last(nullptr, PQclear);
  bool has_failed = false;
  while (true) {
    try {
      AwaitAnswer(start);
    } catch (const Error&) {
      if (!has_failed) throw;
      break;  // The server has said why it hung up.
    }
    PostgresResult next(PQgetResult(handle_.get()), PQclear);
    if (!next) break;
    if (has_failed) continue;
    has_failed = PQresultStatus(next.get()) == PGRES_FATAL_ERROR;
    last = std::move(next);
  }
  if (!last) FailBroken();
  if (has_failed) FailStatement(*last);
  return last;
}

void PostgresLink::Send(std::string_view sql, Connection::Parameters parameters) {
  std::vector<Oid> types;
  std::vector<std::string> texts;
  for (const auto& parameter : parameters) {
    const auto* text = std::get_if<std::string_view>(&parameter);
    types.push_back(text ? kTextType : kBigintType);
    texts.push_back(text ? ToPostgresText(*text) : std::to_string(std::get<int64_t>(parameter)));
  }
  std::vector<const char*> values(texts.size());
  std::ranges::transform(texts, values.begin(), &std::string::c_str);
  const int is_sent = values.empty()
                          ? PQsendQuery(handle_.get(), std::string(sql).c_str())
                          : PQsendQueryParams(handle_.get(), NumberPlaceholders(sql).c_str(),
                                              static_cast<int>(values.size()), types.data(),
                                              values.data(), nullptr, nullptr, 0);
  storage::CountTraffic(storage::Remote::kCatalog, {.requests = 1});
  if (is_sent == 0) FailBroken();
}

void PostgresLink::AwaitAnswer(Clock::time_point start) {
  while (true) {
    const int unsent = PQflush(handle_.get());
    if (unsent < 0) FailBroken();
    if (unsent == 0 && PQisBusy(handle_.get()) == 0) return;
    pollfd socket{.fd = PQsocket(handle_.get()),
                  .events = static_cast<int16_t>(unsent > 0 ? POLLIN | POLLOUT : POLLIN)};
    if (poll(&socket, 1, kPollMillis) > 0) {
      if (PQconsumeInput(handle_.get()) == 0) FailBroken();
      continue;
    }
    ThrowIfStopped(storage::CurrentStop());
    const auto timeout = storage::IsStoppingRetries()
                             ? std::min(answer_timeout_, kTimeoutWhenStopping)
                             : answer_timeout_;
    if (Clock::now() - start < timeout) continue;
    Fail(ErrorKind::kUnavailable, "No answer came from {} in {} ms", name_, timeout.count());
  }
}

void PostgresLink::FailStatement(const pg_result& result) const {
  const char* sql_state = PQresultErrorField(&result, PG_DIAG_SQLSTATE);
  // The details are left out, since they quote rows, and those hold catalogs' secrets.
  const char* message = PQresultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
  if (sql_state == nullptr || message == nullptr) FailBroken();
  Fail(IsUsable() ? KindOf(sql_state) : ErrorKind::kUnavailable, "Cannot use {}: {}", name_,
       message);
}

void PostgresLink::FailBroken() const {
  Fail(ErrorKind::kUnavailable, "The connection to {} was lost: {}", name_,
       OneLine(PQerrorMessage(handle_.get())));
}

}  // namespace freshet::catalog
