#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "plan/node.h"
#include "scan/reader.h"
#include "table/exchange.h"
#include "work/executor.h"

// The step behind dict_encode, which gives keys their ids before any query needs them:
//
//   1. find    each distinct key in the dictionary's latest version
//   2. number  those that it lacks, in the order of the keys
//   3. append  them, and commit
//
// All three happen under the dictionary's commit lock, so no key gets two ids, and the commit needs
// no merge. It stores the counter with the rows, so a crash leaves no gap.
namespace freshet::table {

class Tables;

// What a key and its id take in a file, roughly.
inline constexpr int64_t kBytesPerKey = 32;

struct Keys {
  // A SELECT with a column for each of the dictionary's key, named v0, v1 and so on. Keys may
  // repeat, and one with a NULL in it is left out. It may be called again, on any thread, and must
  // then give the same rows.
  std::function<std::string(scan::Reader&)> select;
  int64_t most_rows = 0;  // Only sizes the work.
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

  int64_t rows() const { return found_.Rows(); }  // How many distinct keys there were.
  int64_t added() const { return scan::Batch::All(added_).Rows(); }

  // The rows of version() that have these keys, read without a scan of it, as a plan::ScanPrinter
  // gives them. `scan` is a kEncoding Scan of any version of the dictionary.
  std::string Read(scan::Reader& reader, const plan::Node& scan) const;

 private:
  class Encoder;

  catalog::TablePtr version_;
  Exchange found_;                  // Each key, with a NULL id if it was unseen.
  std::vector<scan::Input> added_;  // The files that those went to.
};

}  // namespace freshet::table
