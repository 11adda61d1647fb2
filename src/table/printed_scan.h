#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "plan/node.h"
#include "scan/snapshot_query.h"

namespace freshet::table {

// A leaf for scan::PlanSnapshotQuery. `print` gives a SELECT of the columns, named by
// plan::ColumnName, that reads about `bytes`.
inline plan::NodePtr PrintedScan(std::vector<plan::Column> columns, int64_t bytes,
                                 std::function<std::string(scan::Reader&)> print) {
  struct Source : scan::CustomSource {
    std::string Read(scan::Reader& reader, const plan::Node& /*scan*/,
                     int64_t& read_bytes) const override {
      read_bytes += size;
      return print(reader);
    }

    std::function<std::string(scan::Reader&)> print;
    int64_t size = 0;
  };
  const auto source = std::make_shared<Source>();
  source->print = std::move(print);
  source->size = bytes;
  const std::vector<int> unused(columns.size());
  return plan::MakeNode(plan::Scan{source, unused}, {}, std::move(columns));
}

}  // namespace freshet::table
