#include "sql/grammar.h"

namespace freshet::sql {
namespace {

constexpr std::string_view kUnsupported[] = {"ALTER",
                                             "ANALYZE",
                                             "AUTHENTICATION",
                                             "BACKENDS",
                                             "BACKUP",
                                             "BROKER",
                                             "BUILTIN FUNCTIONS",
                                             "CHARACTER SET",
                                             "CHARSET",
                                             "COLLATION",
                                             "COMPUTE NODES",
                                             "CREATE DATABASE",
                                             "CREATE FUNCTION",
                                             "CREATE ROUTINE LOAD",
                                             "DATA",
                                             "DELETE",
                                             "DICTIONARY",
                                             "DYNAMIC PARTITION",
                                             "ENGINES",
                                             "ERRORS",
                                             "EVENTS",
                                             "EXPORT",
                                             "FRONTENDS",
                                             "FUNCTIONS",
                                             "GRANTS",
                                             "INDEX",
                                             "INDEXES",
                                             "KEYS",
                                             "LOAD",
                                             "PIPES",
                                             "PLUGINS",
                                             "PRIVILEGES",
                                             "PROC",
                                             "PROCEDURE",
                                             "PROCESSLIST",
                                             "PROFILELIST",
                                             "PROPERTY",
                                             "QUERY PROFILE",
                                             "RESOURCE",
                                             "RESOURCES",
                                             "ROLES",
                                             "ROUTINE LOAD",
                                             "RUNNING QUERIES",
                                             "STATS",
                                             "STATUS",
                                             "STORAGE VOLUMES",
                                             "STREAM LOAD",
                                             "TABLE STATUS",
                                             "TABLET",
                                             "TEMPORARY",
                                             "TRANSACTION",
                                             "TRIGGERS",
                                             "USERS",
                                             "WAREHOUSES"};

void RefuseUnsupported(const Cursor& in) {
  for (const std::string_view what : kUnsupported) in.RefuseIfAt(what, Format("SHOW {}", what));
}

bool AcceptFrom(Cursor& in) { return in.Accept("FROM") || in.AcceptUnlisted("IN"); }

Name ReadOptionalDatabase(Cursor& in) { return AcceptFrom(in) ? ReadDatabaseName(in) : Name{}; }

ShowFilter ReadFilter(Cursor& in) {
  if (in.Accept("LIKE")) return {.like = in.ExpectString("a pattern in quotes")};
  if (in.Accept("WHERE")) return {.where = ReadExpression(in)};
  return {};
}

ShowColumns ReadShowColumns(Cursor& in, bool full) {
  if (!AcceptFrom(in)) in.Unexpected();
  Name table = ReadTableName(in);
  if (table.parts.size() == 1) {
    const Name database = ReadOptionalDatabase(in);
    table.parts.insert(table.parts.begin(), database.parts.begin(), database.parts.end());
  }
  return {full, std::move(table), ReadFilter(in)};
}

ShowPartitions ReadShowPartitions(Cursor& in) {
  if (!AcceptFrom(in)) in.Unexpected();
  ShowPartitions show{ReadTableName(in), ReadFilter(in), ReadOptionalOrderBy(in)};
  ReadOptionalLimit(in, show.limit, show.offset);
  return show;
}

Statement ReadShowCreate(Cursor& in) {
  if (in.AcceptClause("MATERIALIZED VIEW")) return ShowCreateTable{ReadTableName(in), true};
  if (in.Accept("TABLE")) return ShowCreateTable{ReadTableName(in)};
  if (in.Accept("VIEW")) return ShowCreateTable{.name = ReadTableName(in), .view = true};
  if (in.Accept("TASK")) return ShowCreateTask{ReadTaskName(in)};
  in.AcceptUnlisted("EXTERNAL");
  in.Expect("CATALOG");
  return ShowCreateCatalog{in.ExpectNameOrString("a catalog name")};
}

}  // namespace

Statement ReadShow(Cursor& in) {
  RefuseUnsupported(in);
  if (in.Accept("CATALOGS")) return ShowCatalogs{ReadFilter(in)};
  if (in.Accept("CREATE")) return ReadShowCreate(in);
  if (in.Accept("DATABASES") || in.AcceptUnlisted("SCHEMAS")) {
    return ShowDatabases{AcceptFrom(in) ? in.ExpectName("a catalog name") : "", ReadFilter(in)};
  }
  if (in.AcceptClause("MATERIALIZED VIEWS")) {
    return ShowMaterializedViews{ReadOptionalDatabase(in), ReadFilter(in)};
  }
  if (in.Accept("PARTITIONS")) return ReadShowPartitions(in);
  if (in.Accept("STREAMS")) return ShowStreams{ReadOptionalDatabase(in), ReadFilter(in)};
  if (in.Accept("TASKS")) return ShowTasks{ReadOptionalDatabase(in), ReadFilter(in)};
  if (in.Accept("WARNINGS")) return ShowWarnings{};

  const bool global = in.AcceptUnlisted("GLOBAL");
  const bool has_scope = global || in.AcceptUnlisted("SESSION") || in.AcceptUnlisted("LOCAL");
  if (in.Accept("VARIABLES")) return ShowVariables{global, ReadFilter(in)};
  if (!has_scope) {
    const bool full = in.AcceptUnlisted("FULL");
    if (in.Accept("TABLES")) return ShowTables{full, ReadOptionalDatabase(in), ReadFilter(in)};
    if (in.Accept("COLUMNS") || in.AcceptUnlisted("FIELDS")) return ReadShowColumns(in, full);
  }
  RefuseUnsupported(in);
  in.Unexpected();
}

}  // namespace freshet::sql
