#include "scan/batch.h"

#include <algorithm>

#include "base/error.h"

namespace freshet::scan {
namespace {

constexpr int64_t kFileSpan = int64_t{1} << kPositionBits;
constexpr size_t kMaxFilesPerBatch = 512;

// Below this, a batch costs more to start than it gains from running alone.
constexpr int64_t kWorthwhileRows = 50'000;

Batch WholeFiles(std::span<const Input> inputs, int64_t first_file) {
  return {inputs, first_file * kFileSpan, (first_file + std::ssize(inputs)) * kFileSpan};
}

void CutFile(const Batch& whole, int64_t parts, std::vector<Batch>& batches) {
  const int64_t rows = whole.Rows();
  for (int64_t part = 0; part < parts; ++part) {
    batches.push_back({whole.inputs, whole.begin + rows * part / parts,
                       part + 1 == parts ? whole.end : whole.begin + rows * (part + 1) / parts});
  }
}

}  // namespace

std::vector<Input> AsInputs(std::vector<iceberg::ScanTask> tasks) {
  std::vector<Input> inputs;
  inputs.reserve(tasks.size());
  for (iceberg::ScanTask& task : tasks) {
    inputs.push_back({.change = {.file = std::move(task.file), .after = std::move(task.deletes)}});
  }
  return inputs;
}

Batch Batch::All(std::span<const Input> list) {
  Ensure(list.size() < size_t{1} << (63 - kPositionBits), "row ids can number all files");
  return WholeFiles(list, 0);
}

bool Batch::IsPartOfFile() const { return begin % kFileSpan != 0 || end % kFileSpan != 0; }

int64_t Batch::Rows() const {
  int64_t rows = 0;
  for (const Input& input : inputs) rows += input.file().record_count;
  if (!IsPartOfFile()) return rows;
  return std::min(end, first_file() * kFileSpan + rows) - begin;
}

bool Batch::OnlyAdds() const {
  return std::ranges::none_of(inputs, [](const Input& i) { return i.change.before.has_value(); });
}

std::optional<Row> Batch::Partition() const {
  if (inputs.empty()) return std::nullopt;
  const auto same = [&](const Input& input) { return input.partition == inputs.front().partition; };
  if (!std::ranges::all_of(inputs, same)) return std::nullopt;
  return inputs.front().partition;
}

std::vector<Batch> Batch::Split() const {
  std::vector<Batch> halves;
  if (inputs.size() > 1) {
    const int64_t middle = std::ssize(inputs) / 2;
    halves = {WholeFiles(inputs.first(middle), first_file()),
              WholeFiles(inputs.subspan(middle), first_file() + middle)};
  } else if (Rows() > 1) {
    CutFile(*this, 2, halves);
  }
  return halves;
}

std::vector<Batch> MakeBatches(std::span<const Input> list, int64_t max_rows, int workers) {
  const int64_t share = std::max(kWorthwhileRows, Batch::All(list).Rows() / workers + 1);
  const int64_t target = std::min(max_rows, share);
  std::vector<Batch> batches;
  for (size_t first = 0, last = 0; first < list.size(); first = last) {
    int64_t rows = list[first].file().record_count;
    for (last = first + 1; last < list.size() && last - first < kMaxFilesPerBatch; ++last) {
      const int64_t next = list[last].file().record_count;
      if (rows >= target || rows + next > max_rows) break;
      if (rows >= kWorthwhileRows && list[last].partition != list[last - 1].partition) break;
      rows += next;
    }
    const Batch batch = WholeFiles(list.subspan(first, last - first), static_cast<int64_t>(first));
    CutFile(batch, last - first == 1 ? std::max<int64_t>(1, (rows + target - 1) / target) : 1,
            batches);
  }
  return batches;
}

}  // namespace freshet::scan
