#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::engine {

// A value of the type HLL. The hash, the estimator and the format are those of Apache DataSketches.
// The union is not, as the library's bytes and estimates depend on the order of its input. Here
// they depend only on the set of values, so a view equals its query.
class Hll {
 public:
  // A coupon is the 32 bits that a sketch keeps of a value's hash. It is never 0.
  static uint32_t CouponOf(std::string_view value);

  // The sketch of one coupon, and back. Most sketches in flight are such, and these are quick.
  static std::string OfOne(uint32_t coupon);
  static std::optional<uint32_t> OnlyCoupon(std::string_view bytes);

  // 0 adds nothing.
  void Add(uint64_t coupon);
  void Merge(const Hll& other);
  // Takes an HLL_4, HLL_6 or HLL_8 sketch of any size. Throws kInvalid for any other bytes.
  void Merge(std::string_view bytes);

  std::string Serialize() const;
  int64_t Estimate() const;
  int64_t bytes() const;

 private:
  void AddCoupons(const std::vector<uint32_t>& sorted);
  void AddRegisters(const std::vector<uint8_t>& registers);
  void UseRegisters(size_t count);
  void Raise(uint32_t coupon);

  // A sketch has either few coupons, in order, or registers.
  std::vector<uint32_t> coupons_;
  std::vector<uint8_t> registers_;
};

}  // namespace freshet::engine
