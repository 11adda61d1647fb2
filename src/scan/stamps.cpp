#include "scan/stamps.h"

#include <algorithm>

#include "iceberg/bounds.h"

namespace freshet::scan {

const iceberg::Field& StampField() {
  static const iceberg::Field field{
      .id = 2'000'000'004, .name = "__freshet_stamp", .type = {iceberg::FieldKind::kLong}};
  return field;
}

int64_t MakeStamp(int64_t sequence_number, int64_t place) {
  constexpr int64_t kPlaces = int64_t{1} << kPlaceBits;
  return sequence_number * kPlaces + std::min(place, kPlaces - 1);
}

void SetPlace(iceberg::DataFile& file, int64_t place) {
  if (place == 0) return;
  file.columns.push_back(
      {.field_id = kPlaceFieldId, .lower_bound = iceberg::EncodeBound(StampField().type, place)});
}

Value StampOf(const iceberg::DataFile& file) {
  if (file.sequence_number == 0) return {};
  const iceberg::ColumnStats* stats = file.FindColumn(kPlaceFieldId);
  const std::optional<Value> place =
      stats && stats->lower_bound ? iceberg::DecodeBound(StampField().type, *stats->lower_bound)
                                  : std::nullopt;
  return MakeStamp(file.sequence_number, place ? std::get<int64_t>(*place) : 0);
}

}  // namespace freshet::scan
