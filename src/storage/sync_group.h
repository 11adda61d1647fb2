#pragma once

#include <memory>
#include <string>

namespace freshet::storage {

// New local files that have to survive a power cut only by the time that a commit names them. They
// are synced side by side while their writer goes on, and each of their folders just once.
// Thread-safe.
class SyncGroup {
 public:
  // That of this thread's innermost SyncScope, or null.
  static SyncGroup* Current();

  SyncGroup();
  ~SyncGroup();  // What has not been awaited may stay unsynced.

  // The file has its last content and its last name. It may be removed later.
  void Add(const std::string& path);

  // Returns once all files so far, and their names, survive a power cut. If one may not, this
  // throws kIo or kDiskFull, and so does every later call.
  void Await();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// While it lives, WriteFile, WriteFileAhead and Publish on this thread leave the syncs of a new
// local file to the group, or for null do them at once again. The built-in catalog awaits the
// current group before it commits. No other kind of commit may be made in such a scope.
class SyncScope {
 public:
  explicit SyncScope(SyncGroup* group);
  SyncScope(const SyncScope&) = delete;
  SyncScope& operator=(const SyncScope&) = delete;
  ~SyncScope();

 private:
  SyncGroup* outer_;
};

}  // namespace freshet::storage
