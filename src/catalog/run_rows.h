#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/run_record.h"
#include "catalog/sqlite.h"

// Run records as rows of the Store.
namespace freshet::catalog {

void WriteRun(Sqlite& sqlite, const RunRecord& record);

std::vector<RunRecord> ReadRuns(Sqlite& sqlite);
std::vector<RunRecord> ReadUnfinishedRuns(Sqlite& sqlite);

enum class RunFilter { kNotMerged, kStarted, kStartedOnSchedule, kSucceeded };
bool Passes(const RunRecord& record, RunFilter filter);

// The task's newest run that passes the filter.
std::optional<RunRecord> ReadLatestRun(Sqlite& sqlite, const std::string& task_name,
                                       RunFilter filter);

// 0 if there is no run.
int64_t ReadLastRunSequence(Sqlite& sqlite);

// Deletes finished runs other than the `keep` newest. It spares each task's latest run, and its
// latest scheduled one, until MarkTaskRemoved.
void PruneRuns(Sqlite& sqlite, int64_t keep);
void MarkTaskRemoved(Sqlite& sqlite, const std::string& task_name);

}  // namespace freshet::catalog
