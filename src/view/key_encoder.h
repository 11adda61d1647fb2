#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "table/dictionary/encoding.h"
#include "view/planner.h"

namespace freshet::view {

// Someone has changed a dictionary, other than by adding keys, since the refresh was planned.
class DictionaryChanged : public Error {
 public:
  explicit DictionaryChanged(const std::string& name)
      : Error(ErrorKind::kConflict,
              "The dictionary " + name +
                  " was altered, or lost keys, while the view was refreshed") {}
};

// Runs dict_encode for one refresh. A dictionary is the one source that moves on under a refresh:
// after each call, the plan reads the version that has the keys, and its head names that version.
// That holds for partitions already at the head too: see dictionaries.h.
class KeyEncoder {
 public:
  KeyEncoder(const CompiledView& view, RefreshPlan& plan, table::Tables& tables,
             work::Executor& executor, Report& report)
      : view_(view), plan_(plan), tables_(tables), executor_(executor), report_(report) {}

  // `scan` is that of the dictionary. Throws DictionaryChanged.
  std::shared_ptr<const table::Encoding> Encode(const plan::Node& scan, const table::Keys& keys);

 private:
  void Advance(const scan::IcebergSource& planned, const scan::IcebergSource& next);
  bool HasOnlyGrown(const scan::IcebergSource& planned, const SourceState& used,
                    const scan::IcebergSource& next) const;

  const CompiledView& view_;
  RefreshPlan& plan_;
  table::Tables& tables_;
  work::Executor& executor_;
  Report& report_;
};

}  // namespace freshet::view
