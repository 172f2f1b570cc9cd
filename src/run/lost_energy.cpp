#include "batchelor/run/lost_energy.hpp"

#include <fmt/format.h>

namespace batchelor {

std::string describe_lost_energy(const LostEnergy& lost, double least, const std::string& dealias) {
  const double total = lost.to_truncation + lost.to_projection;
  if (!(total > least)) return "";
  // The smaller part is mentioned only if it would have drawn a warning by itself.
  const bool truncated = lost.to_truncation > std::min(least, total / 2);
  const bool projected = lost.to_projection > std::min(least, total / 2) || !truncated;
  const auto subject = [&](double part) {
    return truncated && projected ? fmt::format("A part of {:.2g}", part) : "That part";
  };
  std::string text = fmt::format("{:.2g} of the velocity's energy", total);
  if (projected) {
    text += fmt::format(
        ". {} is not solenoidal: check the axis order, which must be [z][y][x], the order of u, v "
        "and w, and the box's length, and whether the field comes from a staggered grid",
        subject(lost.to_projection));
  }
  if (truncated) {
    text += fmt::format(
        ". {} lies in modes that dealiasing removes (see {}): the field may need a finer grid, or "
        "be noisy, or not be periodic, as when it repeats its end point",
        subject(lost.to_truncation), dealias);
  }
  return text;
}

}  // namespace batchelor
