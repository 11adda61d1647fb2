#include "table/index/coverage.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "iceberg/partition.h"

namespace freshet::table::index {

Digest128 DigestOfFile(const iceberg::DataFile& file) {
  return DigestOf(Format("{} {} {}", file.record_count, file.size_bytes, file.path));
}

FilesByShelf ShelvesOf(const StoredState& stored) {
  std::string layout = stored.table.uuid;
  for (const iceberg::Field& field : stored.fields) {
    layout += Format(" {} {} {};", field.id, iceberg::FieldTypeName(field.type), field.required);
  }
  FilesByShelf shelves;
  for (int i = 0; i < std::ssize(stored.files); ++i) {
    const iceberg::DataFile& file = stored.files[i].file();
    if (file.record_count == 0) continue;
    const std::string partition = iceberg::PartitionKey(file.partition);
    shelves[DigestOf(Format("{} {} {}", layout, file.spec_id, partition))].push_back(i);
  }
  return shelves;
}

Coverage Coverage::Of(KeyIndex& index, const StoredState& stored, Digest128 shelf,
                      const std::vector<int>& files) {
  std::multimap<Digest128, int> left;
  for (const int file : files) left.emplace(DigestOfFile(stored.files[file].file()), file);
  // A crash may have left both a merged run and its parts.
  std::vector<RunPtr> runs = index.RunsOf(shelf);
  std::ranges::sort(runs, std::greater(), &Run::entries);

  Coverage coverage{.shelf = shelf};
  for (const RunPtr& run : runs) {
    Cover cover{run, std::vector(run->files.size(), RunPart::kLeftOut)};
    const size_t count = left.size();
    for (size_t i = 0; i < run->files.size(); ++i) {
      const auto found = left.extract(run->files[i]);
      if (!found) continue;
      cover.files[i] = found.mapped();
      cover.rows += stored.files[found.mapped()].file().record_count;
    }
    if (left.size() < count) {
      coverage.covers.push_back(std::move(cover));
    } else {
      index.Remove(run);
    }
  }
  std::ranges::sort(coverage.covers, {}, &Cover::rows);
  coverage.uncovered.assign_range(left | std::views::values);
  std::ranges::sort(coverage.uncovered);
  return coverage;
}

}  // namespace freshet::table::index
