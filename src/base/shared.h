#pragma once

#include <atomic>
#include <compare>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <utility>

#include "base/error.h"

// Immutable values in the space of one pointer, which their copies share. They are for members of
// things that come by the million, where most values are absent, empty or equal to a neighbour's.
// `T` is a vector or a string. Copies may be used on different threads.
namespace freshet {

// Stands in for std::optional<T>. Neither an absent value nor an empty one takes any more memory.
template <typename T>
class SharedOptional {
 public:
  SharedOptional() = default;
  SharedOptional(std::nullopt_t) {}
  SharedOptional(T value) : cell_(value.empty() ? &Empty() : new Cell{std::move(value)}) {}
  SharedOptional(std::optional<T> value) {
    if (value) *this = SharedOptional(std::move(*value));
  }
  SharedOptional(const SharedOptional& other) noexcept : cell_(other.cell_) {
    if (IsCounted()) cell_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  SharedOptional(SharedOptional&& other) noexcept : cell_(std::exchange(other.cell_, nullptr)) {}
  SharedOptional& operator=(SharedOptional other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }
  ~SharedOptional() {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the count
    if (IsCounted() && cell_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete cell_;
  }

  bool has_value() const { return cell_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  const T& operator*() const { return cell_->value; }
  const T* operator->() const { return &cell_->value; }
  const T& value() const {
    Ensure(has_value(), "a value is present");
    return **this;
  }
  const T& OrEmpty() const { return (cell_ ? *cell_ : Empty()).value; }
  T value_or(const T& other) const { return cell_ ? **this : other; }
  operator std::optional<T>() const { return cell_ ? std::optional(**this) : std::nullopt; }

  void emplace() { *this = T(); }
  void reset() { *this = std::nullopt; }

  // A copy equals its original, even with a NaN in it.
  bool operator==(const SharedOptional& other) const {
    return cell_ == other.cell_ || (cell_ && other.cell_ && **this == *other);
  }
  std::compare_three_way_result_t<T> operator<=>(const SharedOptional& other) const {
    if (cell_ == other.cell_ || !cell_ || !other.cell_) return has_value() <=> other.has_value();
    return **this <=> *other;
  }

 private:
  struct Cell {
    T value;
    mutable std::atomic<size_t> owners = 1;
  };

  static const Cell& Empty() {
    static const Cell empty;
    return empty;
  }
  bool IsCounted() const { return cell_ != nullptr && !cell_->value.empty(); }

  const Cell* cell_ = nullptr;
};

// Stands in for a const T.
template <typename T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : held_(std::move(value)) {}
  Shared(std::initializer_list<typename T::value_type> items) : held_(T(items)) {}
  Shared(const char* text)
    requires std::constructible_from<T, const char*>
      : held_(T(text)) {}

  const T& operator*() const { return held_.OrEmpty(); }
  operator const T&() const { return **this; }
  // Always present.
  operator SharedOptional<T>() const { return held_ ? held_ : SharedOptional<T>(T()); }

  bool empty() const { return (**this).empty(); }
  size_t size() const { return (**this).size(); }
  auto begin() const { return (**this).begin(); }
  auto end() const { return (**this).end(); }
  const auto& front() const { return (**this).front(); }
  const auto& at(size_t index) const { return (**this).at(index); }
  const auto& operator[](size_t index) const { return (**this)[index]; }

  // As those of SharedOptional.
  bool operator==(const Shared& other) const { return &**this == &*other || **this == *other; }
  std::compare_three_way_result_t<T> operator<=>(const Shared& other) const {
    if (&**this == &*other) return std::strong_ordering::equal;
    return **this <=> *other;
  }

 private:
  SharedOptional<T> held_;
};

}  // namespace freshet
