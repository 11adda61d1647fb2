#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/expr.h"
#include "scan/batch.h"
#include "scan/reader.h"
#include "table/slice.h"
#include "work/executor.h"

namespace freshet::table {

class ExchangeFiles;
struct FileGroup;
struct RegroupLimits;

// The type that carries a value through a temporary file. No number there holds every LARGEINT, so
// that is text.
Type SpooledType(Type type);

// The columns as items of a SELECT, each followed by a comma, cast to such types and back.
std::string ToSpooled(std::span<const plan::Column> columns);
std::string FromSpooled(std::span<const plan::Column> columns);

struct ExchangeLayout {
  // Each file is sorted by these columns, which pays if many will read ranges of the first.
  std::vector<std::string> order;

  // For rows with bitmaps or sketches: all their columns, as WideOutput takes them.
  std::vector<work::Term> wide;
  // In place of an order, for wide rows: they are parted by `hi` for so many slices. They need no
  // memory for that, whereas a sort may not fit. A power of two, or 0.
  int64_t buckets = 0;
};

// The row ids of a batch.
inline Slice IdsOf(const scan::Batch& batch) { return {batch.begin, batch.end - 1}; }

// Temporary files that one step of a job writes and a later one reads. Copies are cheap and share
// the files, which go with the last.
//
// Readers take ranges of a *key*: `hi`, or one of the columns of row ids `row_id`, `stored_id`,
// `stale_id`, `kept_id` and `base_id`. Each opens only the files whose keys reach into its range.
// That may be all of them, so call BySlices or ByBatches before a round of such readers.
class Exchange {
 public:
  explicit Exchange(const work::Executor& executor, ExchangeLayout layout = {});

  // May be called on any thread.
  work::Unit Write(engine::Query query) const;

  // Takes what such units wrote, in place of any earlier files. Copies keep those that they had.
  void Finish(work::Outcome outcome);

  bool empty() const;  // Of files. Those that units wrote may have no rows.
  int64_t Rows() const;
  int64_t Bytes() const;  // Compressed.

  // False only if the column is known to be NULL throughout.
  bool MayHave(const std::string& column) const;

  // These give the same rows, in files of which each of those readers opens few: see regroup.h.
  // They may run units, and leave out rows in no reader's range and all but `columns`, which must
  // name the key. Unless the job is spread, they give a plain copy.
  Exchange BySlices(int64_t slices, work::Executor& executor) const;  // Of Slice().Cut(slices).
  Exchange ByBatches(const std::string& id_column, std::span<const scan::Batch> batches,
                     work::Executor& executor, const std::string& columns = "*") const;
  // The ranges must ascend and not overlap.
  Exchange ByRanges(const std::string& key, std::span<const Slice> ranges, work::Executor& executor,
                    const std::string& columns = "*") const;
  // The same for any job, within given limits.
  Exchange Regrouped(const std::string& key, std::span<const Slice> ranges,
                     const RegroupLimits& limits, work::Executor& executor,
                     const std::string& columns = "*") const;

  // For readers that can take any rows: pieces that each read some of the files, and split by
  // files. `unit` is given a SELECT of their rows. It is a single piece unless the job is spread.
  std::vector<work::Piece> Pieces(const work::Executor& executor,
                                  const std::function<work::Unit(const std::string&)>& unit) const;

  // Or the files as a list, to be read in batches.
  std::vector<scan::Input> AsInputs() const;

  // The rest give SELECTs, on any thread. REQUIRES: not empty().

  // All rows. It names every file, so on a spread job it is for few rows, after BySlices(1).
  std::string Select() const;
  std::string Read(scan::Reader& reader, const Slice& slice, const std::string& key = "hi") const;
  std::string SelectInputs(const scan::Batch& batch) const;  // Of AsInputs(), or of no files.
  // The rows in which the column holds a row id of the batch.
  std::string SelectBatch(scan::Reader& reader, const std::string& id_column,
                          const scan::Batch& batch) const;

 private:
  Exchange RegroupOnce(const std::string& key, const std::vector<FileGroup>& groups,
                       work::Executor& executor, const std::string& columns) const;
  std::string ReadFiles(scan::Reader& reader, std::vector<const work::WrittenFile*> files,
                        const std::string& key, const Slice& range) const;

  std::shared_ptr<const work::TempFolder> folder_;
  std::shared_ptr<const ExchangeLayout> layout_;
  int64_t buckets_ = 0;  // That Write makes.
  std::shared_ptr<const ExchangeFiles> files_;
};

}  // namespace freshet::table
