#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "iceberg/data_file.h"
#include "scan/batch.h"
#include "work/executor.h"

// Whether a refresh runs on the cluster. The plan tells what builds and changes read, but only
// running a delta shows what it has to look up: ten new rows may be joined with a terabyte.
namespace freshet::view {

struct CompiledView;
struct RefreshPlan;

// Places the refresh by the source files of all its steps together.
void PlaceRefresh(const CompiledView& view, const RefreshPlan& plan, work::Executor& executor);

// Adds up what the stages of one step read, and spreads the job once that is enough.
class StepPlacement {
 public:
  explicit StepPlacement(work::Executor& executor) : executor_(executor) {}

  // If the job is spread in the middle of `stage`, its temporary files so far are out of the
  // workers' reach. So it is given up, `forget` drops them, and it runs again. It must not have
  // written to its table by the time of its last call to any of the methods below.
  using Stage = std::function<std::vector<iceberg::DataFile>()>;
  std::vector<iceberg::DataFile> Run(const Stage& stage, const std::function<void()>& forget);

  void WillRead(std::span<const scan::Input> files);
  // Of these files only the fingerprints and counters are read.
  void WillScanKeys(std::span<const scan::Input> stored);
  // For after work that places the job by itself.
  void StartOverIfMoved() const;

 private:
  void Add(int64_t bytes);

  work::Executor& executor_;
  int64_t bytes_ = 0;
  bool began_here_ = false;  // The running stage, that is.
};

}  // namespace freshet::view
