#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeindex>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/value.h"

// Plain data as bytes, for another process of the same release. It is never stored. Structs are
// walked by reflection, so no member can be forgotten, and one that is not plain data does not
// compile. Integers and sizes are zigzag varints, and strings and floating-point numbers are raw.
namespace freshet::work::codec {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIs = false;
template <typename... Arguments, template <typename...> typename Template>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
concept Raw = std::is_floating_point_v<T> || std::is_same_v<T, Int128>;
template <typename T>
concept Number = !Raw<T> && (std::is_integral_v<T> || std::is_enum_v<T>);
template <typename T>
concept Collection = kIs<T, std::vector> || kIs<T, std::set> || kIs<T, std::map>;

class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) {}

  template <typename T>
  void Put(const T& value) {
    if constexpr (Number<T>) {
      PutNumber(static_cast<int64_t>(value));
    } else if constexpr (Raw<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (Collection<T>) {
      Put(value.size());
      for (const typename T::value_type& item : value) Put(item);
    } else if constexpr (kIs<T, std::pair>) {
      PutAll(value.first, value.second);
    } else if constexpr (kIs<T, std::optional>) {
      Put(value.has_value());
      if (value) Put(*value);
    } else if constexpr (kIs<T, std::variant>) {
      Put(value.index());
      std::visit([&](const auto& held) { Put(held); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
      boost::pfr::for_each_field(value, [&](const auto& member) { Put(member); });
    }
  }

  void Put(const std::string& text) {
    Put(text.size());
    bytes_ += text;
  }
  void Put(const Type& type) { PutAll(type.kind, type.precision, type.scale, type.Members()); }
  void Put(const Error& error) { PutAll(error.kind(), std::string(error.what())); }

  void PutAll(const auto&... values) { (Put(values), ...); }

 private:
  void PutNumber(int64_t number) {
    auto bits = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
    for (; bits >= 0x80; bits >>= 7) bytes_ += static_cast<char>(bits | 0x80);
    bytes_ += static_cast<char>(bits);
  }

  std::string& bytes_;
};

// Throws kCorrupt for bytes that no Writer gave for these types.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T Take() {
    if constexpr (Number<T>) {
      return static_cast<T>(TakeNumber());
    } else if constexpr (Raw<T>) {
      T value{};
      TakeBytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
      return value;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return T(TakeBytes(Take<size_t>()));
    } else if constexpr (std::is_same_v<T, Type>) {
      return TakeType();
    } else if constexpr (std::is_same_v<T, Error>) {
      const auto kind = Take<ErrorKind>();
      return Error(kind, Take<std::string>());
    } else if constexpr (Collection<T>) {
      return TakeCollection<T>();
    } else if constexpr (kIs<T, std::pair>) {
      return T{Take<std::remove_const_t<typename T::first_type>>(),
               Take<typename T::second_type>()};
    } else if constexpr (kIs<T, std::optional>) {
      return Take<bool>() ? T(Take<typename T::value_type>()) : std::nullopt;
    } else if constexpr (kIs<T, std::variant>) {
      return TakeAlternative<T>(Take<size_t>());
    } else if constexpr (std::is_empty_v<T>) {
      return {};
    } else {
      T value{};
      boost::pfr::for_each_field(value, [&]<typename M>(M& member) { member = Take<M>(); });
      return value;
    }
  }

  void RequireEnd() const { Require(rest_.empty()); }

 private:
  static constexpr int kDeepest = 2500;  // A profile may be a chain of all its 2,000 nodes.

  static void Require(bool holds) {
    if (!holds) Fail(ErrorKind::kCorrupt, "A message to or from a worker is damaged");
  }

  std::string_view TakeBytes(size_t count) {
    Require(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  int64_t TakeNumber() {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      Require(shift < 64);
      const auto byte = static_cast<unsigned char>(TakeBytes(1).front());
      bits |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
    }
  }

  template <typename T>
  T TakeCollection() {
    const auto count = Take<size_t>();
    Require(count <= rest_.size() && ++depth_ <= kDeepest);
    T items;
    if constexpr (kIs<T, std::vector>) items.reserve(std::min<size_t>(count, 4096));
    for (size_t i = 0; i < count; ++i) items.insert(items.end(), Take<typename T::value_type>());
    --depth_;
    return items;
  }

  template <typename T, size_t kIndex = 0>
  T TakeAlternative(size_t index) {
    if constexpr (kIndex + 1 < std::variant_size_v<T>) {
      if (index != kIndex) return TakeAlternative<T, kIndex + 1>(index);
    }
    Require(index == kIndex);
    return T(std::in_place_index<kIndex>, Take<std::variant_alternative_t<kIndex, T>>());
  }

  Type TakeType() {
    const Type flat{Take<TypeKind>(), Take<int>(), Take<int>()};
    auto members = Take<std::vector<Member>>();
    if (flat.kind == TypeKind::kArray && members.size() == 1) return Type::Array(members[0].type);
    if (flat.kind == TypeKind::kMap && members.size() == 2) {
      return Type::Map(members[0].type, members[1].type);
    }
    if (flat.kind == TypeKind::kStruct && !members.empty()) return Type::Struct(std::move(members));
    Require(!flat.IsNested() && members.empty());
    return flat;
  }

  std::string_view rest_;
  int depth_ = 0;
};

// Spells out how types are written, alike on every platform, so that two programs can tell whether
// they agree.
class Layout {
 public:
  template <typename T>
  void Add() {
    if constexpr (Number<T>) {
      text_ += std::is_same_v<T, bool> ? 'b' : 'n';
    } else if constexpr (Raw<T>) {
      text_ += std::to_string(sizeof(T));
    } else if constexpr (std::is_same_v<T, std::string>) {
      text_ += 's';
    } else if constexpr (std::is_same_v<T, Type> || std::is_same_v<T, Error>) {
      text_ += std::is_same_v<T, Type> ? 't' : 'e';
    } else if constexpr (Collection<T> || kIs<T, std::optional>) {
      AddGroup<typename T::value_type>(Collection<T> ? '*' : '?');
    } else if constexpr (kIs<T, std::pair>) {
      AddGroup<typename T::first_type, typename T::second_type>('&');
    } else if constexpr (kIs<T, std::variant>) {
      [&]<typename... Each>(std::variant<Each...>*) {
        AddGroup<Each...>('|');
      }(static_cast<T*>(nullptr));
    } else if constexpr (!std::is_empty_v<T>) {
      AddStruct<T>(std::make_index_sequence<boost::pfr::tuple_size_v<T>>());
    }
  }

  const std::string& text() const { return text_; }

 private:
  template <typename... Each>
  void AddGroup(char kind) {
    text_ += {kind, '('};
    ((Add<std::remove_const_t<Each>>(), text_ += ','), ...);
    text_ += ')';
  }

  // One that is met again, perhaps within itself, is given by its number.
  template <typename T, size_t... kIndexes>
  void AddStruct(std::index_sequence<kIndexes...> /*members*/) {
    const auto [known, is_new] = structs_.try_emplace(typeid(T), structs_.size());
    text_ += std::to_string(known->second);
    if (is_new) AddGroup<boost::pfr::tuple_element_t<kIndexes, T>...>('&');
  }

  std::string text_;
  std::map<std::type_index, size_t> structs_;
};

}  // namespace freshet::work::codec
