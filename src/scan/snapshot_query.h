#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "engine/query.h"
#include "plan/node.h"
#include "scan/reader.h"

namespace freshet::scan {

// A source that makes its own SQL.
struct CustomSource : plan::Source {
  // A SELECT as a plan::ScanPrinter gives it. Adds the size of what it reads to `bytes`.
  virtual std::string Read(Reader& reader, const plan::Node& scan, int64_t& bytes) const = 0;
};

// The size of the files and their deletes.
int64_t InputBytes(std::span<const Input> inputs);

// The files that a Scan of an IcebergSource within `root` has to read.
std::vector<Input> InputsOfScan(const plan::Node& root, const plan::Node& scan,
                                const std::stop_token& stop);

struct SnapshotQuery {
  engine::Query query;
  int64_t input_bytes = 0;  // The size of the files and rows that it reads.
};

// Makes a bound tree runnable, over the snapshot that each of its sources names. Files that
// cannot affect the result are left out. See Reader for `bad_record_notes`.
SnapshotQuery PlanSnapshotQuery(const plan::Node& root, const std::stop_token& stop,
                                std::optional<int> bad_record_notes = {});

// Its SELECT, for a query that `reader` is building. Adds the size of what it reads to `bytes`.
std::string PrintSnapshotQuery(Reader& reader, const plan::Node& root, const std::stop_token& stop,
                               int64_t& bytes);

}  // namespace freshet::scan
