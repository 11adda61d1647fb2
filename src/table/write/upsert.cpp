#include "table/write/upsert.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/profile.h"
#include "iceberg/column_range.h"
#include "scan/snapshot_query.h"
#include "table/numbering.h"
#include "table/position_deletes.h"
#include "table/sink.h"
#include "table/stored_lookup.h"
#include "table/write/base_rows.h"
#include "table/write/removal.h"
#include "table/write/staging.h"
#include "table/write/upsert_sql.h"

namespace freshet::table {
namespace {

using iceberg::Filter;
using iceberg::FilterOp;

constexpr int64_t kBytesPerStoredKey = 16;

// The files that may have one of the upsert's keys.
std::vector<scan::Input> ListStored(const iceberg::TableMetadata& table, const Rules& rules,
                                    const Upsert& upsert, const std::stop_token& stop) {
  if (!rules.IsKeyed()) return {};
  std::vector<scan::Input> stored = scan::AsInputs(
      LiveTasks(table, {.filter = KeyFilter(table, rules, upsert.files), .stop = stop}));
  std::ranges::stable_sort(stored, {}, [](const scan::Input& input) {
    return std::tie(input.file().spec_id, input.file().partition);
  });
  return stored;
}

// Places the job, and so comes before any other temporary files.
Exchange PlacedDecisions(std::span<const scan::Input> staged, std::span<const scan::Input> stored,
                         work::Executor& executor) {
  if (executor.has_cluster() && executor.IsShared(staged.front().file().path)) {
    // Of stored rows, little but the keys is read.
    const int64_t keys =
        std::min(scan::InputBytes(stored), scan::Batch::All(stored).Rows() * kBytesPerStoredKey);
    executor.Place(scan::InputBytes(staged) + keys);
  }
  return Exchange(executor, {.order = {"row_id"}});
}

class Merge {
 public:
  Merge(const iceberg::TableMetadata& table, const Upsert& upsert, work::Executor& executor)
      : table_(table),
        staging_layout_(StagingLayout(table)),
        rules_(ReadRules(table)),
        sql_(rules_, upsert),
        sink_(table, {}, upsert.codec),
        executor_(executor),
        staged_(NewInputs(upsert.files)),
        staged_rows_(scan::Batch::All(staged_).Rows()),
        stored_(ListStored(table, rules_, upsert, executor.stop())),
        decisions_(PlacedDecisions(staged_, stored_, executor)) {
    Ensure(rules_.MergesAtCommit(), "only rows for a table that merges are staged");
  }

  MergedUpsert Run(IdCounters& ids) {
    MergedUpsert merged;
    Decide();
    if (rules_.AutoIncrement()) Number(ids);
    if (decisions_.MayHave("stored_id")) merged.removal = RemoveReplaced();
    try {
      if (decisions_.MayHave("row_id")) {
        const BaseRows bases(stored_, merged.removal);
        sink_.Describe(
            rules_.model == KeyModel::kAggregate ? WriteAggregated(bases) : WriteWinners(bases),
            iceberg::FileContent::kData, merged.append.files);
      }
    } catch (...) {
      Discard(merged.removal);
      throw;
    }
    return merged;
  }

 private:
  // A key costs a hash table entry with its rank, and another in the join.
  int64_t CountSlices() const {
    if (executor_.is_spread()) return table::CountSlices(staged_rows_, executor_);
    return staged_rows_ * 2 / executor_.rows_per_unit() + 1;
  }

  std::string ReadStaged(std::vector<iceberg::Field> fields, scan::Reader& reader,
                         const scan::Batch& batch) const {
    std::ranges::copy(StagedFields(), std::back_inserter(fields));
    for (iceberg::Field& field : fields) field.required = false;
    const std::string rows = reader.Read(staging_layout_, fields, batch);
    reader.query().origins.back().table = "incoming rows";
    return sql_.WithKeyHash(rows, /*is_staged=*/true);
  }

  std::string ReadStored(const std::vector<iceberg::Field>& fields, scan::Reader& reader,
                         const scan::Batch& batch) const {
    return sql_.WithKeyHash(reader.Read(table_, fields, batch), /*is_staged=*/false);
  }

  void Decide() {
    const ProfileStep step("Match keys");
    const StoredLookup lookup(stored_, staged_rows_, executor_);
    const int64_t slices = executor_.is_spread() ? lookup.CountSlices() : CountSlices();
    const std::vector<iceberg::Field> fields = sql_.NarrowFields();
    const auto read_staged = [&](scan::Reader& reader, const scan::Batch& batch) {
      const std::string rows = ReadStaged(fields, reader, batch);
      return executor_.is_spread() ? sql_.DropOverwritten(rows) : rows;
    };
    const SlicedRows staged(staged_, read_staged, slices, executor_);
    const SlicedRows stored = lookup.Read(std::bind_front(&Merge::ReadStored, this, fields), slices,
                                          [&] { return staged.Gathered(executor_); });
    const bool hold_stored = stored.Rows() < staged.Rows();
    const auto decide = [&](const Slice& slice) {
      scan::Reader reader;
      std::string decisions =
          sql_.Decide(staged.Read(reader, slice), stored.Read(reader, slice), hold_stored);
      reader.AddSetup(engine::kKeepJoinOrder);
      return decisions_.Write(reader.Finish(std::move(decisions)));
    };
    decisions_.Finish(executor_.Run(PiecesOf(Slice().Cut(slices), decide)));
  }

  void Number(IdCounters& ids) {
    const ProfileStep step("Give ids");
    const auto count = [](const std::string& decisions) {
      return work::Unit{
          {.select = Format("SELECT count(rank), coalesce(max(id), 0) FROM ({})", decisions)}};
    };
    int64_t wanted = 0, highest = INT64_MIN;
    for (const Row& row : executor_.Run(decisions_.Pieces(executor_, count)).rows) {
      wanted += std::get<int64_t>(row[0]);
      highest = std::max(highest, std::get<int64_t>(row[1]));
    }
    const int64_t first = ids.Take(table_, wanted, highest);
    if (wanted > 0) decisions_.Finish(executor_.Run(NumberingPieces(wanted, first)));
  }

  std::vector<work::Piece> NumberingPieces(int64_t wanted, int64_t first) const {
    if (!executor_.is_spread() || CountSlices() == 1) {
      const auto number = [=, this] {
        return decisions_.Write({.select = UpsertSql::Number(decisions_.Select(), first)});
      };
      return {{.unit = number, .is_large = CountSlices() > 1}};
    }
    const auto give = [this](scan::Reader& reader, const std::string& numbered) {
      return decisions_.Write(reader.Finish(UpsertSql::Numbered(numbered)));
    };
    const auto copy = [this](const std::string& decisions) {
      return decisions_.Write({.select = UpsertSql::Unnumbered(decisions)});
    };
    std::vector<work::Piece> pieces =
        NumberRows(decisions_, "rank", wanted, first, executor_, give);
    if (wanted < decisions_.Rows()) pieces.append_range(decisions_.Pieces(executor_, copy));
    return pieces;
  }

  Removal RemoveReplaced() const {
    const ProfileStep step("Delete replaced rows");
    return RemoveRows(table_, stored_,
                      ChooseStoredIds(decisions_, DeletionBatches(stored_, executor_), executor_),
                      executor_);
  }

  // For each batch of staged rows, what its winners keep, as UpsertSql::Replace takes it. Here each
  // batch scans all the bases. On a cluster they are scanned once, and sent to their winners.
  BatchSelect KeptValues(const BaseRows& bases, const std::vector<scan::Batch>& batches) const {
    const auto read = [this](scan::Reader& reader, const scan::Batch& batch) {
      return reader.Read(table_, sql_.KeptFields(), batch);
    };
    if (!executor_.is_spread() || bases.files().empty()) {
      return [=, this, &bases](scan::Reader& reader, const scan::Batch& batch) {
        const scan::Batch all = scan::Batch::All(bases.files());
        const std::string decisions = decisions_.SelectBatch(reader, "row_id", batch);
        return bases.Narrow(reader, all, read(reader, all), decisions);
      };
    }
    const BatchSelect narrowed = bases.Narrowing(read, decisions_, executor_);
    const auto address = [&](scan::Reader& reader, const scan::Batch& batch) {
      return Format("SELECT * EXCLUDE (row_id, weight, winner_id), winner_id AS row_id FROM ({})",
                    narrowed(reader, batch));
    };
    const Exchange kept =
        Gather(executor_.Batches(bases.files()), address, {.order = {"row_id"}}, executor_)
            .ByBatches("row_id", batches, executor_);
    return [kept](scan::Reader& reader, const scan::Batch& batch) {
      return kept.SelectBatch(reader, "row_id", batch);
    };
  }

  // Here in few large pieces, so that each partition gets few files.
  work::Outcome WriteWinners(const BaseRows& bases) {
    const ProfileStep step("Write changed rows");
    const bool keeps = !sql_.KeptFields().empty();
    const std::vector<scan::Batch> batches =
        executor_.is_spread()
            ? executor_.Batches(staged_)
            : scan::MakeBatches(staged_, executor_.rows_per_unit() * (keeps ? 1 : 4), 1);
    decisions_ = decisions_.ByBatches("row_id", batches, executor_);
    const BatchSelect kept = keeps ? KeptValues(bases, batches) : nullptr;
    const auto write = [&](const scan::Batch& batch) {
      scan::Reader reader;
      const std::string decisions = decisions_.SelectBatch(reader, "row_id", batch);
      const std::string old = keeps ? kept(reader, batch) : "";
      const std::string rows =
          sql_.Replace(ReadStaged(sink_.fields(), reader, batch), decisions, old);
      reader.AddSetup(engine::kKeepJoinOrder);
      return sink_.WriteRows(reader.Finish(rows), std::nullopt);
    };
    std::vector<work::Piece> pieces = work::PiecesOf(batches, write);
    for (work::Piece& piece : pieces) piece.is_large = !executor_.is_spread() && CountSlices() > 1;
    return executor_.Run(std::move(pieces));
  }

  work::Outcome WriteAggregated(const BaseRows& bases) const {
    const ProfileStep step("Write aggregated rows");
    const int64_t slices = CountSlices();
    const BatchSelect read_stored = std::bind_front(&Merge::ReadStored, this, sink_.fields());
    const SlicedRows stored(bases.files(), bases.Narrowing(read_stored, decisions_, executor_),
                            slices, executor_);
    std::optional<Exchange> partials;
    std::optional<SlicedRows> staged;
    if (executor_.is_spread() && slices > 1) {
      partials = AggregatePartly(slices);
    } else {
      staged.emplace(staged_, std::bind_front(&Merge::ReadStaged, this, sink_.fields()), slices,
                     executor_);
    }
    const auto write = [&](const Slice& slice) {
      scan::Reader reader;
      const std::string old = stored.Read(reader, slice);
      const std::string rows = partials ? sql_.AggregatePartials(partials->Read(reader, slice), old)
                                        : sql_.Aggregate(staged->Read(reader, slice), old);
      return sink_.WriteRows(reader.Finish(rows), std::nullopt);
    };
    return executor_.Run(PiecesOf(Slice().Cut(slices), write));
  }

  // So that only one row of each batch is exchanged for a key, however often it comes.
  Exchange AggregatePartly(int64_t slices) const {
    ExchangeLayout layout = LayoutForSlices(slices);
    if (std::ranges::any_of(rules_.columns, &Type::IsSketch, &ColumnRules::type)) {
      layout = {.wide = sql_.PartialColumns(),
                .buckets = static_cast<int64_t>(std::bit_ceil<uint64_t>(slices))};
    }
    const auto aggregate = [this](scan::Reader& reader, const scan::Batch& batch) {
      return sql_.AggregatePartly(ReadStaged(sink_.fields(), reader, batch));
    };
    return Gather(executor_.Batches(staged_), aggregate, std::move(layout), executor_)
        .BySlices(slices, executor_);
  }

  const iceberg::TableMetadata& table_;
  const iceberg::TableMetadata staging_layout_;
  const Rules rules_;
  const UpsertSql sql_;
  const Sink sink_;
  work::Executor& executor_;
  const std::vector<scan::Input> staged_;
  const int64_t staged_rows_;
  const std::vector<scan::Input> stored_;
  Exchange decisions_;
};

}  // namespace

Filter KeyFilter(const iceberg::TableMetadata& table, const Rules& rules,
                 std::span<const iceberg::DataFile> added) {
  std::vector<Filter> files;
  for (const iceberg::DataFile& file : added) {
    std::vector<Filter> columns;
    for (const int id : rules.key) {
      const iceberg::ColumnRange range = iceberg::StatisticsRange(file, *table.FindField(id));
      std::vector<Filter> limits;
      if (range.all_null) limits.push_back(Filter::False());
      if (range.lower) limits.push_back(Filter::Leaf(id, FilterOp::kGe, {*range.lower}));
      if (range.upper) limits.push_back(Filter::Leaf(id, FilterOp::kLe, {*range.upper}));
      columns.push_back(Filter::Or(
          {Filter::And(std::move(limits)),
           range.may_have_null ? Filter::Leaf(id, FilterOp::kIsNull) : Filter::False()}));
    }
    files.push_back(Filter::And(std::move(columns)));
  }
  return Filter::Or(std::move(files));
}

MergedUpsert MergeUpsert(const iceberg::TableMetadata& table, const Upsert& upsert, IdCounters& ids,
                         work::Executor& executor) {
  if (upsert.files.empty()) return {};
  const ProfileStep step("Merge with stored keys");
  return Merge(table, upsert, executor).Run(ids);
}

}  // namespace freshet::table
