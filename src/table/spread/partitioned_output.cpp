#include "table/spread/partitioned_output.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/format.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/printer.h"

namespace freshet::table {
namespace {

// With fewer units, or fewer files from each, the files cost less than the exchange.
constexpr int64_t kLeastWriters = 8;
constexpr int64_t kLeastFilesPerWriter = 4;
constexpr int kMostSampledPartitions = 1024;
constexpr int64_t kWidestSortedRow = 4096;

bool CanExchange(const work::TableOutput& output, RowsSize size) {
  // Bytes may be bitmaps, which are too wide to sort.
  const auto has_bytes = [](const work::OutputColumn& column) {
    return iceberg::SqlType(column.field) == kVarbinary;
  };
  return !output.partition_by.empty() && !output.IsOrdered() &&
         std::ranges::none_of(output.columns, has_bytes) &&
         size.bytes <= size.rows * kWidestSortedRow;
}

std::string PartitionList(const work::TableOutput& output) {
  return Join(output.partition_by, ", ", [](const work::Term& term) { return term.sql; });
}

// Among how many units each partition's rows should be dealt. Nothing if an exchange would not pay.
std::optional<int64_t> SaltsOfPartitions(Rounds& rounds, const Flow& flow, const UnitOfPart& unit,
                                         const work::TableOutput& output) {
  const ProfileStep step("Sample partitions");
  const Flow some = SomeParts(flow);
  const auto count = [&](engine::Query rows, const Slice& places) {
    engine::Query query = unit(std::move(rows), places).query;
    query.select = Format(
        "SELECT freshet_fingerprint(0, {}).hi, count(*) FROM ({}) GROUP BY 1 ORDER BY 2 DESC LIMIT "
        "{}",
        PartitionList(output), query.select, kMostSampledPartitions);
    return work::Unit{std::move(query)};
  };
  const std::vector<Row> files = rounds.executor().Run(rounds.Pieces(some, count)).rows;
  std::map<int64_t, int64_t> partitions;
  int64_t rows = 0, most = 0;
  for (const Row& file : files) {
    rows += std::get<int64_t>(file[1]);
    most = std::max(most, partitions[std::get<int64_t>(file[0])] += std::get<int64_t>(file[1]));
  }
  const bool overlap = 2 * files.size() >= 3 * partitions.size();
  if (!overlap || std::ssize(files) < kLeastFilesPerWriter * some.CountParts()) return {};
  const int64_t salts = most * flow.CountParts() / rows + 1;
  return 2 * salts <= flow.CountParts() ? std::optional(salts) : std::nullopt;
}

// Gives the items of a SELECT that compute the output's terms, and makes the output read those.
std::string TakeTerms(work::TableOutput& output) {
  std::vector<std::string> items;
  const auto take = [&](std::string& sql, Type type) {
    const std::string name = Format("finished{}", items.size());
    items.push_back(
        Format("CAST({} AS {}) AS {}", std::exchange(sql, name), plan::PrintType(type), name));
  };
  for (work::OutputColumn& column : output.columns) {
    take(column.sql, iceberg::SqlType(column.field).value());
  }
  for (work::Term& term : output.partition_by) take(term.sql, term.type);
  return Join(items, ", ");
}

work::Outcome WriteByPartition(Rounds& rounds, const Flow& flow, const UnitOfPart& unit,
                               work::TableOutput output, int64_t salts) {
  const ProfileStep step("Exchange rows by partition");
  work::Executor& executor = rounds.executor();
  const std::string items = TakeTerms(output);
  Exchange finished(executor, {.order = {"hi"}});
  const auto finish = [&](engine::Query rows, const Slice& places) {
    engine::Query query = unit(std::move(rows), places).query;
    query.select = Format(
        "SELECT *, freshet_fingerprint(0, {}, floor(random() * {})).hi AS hi FROM (SELECT {} FROM "
        "({}))",
        PartitionList(output), salts, items, query.select);
    return finished.Write(std::move(query));
  };
  finished.Finish(rounds.Run(flow, finish));
  const int64_t slices = rounds.SlicesFor({finished.Rows(), finished.Bytes()});
  finished = finished.BySlices(slices, executor);
  return executor.Run(PiecesOf(Slice().Cut(slices), [&](const Slice& slice) {
    scan::Reader reader;
    return work::Unit{reader.Finish(finished.Read(reader, slice)), output};
  }));
}

}  // namespace

work::Outcome RunLastRound(Rounds& rounds, const Flow& flow, const UnitOfPart& unit) {
  if (flow.CountParts() >= (rounds.executor().spreads_everything() ? 2 : kLeastWriters)) {
    const work::Unit model = unit({}, Slice());
    const auto* output = std::get_if<work::TableOutput>(&model.output);
    if (output && CanExchange(*output, flow.Size())) {
      if (const std::optional<int64_t> salts = SaltsOfPartitions(rounds, flow, unit, *output)) {
        return WriteByPartition(rounds, flow, unit, *output, *salts);
      }
    }
  }
  return rounds.executor().Run(rounds.Pieces(flow, unit));
}

}  // namespace freshet::table
