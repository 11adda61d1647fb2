#include "table/numbering.h"

#include <algorithm>
#include <memory>

#include "base/format.h"
#include "table/slices.h"

namespace freshet::table {
namespace {

// With so many, few parts are more than half as large again as they should be.
constexpr int64_t kSamplesPerPart = 64;

Exchange Transformed(const Exchange& rows, ExchangeLayout layout, work::Executor& executor,
                     const std::function<std::string(const std::string&)>& transform) {
  Exchange result(executor, std::move(layout));
  const auto write = [&](const std::string& some) {
    return result.Write({.select = transform(some)});
  };
  result.Finish(executor.Run(rows.Pieces(executor, write)));
  return result;
}

std::string WithSortRank(const std::string& rows, const std::string& rank) {
  return Format("SELECT * FROM (SELECT *, {} AS sort_rank FROM ({})) WHERE sort_rank IS NOT NULL",
                rank, rows);
}

// The `lowest` rank of each `part` but the first, which is part 0.
Exchange FindStarts(const Exchange& rows, const std::string& rank, int64_t count, int64_t parts,
                    work::Executor& executor) {
  const int64_t step = count / (parts * kSamplesPerPart) + 1;
  const auto sample = [&](const std::string& some) {
    return Format("SELECT 0::BIGINT AS hi, sort_rank FROM ({}) WHERE hash(sort_rank) % {} = 0",
                  WithSortRank(some, rank), step);
  };
  const Exchange samples = Transformed(rows, {}, executor, sample).BySlices(1, executor);
  Exchange starts(executor);
  const auto choose = [&] {
    return starts.Write(
        {.select =
             Format("SELECT sort_rank AS lowest, place // {0} AS part FROM (SELECT *, "
                    "row_number() OVER (ORDER BY sort_rank) - 1 AS place FROM ({1})) "
                    "WHERE place > 0 AND place % {0} = 0",
                    std::max<int64_t>((samples.Rows() + parts - 1) / parts, 1), samples.Select())});
  };
  starts.Finish(executor.Run({{.unit = choose}}));
  return starts;
}

// The ranked rows with their part in `hi`, for a reader of each of `parts`, which it fills.
Exchange PartByRank(const Exchange& rows, const std::string& rank, int64_t count,
                    work::Executor& executor, std::vector<Slice>& parts) {
  std::optional<Exchange> starts;
  if (const int64_t wanted = CountSlices(count, executor); wanted > 1)
    starts = FindStarts(rows, rank, count, wanted, executor);
  for (int64_t part = 0; part <= (starts ? starts->Rows() : 0); ++part)
    parts.push_back({part, part});
  const auto assign = [&](const std::string& some) {
    const std::string ranked = WithSortRank(some, rank);
    if (parts.size() == 1) return Format("SELECT *, 0::BIGINT AS hi FROM ({})", ranked);
    return Format(
        "SELECT r.*, coalesce(s.part, 0) AS hi FROM ({}) r ASOF LEFT JOIN ({}) s "
        "ON r.sort_rank >= s.lowest",
        ranked, starts->Select());
  };
  return Transformed(rows, LayoutForSlices(std::ssize(parts)), executor, assign)
      .ByRanges("hi", parts, executor);
}

std::vector<int64_t> FirstNumbers(const Exchange& parted, const std::vector<Slice>& parts,
                                  int64_t first, work::Executor& executor) {
  const auto count = [&](const Slice& part) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        Format("SELECT {}::BIGINT, count(*) FROM ({})", part.first, parted.Read(reader, part)))};
  };
  // Nothing follows the last.
  std::vector<int64_t> firsts(parts.size(), first);
  for (const Row& row : executor.Run(PiecesOf({parts.begin(), parts.end() - 1}, count)).rows)
    firsts.at(std::get<int64_t>(row[0]) + 1) = std::get<int64_t>(row[1]);
  for (size_t i = 1; i < firsts.size(); ++i) firsts[i] += firsts[i - 1];
  return firsts;
}

}  // namespace

std::vector<work::Piece> NumberRows(const Exchange& rows, const std::string& rank, int64_t count,
                                    int64_t first, work::Executor& executor,
                                    const NumberedUnit& unit) {
  if (rows.empty()) return {};
  std::vector<Slice> parts;
  const Exchange parted = PartByRank(rows, rank, count, executor, parts);
  const auto number = [=,
                       firsts = FirstNumbers(parted, parts, first, executor)](const Slice& part) {
    scan::Reader reader;
    return unit(reader, Format("SELECT * EXCLUDE (hi, sort_rank), '{}'::BIGINT + "
                               "(row_number() OVER (ORDER BY sort_rank) - 1) AS number FROM ({})",
                               firsts[part.first], parted.Read(reader, part)));
  };
  return PiecesOf(parts, number);
}

}  // namespace freshet::table
