#include "catalog/rest/loader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/rest/requests.h"

namespace freshet::catalog::rest {
namespace {

constexpr size_t kMostRecentTables = 512;
constexpr size_t kMostRecentBytes = size_t{8} << 20;
constexpr const char* kLoadCredentials =
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials";

storage::http::Headers DelegationHeaders(const Options& options) {
  if (!options.takes_vended_credentials) return {};
  return {{"X-Iceberg-Access-Delegation", "vended-credentials"}};
}

TableAnswer AskForCredentials(Connection& connection, const Call& load,
                              const std::optional<Call>& stage_again) {
  if (std::ranges::contains(connection.config().endpoints, kLoadCredentials)) {
    Call call = load;
    call.path += "/credentials";
    if (const Response response = connection.Ask(call); response.IsSuccess()) {
      TableAnswer answer = ParseTable(response.body);
      if (!answer.credentials.empty()) return answer;
    }
  }
  Response response = connection.Ask(load);
  if (IsNotFound(response) && stage_again) response = connection.Ask(*stage_again);
  if (!response.IsSuccess()) connection.FailRefused(load, response);
  return ParseTable(response.body);
}

auto IsTable(const std::string& database, const std::string& name) {
  return [&](const auto& recent) {
    return recent.table->name == name && recent.table->database == database;
  };
}

}  // namespace

Loader::Loader(const CatalogDefinition& definition, std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)),
      vending_(definition, connection_->options().takes_vended_credentials) {}

TablePtr Loader::Load(const std::string& database, const std::string& name) {
  Response response;
  TablePtr table = Fetch(database, name, response);
  if (!table) namespaces_.FailMissingTable(database, name, response);
  return table;
}

TablePtr Loader::Find(const std::string& database, const std::string& name) {
  Response response;
  return Fetch(database, name, response);
}

TablePtr Loader::Fetch(const std::string& database, const std::string& name, Response& response) {
  const Options& options = connection_->options();
  const std::optional<Recent> known =
      options.keeps_metadata ? Recall(database, name) : std::nullopt;
  Call call = LoadCall(database, name);
  if (known && !known->etag.empty()) call.headers.emplace_back("If-None-Match", known->etag);
  response = connection_->Ask(call);
  if (response.status == 304 && known) return known->table;
  if (IsNotFound(response)) return nullptr;
  if (!response.IsSuccess()) connection_->FailRefused(call, response);

  const TableAnswer answer = ParseTable(response.body);
  Recent recent{.etag = response.Header("etag"),
                .token = ValueOf(answer.config, "token"),
                .hash = std::hash<std::string>()(answer.metadata),
                .bytes = answer.metadata.size()};
  if (known && known->hash == recent.hash &&
      known->table->metadata_location == answer.metadata_location) {
    recent.table = known->table;
  } else {
    recent.table = std::make_shared<const Table>(
        options.catalog, database, name, answer.metadata_location,
        std::make_shared<const iceberg::TableMetadata>(MetadataOf(answer)));
  }
  Open(database, name, *recent.table->metadata, answer, std::nullopt);
  Keep(recent);
  return recent.table;
}

Call Loader::LoadCall(const std::string& database, const std::string& name) {
  return {.action = Format("load the table '{}.{}'", database, name),
          .path = namespaces_.TablePath(database, name),
          .headers = DelegationHeaders(connection_->options())};
}

Call Loader::CommitCall(const std::string& database, const std::string& name, std::string body) {
  return {.action = Format("commit to the table '{}.{}'", database, name),
          .method = "POST",
          .path = namespaces_.TablePath(database, name),
          .body = std::move(body),
          .table_token = Recall(database, name).value_or(Recent()).token};
}

Call Loader::CreateCall(const std::string& database, const std::string& name, std::string body) {
  return {.action = Format("create the table '{}.{}'", database, name),
          .method = "POST",
          .path = namespaces_.Path(database) + "/tables",
          .body = std::move(body),
          .headers = DelegationHeaders(connection_->options())};
}

iceberg::TableMetadata Loader::Created(const std::string& database, const std::string& name,
                                       const Response& response, bool is_staged) {
  const TableAnswer answer = ParseTable(response.body);
  iceberg::TableMetadata table = MetadataOf(answer);
  std::optional<Call> stage_again;
  if (is_staged) {
    table.file_location.clear();
    stage_again = CreateCall(database, name, CreateRequest(name, table, /*is_staged=*/true));
  }
  Open(database, name, table, answer, std::move(stage_again));
  return table;
}

void Loader::Open(const std::string& database, const std::string& name,
                  const iceberg::TableMetadata& table, const TableAnswer& answer,
                  std::optional<Call> stage_again) {
  vending_.Open(Format("{}.{}.{}", connection_->options().catalog, database, name), table, answer,
                connection_->config().settings,
                [connection = connection_, load = LoadCall(database, name),
                 stage_again = std::move(stage_again)] {
                  return AskForCredentials(*connection, load, stage_again);
                });
}

std::optional<Loader::Recent> Loader::Recall(const std::string& database, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(recent_, IsTable(database, name));
  if (found == recent_.end()) return std::nullopt;
  recent_.splice(recent_.begin(), recent_, found);
  return *found;
}

void Loader::Keep(Recent recent) {
  const std::scoped_lock lock(mutex_);
  recent_.remove_if(IsTable(recent.table->database, recent.table->name));
  recent_.push_front(std::move(recent));
  size_t bytes = 0;
  for (const Recent& kept : recent_) bytes += kept.bytes;
  while (recent_.size() > kMostRecentTables || (recent_.size() > 1 && bytes > kMostRecentBytes)) {
    bytes -= recent_.back().bytes;
    recent_.pop_back();
  }
}

iceberg::TableMetadata MetadataOf(const TableAnswer& answer) {
  if (answer.metadata.empty()) {
    Fail(ErrorKind::kCorrupt, "A REST catalog's answer lacks the table's metadata");
  }
  return iceberg::ParseMetadata(answer.metadata, answer.metadata_location);
}

}  // namespace freshet::catalog::rest
