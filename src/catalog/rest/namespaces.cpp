#include "catalog/rest/namespaces.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/percent.h"
#include "base/strings.h"
#include "catalog/names.h"
#include "catalog/rest/requests.h"

namespace freshet::catalog::rest {
namespace {

using storage::http::Escape;

constexpr const char* kLoadView = "GET /v1/{prefix}/namespaces/{namespace}/views/{view}";

std::vector<std::string> Sorted(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

// The names to suggest from. One may be allowed to load tables, but not to list them.
template <typename List>
std::vector<std::string> Suggestions(const List& list) {
  try {
    return list();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDenied) throw;
    return {};
  }
}

// A server takes these for steps along the path, and so would answer about something else.
bool IsPathStep(const std::string& name) { return name.empty() || name == "." || name == ".."; }

}  // namespace

Namespace Namespaces::Levels(const std::string& database) const {
  if (!connection_.options().has_nested_namespaces) return {database};
  return database | std::views::split('.') | std::ranges::to<Namespace>();
}

std::string Namespaces::Escaped(const Namespace& levels) {
  const std::string separator = ValueOf(connection_.config().settings, "namespace-separator");
  return Join(levels, separator.empty() ? "%1F" : Escape(PercentDecode(separator)), Escape);
}

std::string Namespaces::Path(const std::string& database) {
  if (IsPathStep(database)) FailMissingDatabase(database);
  return "namespaces/" + Escaped(Levels(database));
}

std::string Namespaces::TablePath(const std::string& database, const std::string& name) {
  if (IsPathStep(name)) FailUnknownTable(connection_.options().catalog, database, name, {});
  return Format("{}/tables/{}", Path(database), Escape(name));
}

std::optional<Page> Namespaces::ReadPages(Call call) {
  std::string start = call.path + (call.path.contains('?') ? "&" : "?");
  const std::string size = ValueOf(connection_.config().settings, "rest-page-size");
  if (!size.empty()) start += Format("pageSize={}&", Escape(size));
  Page all;
  std::set<std::string> tokens;
  // The empty token asks for the first page.
  for (std::string token; tokens.insert(token).second;) {
    call.path = Format("{}pageToken={}", start, Escape(token));
    const Response response = connection_.Ask(call);
    if (IsNotFound(response) && !call.path.starts_with("namespaces?page")) return std::nullopt;
    if (!response.IsSuccess()) connection_.FailRefused(call, response);
    const Page page = ParsePage(response.body);
    all.namespaces.append_range(page.namespaces);
    all.tables.append_range(page.tables);
    if (page.next_token.empty()) return all;
    token = page.next_token;
  }
  Fail(ErrorKind::kCorrupt, "Asked to {}, the catalog '{}' gives the same page again and again",
       call.action, connection_.options().catalog);
}

void Namespaces::AddBelow(const Namespace& parent, std::vector<std::string>& databases) {
  const std::optional<Page> page =
      ReadPages({.action = "list its databases",
                 .path = parent.empty() ? "namespaces" : "namespaces?parent=" + Escaped(parent)});
  if (!page) return;  // It has just been dropped.
  for (const Namespace& child : page->namespaces) {
    // A catalog with only one level may ignore the parent.
    if (child.size() <= parent.size() || !std::equal(parent.begin(), parent.end(), child.begin())) {
      continue;
    }
    databases.push_back(Join(child, "."));
    if (connection_.options().has_nested_namespaces) AddBelow(child, databases);
  }
}

std::vector<std::string> Namespaces::List() {
  std::vector<std::string> databases;
  AddBelow({}, databases);
  return Sorted(std::move(databases));
}

std::vector<std::string> Namespaces::ListTables(const std::string& database) {
  std::optional<Page> page = ReadPages(
      {.action = Format("list the tables of '{}'", database), .path = Path(database) + "/tables"});
  if (!page) FailMissingDatabase(database);
  return Sorted(std::move(page->tables));
}

std::optional<Properties> Namespaces::Find(const std::string& database) {
  const Call call{.action = Format("load the database '{}'", database), .path = Path(database)};
  const Response response = connection_.Ask(call);
  if (IsNotFound(response)) return std::nullopt;
  if (!response.IsSuccess()) connection_.FailRefused(call, response);
  return ParseNamespaceProperties(response.body);
}

Properties Namespaces::PropertiesOf(const std::string& database) {
  std::optional<Properties> properties = Find(database);
  if (!properties) FailMissingDatabase(database);
  return std::move(*properties);
}

bool Namespaces::Create(const std::string& database) {
  const Namespace levels = Levels(database);
  if (levels.empty()) CheckNewName("database", database);
  for (const std::string& level : levels) CheckNewFolderName("database", level);
  const Call call{.action = Format("create the database '{}'", database),
                  .method = "POST",
                  .path = "namespaces",
                  .body = NamespaceRequest(levels)};
  const Outcome outcome =
      connection_.Change(call, [&] { return Find(database) ? Effect::kAlike : Effect::kPossible; });
  if (outcome.effect == Effect::kPossible) connection_.FailRefused(call, outcome.response);
  return outcome.effect == Effect::kMade;
}

void Namespaces::Drop(const std::string& database) {
  const Call call{.action = Format("drop the database '{}'", database),
                  .method = "DELETE",
                  .path = Path(database)};
  const Outcome outcome =
      connection_.Change(call, [&] { return Find(database) ? Effect::kPossible : Effect::kAlike; });
  if (outcome.effect == Effect::kPossible) connection_.FailRefused(call, outcome.response);
  if (outcome.effect == Effect::kImpossible) FailMissingDatabase(database);
}

void Namespaces::FailMissingDatabase(const std::string& database) {
  const Options& options = connection_.options();
  if (database.contains('.') && !options.has_nested_namespaces) {
    Fail(ErrorKind::kUnknownDatabase,
         "Unknown database '{}' in catalog '{}'. A nested one needs the property "
         "'iceberg.catalog.rest.nested-namespace-enabled'",
         database, options.catalog);
  }
  FailUnknownDatabase(options.catalog, database, Suggestions([&] { return List(); }));
}

bool Namespaces::IsView(const std::string& database, const std::string& name) {
  if (!connection_.options().asks_for_views ||
      !std::ranges::contains(connection_.config().endpoints, kLoadView)) {
    return false;
  }
  try {
    return connection_
        .Ask({.action = Format("load the view '{}.{}'", database, name),
              .path = Format("{}/views/{}", Path(database), Escape(name))})
        .IsSuccess();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDenied) throw;
    return false;
  }
}

void Namespaces::FailMissingTable(const std::string& database, const std::string& name,
                                  const Response& response) {
  const std::string& catalog = connection_.options().catalog;
  std::vector<std::string> known = Suggestions([&] { return ListTables(database); });
  const bool is_listed = std::erase(known, name) > 0;
  // Iceberg's Java library says this of a file.
  if (const Refusal refusal = ParseRefusal(response);
      is_listed && refusal.type == "NotFoundException") {
    Fail(ErrorKind::kMissingFile,
         "The catalog '{}' lacks a file that it needs to load the table '{}.{}'. {}", catalog,
         database, name, refusal.text);
  }
  if (!is_listed && IsView(database, name)) {
    Fail(ErrorKind::kUnsupported, "{}.{}.{} is an Iceberg view, and only tables can be read",
         catalog, database, name);
  }
  FailUnknownTable(catalog, database, name, known);
}

}  // namespace freshet::catalog::rest
