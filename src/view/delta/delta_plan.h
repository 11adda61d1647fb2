#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "iceberg/schema.h"
#include "plan/binder.h"
#include "table/keyed_merge.h"

namespace freshet::view {

// No column of a view may start with this.
inline constexpr std::string_view kHiddenPrefix = "__freshet_";

// Gives the change to the query's scan, as scan::Reader::ReadScan does.
using ChangeReader = std::function<std::string(scan::Reader&, const scan::Batch&)>;

// How a change to a view's one scan becomes a change to its stored rows. Building from nothing is
// the same thing, with every source row as the change and no stored rows.
class DeltaPlan {
 public:
  // The plan, or else what in the query has no delta rule, such as "JOIN". `schema` is the view's.
  static std::expected<std::shared_ptr<const DeltaPlan>, std::string> Make(
      const plan::BoundQuery& query, const iceberg::Schema& schema, int64_t fingerprint_seed);

  virtual ~DeltaPlan() = default;

  // The state kept beside the view's columns. Its ids follow the schema's.
  const std::vector<iceberg::Field>& hidden() const { return hidden_; }

  // Gives the files to add. `stored` are the view's files that the change may touch, and `share`
  // is of the executor's progress.
  virtual std::vector<iceberg::DataFile> Apply(const ChangeReader& read,
                                               std::span<const scan::Input> change,
                                               std::vector<scan::Input> stored,
                                               const table::Sink& sink, work::Executor& executor,
                                               double share) const = 0;

 protected:
  DeltaPlan(plan::BoundQuery query, iceberg::Schema schema, int64_t fingerprint_seed);

  iceberg::Field AddHidden(const std::string& name, Type type);

  // A spec with the fingerprint's fields filled in.
  table::MergeSpec NewSpec(table::MergeShape shape) const;

  // Adds `hi` and `lo`, the fingerprint of `terms`, to the columns of `rows`.
  std::string WithFingerprint(const std::vector<std::string>& terms, const std::string& rows) const;

  // Applies the linear operators from `top` down to the change of the scan below them.
  std::string ChangeOf(const plan::Node& top, const std::string& scan_change) const;

  // The query's columns, then `hi` and `lo`, under the names that the sink wants.
  std::string StoredColumns() const;

  const plan::BoundQuery query_;
  const iceberg::Schema schema_;

 private:
  const int64_t fingerprint_seed_;
  std::vector<iceberg::Field> hidden_;
};

}  // namespace freshet::view
