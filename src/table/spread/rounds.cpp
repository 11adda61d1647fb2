#include "table/spread/rounds.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "base/profile.h"
#include "plan/functions/function.h"
#include "plan/printer.h"
#include "plan/rewrite/picks.h"

namespace freshet::table {
namespace {

// In a temporary file, for each of the rows that a unit can hold.
constexpr int64_t kStoredBytesPerRow = 48;
constexpr int64_t kMostWideBuckets = 64;

std::vector<work::Term> WideTerms(const std::vector<plan::Column>& columns) {
  if (std::ranges::none_of(columns, &Type::IsSketch, &plan::Column::type)) return {};
  std::vector<work::Term> terms = {{"hi", kBigInt}};
  for (const plan::Column& column : columns) {
    terms.push_back({plan::ColumnName(column.id), SpooledType(column.type)});
  }
  return terms;
}

}  // namespace

plan::ExprPtr RandomHash() {
  static const plan::Function kRandom{
      .names = {"random_hash"}, .sql = "(random() - 0.5) * 1.84e19", .is_volatile = true};
  return plan::MakeTypedCall(&kRandom, {}, kBigInt);
}

std::set<plan::ColumnId> ColumnsOfKey(const std::vector<plan::ExprPtr>& key) {
  std::set<plan::ColumnId> columns;
  for (const plan::ExprPtr& term : key) {
    if (term->kind != plan::ExprKind::kColumn) return {};
    columns.insert(term->column);
  }
  return columns;
}

void NoteOneUnit(std::string_view reason) {
  const ProfileStep step(Format("Left to one unit: {}", reason));
}

std::vector<work::Piece> Rounds::Pieces(const Flow& flow, const UnitOfPart& unit) const {
  return PiecesOfFlow(flow, executor_, unit, bad_record_notes_);
}

work::Outcome Rounds::Run(const Flow& flow, const UnitOfPart& unit) {
  work::Outcome outcome = executor_.Run(Pieces(flow, unit));
  engine::MergeNotes(std::exchange(outcome.notes, {}), notes_);
  return outcome;
}

// Without a hash, all rows of a unit get one `hi`, so that readers take whole files.
StoredRows Rounds::Write(const Flow& flow, ExchangeLayout layout, const plan::ExprPtr& hash,
                         const std::optional<plan::Column>& number) {
  std::vector<plan::Column> columns = flow.columns();
  if (number) columns.push_back(*number);
  layout.wide = WideTerms(columns);
  StoredRows rows{table::Exchange(executor_, std::move(layout)), std::move(columns)};
  const std::string list = ToSpooled(rows.columns);
  const auto write = [&](engine::Query query, const Slice& places) {
    if (number) {
      query.select = Format("SELECT *, row_number() OVER () + {} AS {} FROM ({})",
                            FirstPlace(places), plan::ColumnName(number->id), query.select);
    }
    const plan::ExprPtr hi =
        hash ? hash : plan::MakeInteger(std::midpoint(places.first, places.last));
    query.select = Format("SELECT {}{} AS hi FROM ({})", list, plan::PrintExpr(hi), query.select);
    return rows.files.Write(std::move(query));
  };
  rows.files.Finish(Run(flow, write));
  return rows;
}

StoredRows Rounds::Store(const Flow& flow) {
  const ProfileStep step("Keep rows for later units");
  return Write(flow, {}, nullptr);
}

StoredRows Rounds::Exchange(const Flow& flow, const plan::ExprPtr& hash) {
  const ProfileStep step("Exchange rows by key");
  ExchangeLayout layout;
  if (WideTerms(flow.columns()).empty()) {
    layout.order = {"hi"};
  } else {
    const int64_t slices = std::clamp<int64_t>(SlicesFor(flow.Size()), 2, kMostWideBuckets);
    layout.buckets = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(slices)));
  }
  return Write(flow, std::move(layout), hash);
}

int64_t Rounds::SlicesFor(RowsSize size) const {
  return CountSlices(std::max(size.rows, size.bytes / kStoredBytesPerRow), executor_);
}

plan::NodePtr Rounds::ScanFor(StoredRows rows, int64_t slices) {
  rows.files = rows.files.BySlices(slices, executor_);
  return rows.SlicedScan();
}

Flow Rounds::Sliced(StoredRows rows, int64_t slices) {
  const RowsSize size = rows.Size();
  return SlicedFlow(ScanFor(std::move(rows), slices), slices, size);
}

Flow Rounds::Settle(const Flow& flow) {
  StoredRows rows = Store(flow);
  const int64_t slices = std::min(SlicesFor(rows.Size()), flow.CountParts());
  return Sliced(std::move(rows), slices);
}

Flow Rounds::Numbered(const Flow& flow, const plan::Column& number) {
  const ProfileStep step("Number rows");
  StoredRows rows = Write(flow, {}, nullptr, number);
  const int64_t slices = std::min(SlicesFor(rows.Size()), flow.CountParts());
  return Sliced(std::move(rows), slices);
}

Flow Rounds::ByKey(const Flow& flow, const std::vector<plan::ExprPtr>& key) {
  StoredRows rows = Exchange(flow, plan::Fingerprint(key));
  const int64_t slices = SlicesFor(rows.Size());
  Flow sliced = Sliced(std::move(rows), slices);
  sliced.key = ColumnsOfKey(key);
  return sliced;
}

Flow Rounds::Gather(const Flow& flow, bool keeps_order) {
  std::vector<plan::NodePtr> trees;
  RowsSize size;
  for (Strand strand : flow.strands) {
    if (strand.parts->size() > 1 && (!keeps_order || strand.IsByKeys())) {
      strand = Sliced(Store({{strand}}), 1).strands.front();
    }
    trees.push_back(AsWhole(strand));
    size += strand.size;
  }
  return SingleFlow(
      trees.size() == 1 ? trees.front() : plan::MakeUnionAll(std::move(trees), flow.columns()),
      size);
}

}  // namespace freshet::table
