#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::work {

// Numbers the distinct values of one column of a row group, in the order in which they come.
class Dictionary {
 public:
  // Stands for a value that it does not take, as that is long or the dictionary is full.
  static constexpr uint16_t kNoCode = UINT16_MAX;

  // `width` is that of each value, or 0 if they have none.
  explicit Dictionary(size_t width) : width_(width) { Clear(); }

  uint16_t Code(std::string_view value);

  // Each gives a code for every value, or else false. The first takes values with a width.
  bool Encode(std::string_view values, uint16_t* codes);
  bool Encode(std::span<const std::string_view> values, uint16_t* codes);

  size_t size() const { return starts_.size() - 1; }
  size_t longest() const { return longest_; }
  size_t memory_bytes() const {
    return plain_.capacity() + (starts_.capacity() + slots_.capacity()) * sizeof(uint32_t);
  }

  // All values, or one, in Parquet's plain encoding.
  std::string_view plain() const { return plain_; }
  std::string_view Plain(uint16_t code) const {
    return {plain_.data() + starts_[code], starts_[code + 1] - starts_[code]};
  }

  void Clear();

 private:
  template <size_t kWidth>
  uint16_t Find(std::string_view value);
  template <size_t kWidth>
  bool EncodeFixed(std::string_view values, uint16_t* codes);
  std::string_view ValueOf(uint16_t code) const {
    return Plain(code).substr(width_ == 0 ? sizeof(uint32_t) : 0);
  }
  uint16_t Insert(std::string_view value);
  void Place(uint16_t code);

  size_t width_;
  size_t longest_ = 0;
  std::string plain_;
  std::vector<uint32_t> starts_;  // Of each value in `plain_`, and its end.
  // An open hash table. A slot has some bits of the hash above a code, which is kNoCode if empty.
  std::vector<uint32_t> slots_;
};

}  // namespace freshet::work
