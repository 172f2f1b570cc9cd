#pragma once

#include <optional>

#include "bounded_rates.hpp"

namespace batchelor {

// The lowest and highest values of the scalars, as far as the limits on the step need them.
// Measuring them takes a pass over a scalar, and makes the flow wait for it.
class ScalarRanges {
 public:
  // A range that need only be `bounded` is measured every few steps, and widened in between.
  enum class Need : std::uint8_t { none, bounded, exact };

  explicit ScalarRanges(std::span<const Scalar> scalars)
      : scalars_(scalars), records_(scalars.size()) {}

  void require(const Scalar& scalar, Need need);

  // This is collective. A scalar whose values are not needed stands in as zero to one.
  Ranges measure(const StepSurvey& survey);
  // Gives bounds on the values at the end of the step, or none if they must be measured then.
  void expect(const std::optional<Ranges>& bounds);
  // All the values that a scalar has been measured to have.
  const std::optional<Interval>& seen(const Scalar& scalar) const {
    return records_.at(scalar.number()).seen;
  }

  Cost cost() const;
  void save(ArchiveWriter& archive) const;
  void restore(ArchiveReader& archive);

 private:
  struct Record {
    Need need = Need::none;
    std::optional<Interval> seen;
    std::optional<Interval> expected;
  };

  std::span<const Scalar> scalars_;
  std::vector<Record> records_;
};

}  // namespace batchelor
