#include "engine/remote_file_system.h"

// The C API cannot add a file system. These headers are slow to compile, so no other file has them.
#include <duckdb/common/file_system.hpp>
#include <duckdb/main/capi/capi_internal.hpp>
#include <duckdb/main/database.hpp>

#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/waiting.h"

namespace freshet::engine {
namespace {

using duckdb::FileHandle;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

struct RemoteHandle : FileHandle {
  using FileHandle::FileHandle;
  void Close() override {}

  std::unique_ptr<storage::InputFile> file;
};

storage::InputFile& FileOf(FileHandle& handle) { return *static_cast<RemoteHandle&>(handle).file; }

// Only what the Parquet reader uses.
class RemoteFileSystem : public duckdb::FileSystem {
 public:
  explicit RemoteFileSystem(FunctionState& state) : state_(state) {}

  std::string GetName() const override { return "freshet"; }
  bool CanHandleFile(const std::string& path) override { return storage::IsRemote(path); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(FileHandle&) override { return false; }

  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& path, duckdb::FileOpener*) override {
    return {duckdb::OpenFileInfo(path)};
  }

  duckdb::unique_ptr<FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                          Opener) override {
    auto handle = duckdb::make_uniq<RemoteHandle>(*this, path, flags);
    Reporting([&] {
      Ensure(!flags.OpenForWriting(), "DuckDB writes only local files");
      handle->file = state_.read_ahead.Open(path);
    });
    return handle;
  }

  int64_t GetFileSize(FileHandle& handle) override { return FileOf(handle).size(); }

  // Only its own caches need it, and they are off.
  duckdb::timestamp_t GetLastModifiedTime(FileHandle&) override { return duckdb::timestamp_t(0); }

  using FileSystem::Read;
  void Read(FileHandle& handle, void* buffer, int64_t size, idx_t offset) override {
    const std::span bytes(static_cast<char*>(buffer), size);
    Reporting([&] {
      state_.read_ahead.Reach(handle.path, static_cast<int64_t>(offset));
      if (FileOf(handle).Read(static_cast<int64_t>(offset), bytes) < bytes.size()) {
        Fail(ErrorKind::kCorrupt, "The file {} is damaged: it ends too early", handle.path);
      }
    });
  }

 private:
  template <typename Work>
  void Reporting(const Work& work) {
    const storage::StopScope scope(state_.stop_waiting.get_token());
    try {
      work();
    } catch (const Error& error) {
      state_.SetFailure(error);
      throw;
    }
  }

  FunctionState& state_;
};

}  // namespace

void RegisterRemoteFileSystem(duckdb_database database, FunctionState& state) {
  duckdb::DuckDB& opened = *reinterpret_cast<duckdb::DatabaseWrapper*>(database)->database;
  opened.GetFileSystem().RegisterSubSystem(duckdb::make_uniq<RemoteFileSystem>(state));
}

}  // namespace freshet::engine
