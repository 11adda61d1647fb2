#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "view/delta/feed.h"
#include "view/delta/rows.h"
#include "work/executor.h"

namespace freshet::table {
class Encoding;
struct Keys;
}  // namespace freshet::table

namespace freshet::view {

// What the Scans of a delta plan read: the view's sources, and the tables of its earlier stages.
class Tables {
 public:
  virtual ~Tables() = default;

  // What has changed since the position that the refresh starts from.
  virtual Feed Change(const plan::Node& scan) = 0;

  // The rows that there are now, less files that cannot affect `root`, of which the scan is part.
  virtual Feed Current(const plan::Node& root, const plan::Node& scan) = 0;

  struct Size {
    int64_t rows = 0, files = 0;  // Without rows that are deleted, as far as metadata tells.
  };
  virtual Size SizeOf(const plan::Node& scan) = 0;

  // At most how many values a column of the scan has, going by its files' bounds.
  virtual int64_t CountValues(const plan::Node& scan, plan::ColumnId column) = 0;

  virtual bool IsSource(const plan::Node& scan) const = 0;

  // Gives the keys ids in the dictionary that the scan reads. Current has them from then on.
  virtual std::shared_ptr<const table::Encoding> Encode(const plan::Node& scan,
                                                        const table::Keys& keys) = 0;
};

// Runs the trees that delta rules make, in pieces that fit in memory, here or on the cluster.
class Workspace {
 public:
  Workspace(Tables& tables, work::Executor& executor, plan::ColumnId first_unused_id)
      : tables_(tables), executor_(executor), maker_(first_unused_id) {}

  Tables& tables() { return tables_; }
  work::Executor& executor() { return executor_; }
  plan::ColumnMaker& maker() { return maker_; }

  // The feed as a leaf of a tree.
  Rows Read(const Feed& feed);

  // The tree with such a leaf in place of each table. It reads only the files that `pruner` needs,
  // which is the tree itself or one on top of it.
  plan::NodePtr Pin(const plan::NodePtr& tree, const plan::Node& pruner);

  // Runs the rows, and keeps these columns of them. Rows that are just a feed are not run.
  Feed Store(const Rows& rows, std::span<const plan::Column> columns);

  // The same, but equal rows become one, with the sum of their weights, or go if that is 0. A feed
  // that `is_net` stays as it is.
  Feed Net(const Rows& rows, std::span<const plan::Column> columns);
  Feed Net(const Feed& feed);

  // Nets the rows if some may cancel, and otherwise only stores them.
  Feed Settle(const Rows& rows, std::span<const plan::Column> columns);

  // A feed can have files and yet no row.
  bool HasRows(const Feed& feed);

  // The result, which must be small, of the query that `select` makes of the rows of `tree`.
  using Select = std::function<std::string(const std::string& rows)>;
  std::vector<Row> Ask(const plan::NodePtr& tree, const Select& select);

  // Whether so many rows are better asked in parts, by several workers.
  bool AsksInParts(const plan::Node& tree) const;

  // `of_part` makes a few rows of each part, in types that a temporary file holds. Gives what
  // `of_all` makes of all those.
  std::vector<Row> AskInParts(const plan::NodePtr& tree, const Select& of_part,
                              const Select& of_all);

 private:
  Feed NetInSlices(const Rows& pinned, std::span<const plan::Column> columns);
  Feed NetOnCluster(const Rows& pinned, std::span<const plan::Column> columns);

  Tables& tables_;
  work::Executor& executor_;
  plan::ColumnMaker maker_;
};

}  // namespace freshet::view
