#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace freshet::catalog {

// A connection to SQLite or PostgreSQL, for one thread at a time. Statements are in the SQL that
// both speak, with a `?` for each parameter. Every failure is an Error that names the database.
class Connection {
 public:
  using Parameters = std::initializer_list<std::variant<int64_t, std::string_view>>;

  class Rows {
   public:
    virtual ~Rows() = default;
    virtual bool Next() = 0;
    virtual int64_t Integer(int column) const = 0;   // 0 for NULL.
    virtual std::string Text(int column) const = 0;  // "" for NULL.
  };

  // The rows of a query. Must not outlive the connection.
  class Cursor {
   public:
    explicit Cursor(std::unique_ptr<Rows> rows) : rows_(std::move(rows)) {}

    bool Next() { return rows_->Next(); }
    int64_t Integer(int column) const { return rows_->Integer(column); }
    std::string Text(int column) const { return rows_->Text(column); }

   private:
    std::unique_ptr<Rows> rows_;
  };

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual Cursor Query(std::string_view sql, Parameters parameters = {}) = 0;
  // The first column of the first row, or 0 if there is none.
  int64_t QueryInteger(std::string_view sql, Parameters parameters = {});

  // For INSERT, UPDATE and DELETE, gives how many rows it changed.
  virtual int64_t Execute(std::string_view sql, Parameters parameters = {}) = 0;
  virtual void ExecuteScript(const std::string& statements) = 0;
  // Adds a row, or updates the one with its key. `columns` is as "key, a, b".
  void Put(std::string_view table, std::string_view columns, Parameters values);

  // False also if there is no such table. REQUIRES: both names are in lower case.
  virtual bool HasColumn(std::string_view table, std::string_view column) = 0;

  // Runs `body` as one durable transaction, and again if that one was lost. Throws kOutcomeUnknown
  // if the commit may yet show. After any other error, nothing has changed.
  virtual void Transact(const std::function<void()>& body) = 0;

  // For messages, so without any password.
  const std::string& name() const { return name_; }

 protected:
  explicit Connection(std::string name) : name_(std::move(name)) {}

 private:
  const std::string name_;
};

}  // namespace freshet::catalog
