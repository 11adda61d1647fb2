#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "plan/node.h"
#include "scan/reader.h"
#include "table/slices.h"
#include "work/executor.h"

// The step behind dict_encode, which gives keys their ids before any query needs them:
//
//   1. find    each distinct key in the dictionary's latest version: see cached_ids.h, or by a scan
//   2. number  those that it lacks, in the order of the keys
//   3. append  them, and commit
//
// All three happen under the dictionary's commit lock, so no key gets two ids, and the commit needs
// no merge. It stores the counter with the rows, so a crash leaves no gap.
namespace freshet::table {

class CachedIds;
class Tables;

// What a key and its id take in a file, roughly.
inline constexpr int64_t kBytesPerKey = 32;

struct Keys {
  // A SELECT with a column for each of the dictionary's key, named v0, v1 and so on. Keys may
  // repeat, and one with a NULL in it is left out. It may be called again, on any thread, and must
  // then give the same rows.
  std::function<std::string(scan::Reader&)> select;
  int64_t most_rows = 0;  // Only sizes the work.

  // If `read` is set, it gives the same rows for batches of these files, so a cluster can share
  // them.
  std::span<const scan::Input> inputs;
  BatchSelect read;

  bool needs_leaf = true;  // If not, the caller can do with Encoding::WithIds instead.
};

// Some keys, each with its id. It has temporary files, so the executor must outlive it.
class Encoding {
 public:
  // Unseen keys are durable on return. With none, nothing is committed. Throws kInvalid for a key
  // that the dictionary cannot hold. REQUIRES: the thread holds no lease and no commit lock.
  Encoding(Tables& tables, const catalog::Table& dictionary, const Keys& keys,
           work::Executor& executor);

  // The version that has all the keys. It may also have changes of others since `dictionary`.
  const catalog::TablePtr& version() const { return version_; }

  int64_t added() const { return added_; }

  // Just one of the two calls below works. In both, `scan` is a kEncoding Scan of any version of
  // the dictionary.
  bool has_leaf() const { return cached_ == nullptr; }

  // The rows of version() that have these keys, read without a scan of it, as a FileScan that keeps
  // its files.
  plan::NodePtr Leaf(const plan::Node& scan) const;

  // What a left join with those rows would make of `rows`, in which the terms of `key` are one of
  // these keys or have a NULL. It needs neither files nor a join.
  BatchSelect WithIds(const plan::Node& scan, std::span<const std::string> key,
                      BatchSelect rows) const;

 private:
  class Encoder;

  void Find(Encoder& encoder, bool needs_leaf);
  void AddKeys(Tables& tables, const Encoder& encoder, work::Executor& executor);
  BatchSelect ReadingOf(const plan::Node& scan) const;

  catalog::TablePtr version_;
  std::shared_ptr<const CachedIds> cached_;  // Only in place of a leaf.
  // Each key, with a NULL id if it was unseen. With `cached_`, only those.
  std::optional<Exchange> found_;
  // The files of `found_`, then those that the unseen keys went to.
  std::shared_ptr<std::vector<scan::Input>> files_;
  int64_t found_files_ = 0, added_ = 0;
};

}  // namespace freshet::table
