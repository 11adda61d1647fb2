#include "view/lake/anchor.h"

#include <set>
#include <utility>

#include "base/strings.h"
#include "iceberg/table_properties.h"

namespace freshet::view {
namespace {

constexpr const char* kPendingKey = "freshet.pending-position";
constexpr const char* kRowsKey = "freshet.rows";

}  // namespace

void AnnounceCommit(catalog::BuiltinCatalog& catalog, int64_t id,
                    const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
                    const Positions& positions, const std::stop_token& stop) {
  const catalog::TablePtr anchor = catalog.LoadTable(id);
  iceberg::TableMetadata noted = iceberg::NextVersion(*anchor->metadata);
  const std::string old = noted.properties[kPositionKey] = PositionFile(base);
  noted.properties[kPendingKey] = PositionFile(next);
  std::set<catalog::SnapshotHold> holds(std::from_range, HoldsOf(positions));
  if (!holds.empty() && !old.empty()) holds.insert_range(HoldsOf(OutlinePositions(old)));

  catalog::Transaction transaction;
  transaction.SwapTable(*anchor, std::move(noted));
  transaction.SetHolds(id, {holds.begin(), holds.end()});
  catalog.Commit(std::move(transaction), stop);
}

catalog::TablePtr ConfirmCommit(catalog::BuiltinCatalog& catalog, int64_t id,
                                const iceberg::TableMetadata& committed, const Positions& positions,
                                catalog::Transaction transaction) {
  const catalog::TablePtr anchor = catalog.LoadTable(id);
  iceberg::TableMetadata noted = iceberg::NextVersion(*anchor->metadata);
  noted.properties[kPositionKey] = PositionFile(committed);
  noted.properties.erase(kPendingKey);
  int64_t rows = 0;
  for (const auto& [partition, checksum] : positions.ledger.checksums) rows += checksum.rows;
  noted.properties[kRowsKey] = std::to_string(rows);
  // Upkeep hears only of the anchor's commits, and tells by this that the view has new files.
  noted.last_sequence_number = committed.last_sequence_number;
  transaction.SwapTable(*anchor, std::move(noted));
  transaction.SetHolds(id, HoldsOf(positions));
  return catalog.Commit(std::move(transaction)).front();
}

std::vector<std::string> PossiblePositions(const iceberg::TableMetadata& anchor) {
  std::vector<std::string> files = {iceberg::Property(anchor, kPositionKey),
                                    iceberg::Property(anchor, kPendingKey)};
  std::erase(files, "");
  return files;
}

int64_t RowsCommitted(const iceberg::TableMetadata& anchor) {
  return ParseInteger(iceberg::Property(anchor, kRowsKey)).value_or(0);
}

}  // namespace freshet::view
