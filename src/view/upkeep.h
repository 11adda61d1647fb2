#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "catalog/catalogs.h"
#include "table/upkeep/subject.h"

// A view's side of table::Upkeep. REQUIRES, for whatever commits: the caller has the view's turn.
namespace freshet::view {

// Its commits carry the view's positions along, and its compactions the hidden state.
std::unique_ptr<table::Subject> UpkeepSubject(catalog::Catalogs& catalogs, int64_t id);

inline constexpr const char* kStateFieldsKey = "freshet.state-fields";

// Records which of the fields that a refresh stores are hidden, so that upkeep needs neither the
// view's query nor its sources.
void NoteStateFields(iceberg::TableMetadata& view, std::span<const iceberg::Field> stored);

// What was recorded, if anything.
std::optional<std::vector<iceberg::Field>> NotedStateFields(const iceberg::TableMetadata& view);

// The snapshots of a table, in any catalog, at which some view has a position.
std::vector<int64_t> SnapshotsRead(catalog::BuiltinCatalog& catalog, const catalog::Table& source);

// If the view's manifests are lost or damaged, so that nobody can read it, drops all its snapshots.
// The next refresh is then a first build.
void ResetIfUnreadable(catalog::Catalogs& catalogs, int64_t id, const std::stop_token& stop);

}  // namespace freshet::view
