#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::engine {

// A value of the type PERCENTILE: Apache DataSketches' KLL sketch of doubles. Up to kExactValues it
// keeps every value, and its bytes do not depend on their order. Beyond that they do, but the same
// calls still give the same bytes. Bytes that are no such sketch throw kInvalid.
class Percentile {
 public:
  static constexpr uint16_t kExactValues = 4096;

  // The sketch of one value, and back. Most sketches in flight are such, and these are quick.
  static void WriteOne(double value, std::string& bytes);
  static std::optional<double> OnlyValue(std::string_view bytes);

  // Interpolates as percentile_cont does. None if the sketch is empty. REQUIRES: 0 <= fraction
  // <= 1.
  static std::optional<double> At(std::string_view bytes, double fraction);

  Percentile();
  ~Percentile();

  // Takes the bits of a double. NaN adds nothing.
  void Add(uint64_t bits);
  void Merge(const Percentile& other);
  void Merge(std::string_view bytes);

  std::string Serialize();
  int64_t bytes() const;

 private:
  struct Kll;

  void AddValue(double value);
  void Flush();
  void MergeKll(const Kll& other);

  // The library's sketch takes 32 KB from the start, so it is made only once `values_` is full.
  std::vector<double> values_;
  std::unique_ptr<Kll> kll_;
};

}  // namespace freshet::engine
