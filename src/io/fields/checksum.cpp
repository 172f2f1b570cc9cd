#include "batchelor/io/fields/checksum.hpp"

#include <bit>

namespace batchelor {
namespace {

std::uint64_t term(double value, std::uint64_t position) {
  std::uint64_t x = std::bit_cast<std::uint64_t>(value) + position * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

template <class T>
std::uint64_t sum_of(const View<const T>& piece, const Index3& shape) {
  const Box& box = piece.box;
  std::uint64_t sum = 0;
  for (Index z = box.first[2]; z < box.end(2); ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      const T* row = &piece[{box.first[0], y, z}];
      const Index position = (z * shape[1] + y) * shape[0] + box.first[0] + 1;
      for (Index i = 0; i < box.count[0]; ++i) sum += term(double(row[i]), position + i);
    }
  }
  return sum;
}

}  // namespace

void Checksum::add(const View<const double>& piece) { sum_ += sum_of(piece, shape_); }
void Checksum::add(const View<const float>& piece) { sum_ += sum_of(piece, shape_); }

std::uint64_t Checksum::total(const World& world) const {
  // Sums of 16-bit digits are exact in doubles, for any number of ranks.
  std::array<double, 4> digits{};
  for (int d = 0; d < 4; ++d) digits[d] = double((sum_ >> (16 * d)) & 0xffff);
  world.all_reduce(digits, Combine::sum);
  std::uint64_t sum = 0;
  for (int d = 0; d < 4; ++d) sum += std::uint64_t(digits[d]) << (16 * d);
  return sum;
}

}  // namespace batchelor
