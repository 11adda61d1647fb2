// The part of Exchange that runs the rounds of regroup.h.

#include <algorithm>

#include "base/format.h"
#include "base/profile.h"
#include "table/exchange.h"
#include "table/regroup.h"
#include "table/slices.h"

namespace freshet::table {
namespace {

constexpr int64_t kMostFilesPerReader = 128;

// A part of a wide group is about one of the sink's files, and a reader takes each file whole.
constexpr RegroupLimits kWideLimits{.most_files = 32, .part_rows = 128 << 10, .most_parts = 16};

// A smaller part is not worth a unit.
constexpr int64_t kLeastPartRows = 250'000;

// Where everything is spread, an exchange as small as this goes through the rounds of a large one.
constexpr int64_t kTinyExchangeBytes = 256 << 10;

RegroupLimits LimitsFor(const Exchange& rows, bool is_wide, const work::Executor& executor) {
  if (executor.spreads_everything() && rows.Bytes() < kTinyExchangeBytes)
    return {.most_files = 2, .part_rows = 1, .most_parts = 2};
  if (is_wide) return kWideLimits;
  return {kMostFilesPerReader,
          std::min(executor.rows_per_unit(),
                   std::max(rows.Rows() / executor.workers() + 1, kLeastPartRows))};
}

FileRefs MembersReaching(const FileGroup& group, const Slice& range) {
  FileRefs files;
  for (const auto& [keys, file] : group.files) {
    if (keys.first <= range.last && keys.last >= range.first) files.push_back(file);
  }
  return files;
}

// Which of so many equal parts of the range a row is in.
work::Term PartOfRange(const std::string& key, const Slice& range, int64_t parts) {
  return {Format("(({0}::HUGEINT - '{1}'::BIGINT) * {3} // ('{2}'::HUGEINT - '{1}'::BIGINT + 1))",
                 key, range.first, range.last, parts),
          kBigInt};
}

}  // namespace

Exchange Exchange::BySlices(int64_t slices, work::Executor& executor) const {
  return executor.is_spread() ? ByRanges("hi", Slice().Cut(slices), executor) : *this;
}

Exchange Exchange::ByBatches(const std::string& id_column, std::span<const scan::Batch> batches,
                             work::Executor& executor, const std::string& columns) const {
  std::vector<Slice> ranges(batches.size());
  std::ranges::transform(batches, ranges.begin(), IdsOf);
  return ByRanges(id_column, ranges, executor, columns);
}

Exchange Exchange::ByRanges(const std::string& key, std::span<const Slice> ranges,
                            work::Executor& executor, const std::string& columns) const {
  if (!executor.is_spread()) return *this;
  return Regrouped(key, ranges, LimitsFor(*this, !layout_->wide.empty(), executor), executor,
                   columns);
}

Exchange Exchange::Regrouped(const std::string& key, std::span<const Slice> ranges,
                             const RegroupLimits& limits, work::Executor& executor,
                             const std::string& columns) const {
  Exchange rows = *this;
  if (empty()) return rows;
  const auto run_round = [&](bool is_sorted) {
    const std::vector<FileGroup> groups =
        PlanRegrouping(*rows.files_, key, ranges, limits, is_sorted);
    rows = rows.RegroupOnce(key, groups, executor, columns);
    return MeasureFanIn(*rows.files_, key, ranges);
  };
  FanIn fan_in = MeasureFanIn(*files_, key, ranges);
  const bool needs_order =
      layout_->wide.empty() && (layout_->order.empty() || layout_->order.front() != key);
  if (needs_order && fan_in.total > 0 &&
      IsWorthSorting(fan_in.total / std::ssize(files_->Extents(key)))) {
    fan_in = run_round(/*is_sorted=*/false);
  }
  // A reader of very many rows keeps many files, however often they are written.
  for (int64_t before = INT64_MAX;
       fan_in.most > limits.most_files && fan_in.most <= before - before / 4;) {
    before = std::exchange(fan_in, run_round(/*is_sorted=*/true)).most;
  }
  return rows;
}

// Narrow rows are sorted, by a unit for each part. Wide ones pass through one unit for each group.
Exchange Exchange::RegroupOnce(const std::string& key, const std::vector<FileGroup>& groups,
                               work::Executor& executor, const std::string& columns) const {
  const ProfileStep step("Regroup temporary rows");
  const bool is_wide = !layout_->wide.empty();
  Exchange next(executor,
                is_wide ? ExchangeLayout{.wide = layout_->wide} : ExchangeLayout{.order = {key}});
  std::vector<work::Piece> pieces;
  for (const FileGroup& group : groups) {
    const auto copy = [&](const Slice& range) {
      scan::Reader reader;
      const std::string rows = ReadFiles(reader, MembersReaching(group, range), key, range);
      work::Unit unit =
          next.Write(reader.Finish(Format("SELECT {} FROM ({})", is_wide ? "*" : columns, rows)));
      if (auto* output = std::get_if<work::TableOutput>(&unit.output))
        output->partition_by = {PartOfRange(key, range, std::ssize(group.parts))};
      return unit;
    };
    const Slice whole{group.parts.front().first, group.parts.back().last};
    pieces.append_range(PiecesOf(is_wide ? std::vector{whole} : group.parts, copy));
  }
  next.Finish(executor.Run(std::move(pieces)));
  return next;
}

}  // namespace freshet::table
