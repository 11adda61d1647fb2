#include "table/write/change.h"

#include <ranges>

#include "storage/files.h"

namespace freshet::table {

const std::vector<iceberg::Field>& StagedFields() {
  using iceberg::FieldKind;
  static const std::vector<iceberg::Field> fields = {
      {.id = kIsDeleteField, .name = "__freshet_is_delete", .type = {FieldKind::kBoolean}},
      {.id = kSortKeyField, .name = "__freshet_sort_key", .type = {FieldKind::kBinary}},
      {.id = kSequenceField, .name = "__freshet_sequence", .type = {FieldKind::kLong}}};
  return fields;
}

const std::vector<iceberg::DataFile>& FilesOf(const Change& change) {
  if (const auto* append = std::get_if<Append>(&change)) return append->files;
  if (const auto* upsert = std::get_if<Upsert>(&change)) return upsert->files;
  if (const auto* removal = std::get_if<Removal>(&change)) return removal->positions;
  return std::get<Rewrite>(change).added;
}

void Discard(const Change& change) {
  storage::TryRemoveFiles(FilesOf(change) | std::views::transform(&iceberg::DataFile::path) |
                          std::ranges::to<std::vector>());
}

}  // namespace freshet::table
