#include "table/spread/flow.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::table {
namespace {

using Grain = FileSource::Grain;

constexpr int64_t kMostSampledParts = 32;
constexpr int64_t kPartsPerSampled = 8;

struct SliceSource : plan::Source {
  explicit SliceSource(StoredRows stored) : rows(std::move(stored)) {}

  std::string Read(scan::Reader& reader, const Slice& slice) const {
    return Format("SELECT {}hi FROM ({})", FromSpooled(rows.columns),
                  rows.files.Read(reader, slice));
  }

  const StoredRows rows;
};

std::shared_ptr<const SliceSource> SliceSourceOf(const plan::Node& node) {
  const auto* scan = node.As<plan::Scan>();
  return scan ? std::dynamic_pointer_cast<const SliceSource>(scan->source) : nullptr;
}

Flow FlowOfParts(plan::NodePtr tree, std::vector<StrandPart> parts, RowsSize size) {
  return {{{std::move(tree), std::make_shared<std::vector<StrandPart>>(std::move(parts)), size}}};
}

// Of a file that was cut, keeps one batch with all of it.
void JoinCutFiles(std::vector<scan::Batch>& batches) {
  std::erase_if(batches, [](const scan::Batch& batch) {
    return batch.begin != batch.first_file() << scan::kPositionBits;
  });
  for (scan::Batch& batch : batches) {
    batch.end = (batch.first_file() + std::ssize(batch.inputs)) << scan::kPositionBits;
  }
}

// What the pieces of one strand share.
class StrandUnits : public std::enable_shared_from_this<StrandUnits> {
 public:
  StrandUnits(plan::NodePtr tree, UnitOfPart unit, std::optional<int> bad_record_notes)
      : tree_(std::move(tree)), unit_(std::move(unit)), bad_record_notes_(bad_record_notes) {
    plan::VisitNodes(*tree_, [&](const plan::Node& node) {
      const FileSource* source = FileSourceOf(node);
      if (!source) return;
      keeps_files_whole_ |= source->grain == Grain::kFiles;
      other_bytes_ += source->other_bytes;
    });
  }

  work::Piece PieceOf(const StrandPart& part, const Slice& places) const {
    return {
        .unit = [self = shared_from_this(), part, places] { return self->Make(part, places); },
        .split = [self = shared_from_this(), part, places] { return self->Halve(part, places); }};
  }

 private:
  work::Unit Make(const StrandPart& part, const Slice& places) const {
    scan::Reader reader;
    reader.bad_record_notes = bad_record_notes_;
    engine::Query query =
        reader.Finish(plan::PrintQuery(*tree_, [&](const plan::Node& leaf) -> std::string {
          const FileSource* source = FileSourceOf(leaf);
          if (!source) return SliceSourceOf(leaf)->Read(reader, std::get<Slice>(part));
          const bool is_whole = source->grain == Grain::kWhole;
          return source->ReadBatch(reader, leaf,
                                   is_whole ? source->files : std::get<scan::Batch>(part));
        }));
    query.input_bytes = std::max(query.input_bytes, other_bytes_);
    return unit_(std::move(query), places);
  }

  std::vector<work::Piece> Halve(const StrandPart& part, const Slice& places) const {
    std::vector<StrandPart> halves;
    if (const auto* slice = std::get_if<Slice>(&part)) {
      halves.append_range(slice->Cut(2));
    } else if (const auto* batch = std::get_if<scan::Batch>(&part)) {
      if (!keeps_files_whole_ || batch->inputs.size() > 1) halves.append_range(batch->Split());
    }
    if (halves.empty()) return {};
    const std::vector<Slice> shares = places.Cut(2);
    return {PieceOf(halves[0], shares.at(0)), PieceOf(halves[1], shares.at(1))};
  }

  const plan::NodePtr tree_;
  const UnitOfPart unit_;
  const std::optional<int> bad_record_notes_;
  bool keeps_files_whole_ = false;
  int64_t other_bytes_ = 0;
};

}  // namespace

int64_t Flow::CountParts() const {
  int64_t parts = 0;
  for (const Strand& strand : strands) parts += std::ssize(*strand.parts);
  return parts;
}

RowsSize Flow::Size() const {
  RowsSize total;
  for (const Strand& strand : strands) total += strand.size;
  return total;
}

bool Flow::IsRepeatable() const {
  return std::ranges::all_of(strands,
                             [](const Strand& strand) { return IsRepeatableTree(*strand.tree); });
}

plan::NodePtr StoredRows::SlicedScan() const {
  return plan::MakeNode(plan::Scan{std::make_shared<const SliceSource>(*this)}, {}, columns);
}

Flow FlowOfScan(const plan::NodePtr& scan, const work::Executor& executor) {
  const FileSource& source = *FileSourceOf(*scan);
  const scan::Batch& files = source.files;
  const RowsSize size{files.Rows() + source.other_bytes / kGuessedRowBytes,
                      scan::InputBytes(files.inputs) + source.other_bytes};
  if (source.grain == Grain::kWhole) return SingleFlow(scan, size);
  Ensure(files.begin == 0 && !files.IsPartOfFile(), "a leaf has all of a list of files");
  std::vector<scan::Batch> batches = executor.Batches(files.inputs);
  if (source.grain == Grain::kFiles) JoinCutFiles(batches);
  if (batches.empty()) batches = {files};
  return FlowOfParts(scan, {batches.begin(), batches.end()}, size);
}

Flow SingleFlow(plan::NodePtr tree, RowsSize size) {
  return FlowOfParts(std::move(tree), {std::monostate()}, size);
}

Flow SlicedFlow(plan::NodePtr tree, int64_t slices, RowsSize size) {
  const std::vector<Slice> parts = Slice().Cut(slices);
  return FlowOfParts(std::move(tree), {parts.begin(), parts.end()}, size);
}

plan::NodePtr AsWhole(const Strand& strand) {
  Ensure(strand.parts->size() == 1 || !strand.IsByKeys(), "one unit reads few temporary files");
  return plan::ReplaceNodes(strand.tree, [](const plan::NodePtr& node) {
    FileSource whole;
    if (const FileSource* source = FileSourceOf(*node)) {
      whole = *source;
      whole.grain = Grain::kWhole;
      return WithSource(*node, std::move(whole));
    }
    const auto stored = SliceSourceOf(*node);
    if (!stored) return node;
    whole.given = node->columns;
    whole.read = [stored](scan::Reader& reader, const scan::Batch&) {
      return stored->Read(reader, Slice());
    };
    whole.grain = Grain::kWhole;
    return ScanOf(std::move(whole));
  });
}

Flow MapFlow(Flow flow, const std::function<plan::NodePtr(const plan::NodePtr&)>& change) {
  for (Strand& strand : flow.strands) strand.tree = change(strand.tree);
  return flow;
}

Flow Renamed(Flow flow, const std::vector<plan::Column>& columns) {
  if (std::ranges::equal(flow.columns(), columns, {}, &plan::Column::id, &plan::Column::id)) {
    return flow;
  }
  std::vector<plan::NamedExpr> items;
  items.reserve(columns.size());
  for (const plan::Column& column : columns) {
    items.push_back({column, plan::MakeColumn(flow.columns().at(items.size()))});
  }
  flow.key.clear();
  return MapFlow(std::move(flow),
                 [&](const plan::NodePtr& tree) { return plan::MakeProject(tree, items); });
}

Flow SomeParts(Flow flow) {
  const int64_t all = flow.CountParts();
  const int64_t wanted = std::clamp<int64_t>(all / kPartsPerSampled, 2, kMostSampledParts);
  for (Strand& strand : flow.strands) {
    const int64_t own = std::ssize(*strand.parts);
    const int64_t count = std::clamp<int64_t>(own * wanted / all, 1, own);
    auto some = std::make_shared<std::vector<StrandPart>>();
    for (int64_t i = 0; i < count; ++i) {
      some->push_back((*strand.parts)[(2 * i + 1) * own / (2 * count)]);
    }
    strand.parts = std::move(some);
    strand.size.rows = strand.size.rows / own * count;
  }
  return flow;
}

int64_t FirstPlace(const Slice& places) {
  return static_cast<int64_t>((Int128{places.first} - Slice().first) / 4);
}

std::vector<work::Piece> PiecesOfFlow(const Flow& flow, const work::Executor& executor,
                                      const UnitOfPart& unit, std::optional<int> bad_record_notes) {
  const std::vector<Slice> places = Slice().Cut(flow.CountParts());
  std::vector<work::Piece> pieces;
  pieces.reserve(places.size());
  for (const Strand& strand : flow.strands) {
    const auto units = std::make_shared<const StrandUnits>(strand.tree, unit, bad_record_notes);
    for (const StrandPart& part : *strand.parts) {
      pieces.push_back(units->PieceOf(part, places[pieces.size()]));
    }
    pieces.back().is_large =
        strand.parts->size() == 1 && strand.size.rows > 2 * executor.rows_per_unit();
  }
  return pieces;
}

}  // namespace freshet::table
