#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "plan/node.h"
#include "scan/batch.h"
#include "work/executor.h"

// A view has a row that looks up a key only once the dictionary has that key. So rows that were
// computed from one version of a dictionary are just as right for any later one that has only
// gained keys, and such a change is no change.
namespace freshet::view {

// The full name of the table that the Scan reads.
std::string SourceName(const plan::Node& scan);

// How a query uses dictionaries, each by its full name.
struct DictionaryUse {
  explicit DictionaryUse(const plan::Node& query);

  std::set<std::string> only_looked_up;  // Read in no way that a new key could affect.
  std::set<std::string> encoded;         // Given keys by dict_encode.
};

// Throws kUnsupported if the query could see the keys that it adds itself.
void CheckDictionaryUse(const plan::Node& query);

inline bool IsLookedUp(const plan::Node& scan) {
  return scan.As<plan::Scan>()->lookup != plan::Lookup::kNone;
}

// Whether no key that is added can affect what a view with this Scan stores. `normal_form` is that
// of its delta plan, if it has one.
bool IgnoresNewKeys(const plan::Node& scan, const plan::Node* normal_form);

// Whether the changed files put back every row that they take away, as far as the scan's columns
// tell. Reads them only if they take any away. False if one is gone or damaged.
bool OnlyGainsRows(const plan::Node& scan, std::span<const scan::Input> changes,
                   work::Executor& executor);

}  // namespace freshet::view
