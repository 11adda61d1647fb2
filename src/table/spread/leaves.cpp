#include "table/spread/leaves.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "plan/calls.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::table {
namespace {

// The others pick among ties, or depend on the order in which rows arrive.
bool IsExactCall(const plan::AggregateCall& call) {
  static constexpr std::array kExact = {"count", "sum", "avg", "min", "max"};
  return std::ranges::contains(kExact, plan::FunctionName(call.function));
}

}  // namespace

std::string FileSource::Read(scan::Reader& reader, const plan::Node& scan, int64_t& bytes) const {
  bytes += other_bytes + scan::InputBytes(files.inputs);
  return ReadBatch(reader, scan, files);
}

std::string FileSource::ReadBatch(scan::Reader& reader, const plan::Node& scan,
                                  const scan::Batch& batch) const {
  const std::vector<int>& wanted = scan.As<plan::Scan>()->source_columns;
  std::string list;
  bool renames = false;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const plan::ColumnId from = given[wanted[i]].id, to = scan.columns[i].id;
    renames |= from != to;
    list += Format(", {} AS {}", plan::ColumnName(from), plan::ColumnName(to));
  }
  return renames ? Format("SELECT 1{} FROM ({})", list, read(reader, batch)) : read(reader, batch);
}

plan::NodePtr ScanOf(FileSource source) {
  std::vector<plan::Column> columns = source.given;
  std::vector<int> all(columns.size());
  std::ranges::iota(all, 0);
  return plan::MakeNode(plan::Scan{std::make_shared<FileSource>(std::move(source)), std::move(all)},
                        {}, std::move(columns));
}

plan::NodePtr FileScan(std::vector<plan::Column> columns, const scan::Batch& files,
                       BatchSelect read, std::shared_ptr<const void> tag) {
  FileSource source;
  source.given = std::move(columns);
  source.files = files;
  source.read = std::move(read);
  source.tag = std::move(tag);
  return ScanOf(std::move(source));
}

plan::NodePtr PartedScan(std::vector<plan::Column> columns, const std::vector<RowsSize>& parts,
                         PartsSelect read, bool is_repeatable) {
  const auto inputs = std::make_shared<std::vector<scan::Input>>(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    (*inputs)[i].change.file = std::make_shared<const iceberg::DataFile>(
        iceberg::DataFile{.record_count = parts[i].rows, .size_bytes = parts[i].bytes});
  }
  FileSource source;
  source.given = std::move(columns);
  source.files = scan::Batch::All(*inputs);
  source.read = [inputs, read = std::move(read)](scan::Reader& reader, const scan::Batch& batch) {
    return read(reader, batch.first_file(), batch.inputs.size());
  };
  source.grain = FileSource::Grain::kFiles;
  source.is_repeatable = is_repeatable;
  return ScanOf(std::move(source));
}

plan::NodePtr WholeScan(const plan::NodePtr& scan, int64_t bytes, const std::stop_token& stop) {
  FileSource source;
  source.given = scan->columns;
  source.read = [scan, stop](scan::Reader& reader, const scan::Batch&) {
    int64_t counted = 0;
    return scan::PrintSnapshotQuery(reader, *scan, stop, counted);
  };
  source.grain = FileSource::Grain::kWhole;
  source.other_bytes = bytes;
  source.is_repeatable = false;
  return ScanOf(std::move(source));
}

const FileSource* FileSourceOf(const plan::Node& node) {
  const auto* scan = node.As<plan::Scan>();
  return scan ? dynamic_cast<const FileSource*>(scan->source.get()) : nullptr;
}

plan::NodePtr WithSource(const plan::Node& scan, FileSource source) {
  plan::Scan op = *scan.As<plan::Scan>();
  op.source = std::make_shared<FileSource>(std::move(source));
  return plan::MakeNode(std::move(op), {}, scan.columns);
}

bool IsLeaf(const plan::Node& node) {
  const auto* scan = node.As<plan::Scan>();
  return scan && dynamic_cast<const scan::CustomSource*>(scan->source.get());
}

int64_t RowsRead(const plan::Node& tree) {
  int64_t rows = 0;
  plan::VisitNodes(tree, [&](const plan::Node& node) {
    if (const FileSource* source = FileSourceOf(node)) rows += source->files.Rows();
  });
  return rows;
}

std::string PrintTree(scan::Reader& reader, const plan::Node& tree) {
  return plan::PrintQuery(tree, [&](const plan::Node& leaf) {
    if (const FileSource* source = FileSourceOf(leaf)) {
      return source->ReadBatch(reader, leaf, source->files);
    }
    int64_t bytes = 0;
    return dynamic_cast<const scan::CustomSource&>(*leaf.As<plan::Scan>()->source)
        .Read(reader, leaf, bytes);
  });
}

bool IsRepeatableStep(const plan::Node& node) {
  if (const FileSource* source = FileSourceOf(node)) return source->is_repeatable;
  if (std::ranges::any_of(plan::ExprsOf(node), plan::IsVolatile)) return false;
  if (const auto* sort = node.As<plan::Sort>()) return !sort->limit && sort->offset == 0;
  if (const auto* aggregate = node.As<plan::Aggregate>()) {
    return std::ranges::all_of(aggregate->calls, IsExactCall);
  }
  return !node.As<plan::Window>() && !node.As<plan::TopK>();
}

bool IsRepeatableTree(const plan::Node& tree) {
  bool is_repeatable = true;
  plan::VisitNodes(tree, [&](const plan::Node& node) { is_repeatable &= IsRepeatableStep(node); });
  return is_repeatable;
}

}  // namespace freshet::table
