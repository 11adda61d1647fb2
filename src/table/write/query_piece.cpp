#include "table/write/query_piece.h"

#include <optional>
#include <utility>

#include "scan/snapshot_query.h"

namespace freshet::table {

work::Outcome RunPlan(const plan::Node& root, work::Executor& executor,
                      const std::function<work::Unit(engine::Query)>& make_unit,
                      std::optional<int> bad_record_notes) {
  constexpr int64_t kSmallInput = int64_t{4} << 20;
  const auto plan = [&] {
    return scan::PlanSnapshotQuery(root, executor.stop(), bad_record_notes);
  };
  std::optional<scan::SnapshotQuery> first = plan();
  const bool is_large = first->input_bytes > kSmallInput;
  // A later attempt plans again, as it may have to read in smaller chunks.
  const auto unit = [&] {
    std::optional<scan::SnapshotQuery> planned = std::exchange(first, std::nullopt);
    if (!planned) planned = plan();
    return make_unit(std::move(planned->query));
  };
  return executor.Run({{.unit = unit, .is_large = is_large}});
}

std::vector<Row> Collect(work::Executor& executor,
                         const std::function<std::string(scan::Reader&)>& select) {
  const auto unit = [&] {
    scan::Reader reader;
    std::string sql = select(reader);
    return work::Unit{reader.Finish(std::move(sql)), work::RowsOutput{}};
  };
  return executor.Run({{.unit = unit}}).rows;
}

std::vector<Row> CollectOver(work::Executor& executor, std::span<const scan::Input> files,
                             const BatchSelect& select) {
  if (!executor.Place(files)) {
    return Collect(executor,
                   [&](scan::Reader& reader) { return select(reader, scan::Batch::All(files)); });
  }
  const auto unit = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(select(reader, batch))};
  };
  return executor.Run(work::PiecesOf(executor.Batches(files), unit)).rows;
}

}  // namespace freshet::table
