#include "scalar_ranges.hpp"

namespace batchelor {
namespace {

constexpr Index steps_between_measurements = 8;

void write_range(ArchiveWriter& archive, const Scalar& scalar, const std::string& name,
                 const std::optional<Interval>& range) {
  if (!range) return;
  const std::string group = "/restart/scalars/" + scalar.settings().name;
  archive.write_real(group, "lowest_" + name, range->low);
  archive.write_real(group, "highest_" + name, range->high);
}

std::optional<Interval> read_range(ArchiveReader& archive, const Scalar& scalar,
                                   const std::string& name) {
  const std::string group = "/restart/scalars/" + scalar.settings().name;
  if (!archive.has_attribute(group, "lowest_" + name)) return std::nullopt;
  return Interval(archive.read_real(group, "lowest_" + name),
                  archive.read_real(group, "highest_" + name));
}

}  // namespace

void ScalarRanges::require(const Scalar& scalar, Need need) {
  Record& record = records_.at(scalar.number());
  record.need = std::max(record.need, need);
}

Ranges ScalarRanges::measure(const StepSurvey& survey) {
  Ranges ranges(scalars_.size(), {0, 1});
  for (const Scalar& scalar : scalars_) {
    auto& [need, seen, expected] = records_[scalar.number()];
    if (need == Need::none || !scalar.started()) continue;
    Interval& range = ranges[scalar.number()];
    if (need == Need::bounded && expected && survey.steps_taken % steps_between_measurements != 0) {
      range = *expected;
      continue;
    }
    const auto [lowest, highest] = scalar.extremes();
    if (!std::isfinite(highest - lowest)) continue;  // the simulation is about to say so
    range = {lowest, highest};
    seen = hull(seen.value_or(range), range);
  }
  return ranges;
}

void ScalarRanges::expect(const std::optional<Ranges>& bounds) {
  for (const Scalar& scalar : scalars_) {
    Record& record = records_[scalar.number()];
    record.expected.reset();
    if (record.need != Need::bounded || !scalar.started() || !bounds) continue;
    const Interval& range = bounds->at(scalar.number());
    if (std::isfinite(range.width())) record.expected = range;
  }
}

Cost ScalarRanges::cost() const {
  Cost cost;
  for (const Scalar& scalar : scalars_) {
    const Need need = records_[scalar.number()].need;
    if (need == Need::none) continue;
    if (!scalar.settings().takes_long_steps()) {
      cost += scalar.cost_of_extremes();
      continue;
    }
    const double share = need == Need::exact ? 1 : 1.0 / steps_between_measurements;
    cost += {.collectives = 1, .long_step = {.copied_bytes = share * double(scalar.bytes()) / 2}};
  }
  return cost;
}

void ScalarRanges::save(ArchiveWriter& archive) const {
  for (const Scalar& scalar : scalars_) {
    write_range(archive, scalar, "seen", records_[scalar.number()].seen);
    write_range(archive, scalar, "expected", records_[scalar.number()].expected);
  }
}

void ScalarRanges::restore(ArchiveReader& archive) {
  for (const Scalar& scalar : scalars_) {
    records_[scalar.number()].seen = read_range(archive, scalar, "seen");
    records_[scalar.number()].expected = read_range(archive, scalar, "expected");
  }
}

}  // namespace batchelor
