#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace freshet::catalog {

// A connection to a SQLite file, for one thread at a time. Every failure is an Error that names
// the file.
class Sqlite {
 public:
  enum class Access { kReadOnly, kCreate };
  using Parameters = std::initializer_list<std::variant<int64_t, std::string_view>>;

  // The rows of a query. Must not outlive the connection.
  class Cursor {
   public:
    bool Next();
    int64_t Integer(int column) const;
    std::string Text(int column) const;  // "" for NULL.

   private:
    friend class Sqlite;
    Cursor(const Sqlite& connection, sqlite3_stmt* statement);

    const Sqlite& connection_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  Sqlite(std::string path, Access access);

  Cursor Query(std::string_view sql, Parameters parameters = {});
  // The first column of the first row, or 0 if there is none.
  int64_t QueryInteger(std::string_view sql, Parameters parameters = {});
  void Execute(std::string_view sql, Parameters parameters = {});
  void ExecuteScript(const char* statements);

  // Ends the open transaction, if there is one.
  void Rollback() noexcept;

  const std::string& path() const { return path_; }

 private:
  void Check(int status) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace freshet::catalog
