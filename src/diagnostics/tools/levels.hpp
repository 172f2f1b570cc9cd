// Counts and sums over the points at which a scalar lies between fixed levels.
#pragma once

#include "averages.hpp"
#include "diagnostic.hpp"

namespace batchelor {

// The form of ConcentrationBins that a kernel uses.
class Levels {
 public:
  explicit Levels(const ConcentrationBins& bins)
      : bins_(bins),
        origin_(even(bins.from)),
        per_unit_(bins.count / (even(bins.to) - even(bins.from))) {}

  BATCHELOR_PORTABLE int count() const { return bins_.count; }
  BATCHELOR_PORTABLE bool is_above(double theta) const { return theta > bins_.to; }
  BATCHELOR_PORTABLE bool holds(double theta) const {
    return theta >= bins_.from && theta <= bins_.to;
  }
  // The bin of a value that they hold. The last bin includes its upper edge.
  BATCHELOR_PORTABLE int bin(double theta) const {
    const int found = int((even(theta) - origin_) * per_unit_);
    return found < bins_.count ? found : bins_.count - 1;
  }

 private:
  BATCHELOR_PORTABLE double even(double theta) const {
    return bins_.is_logarithmic ? std::log10(theta) : theta;
  }

  ConcentrationBins bins_;
  double origin_;
  double per_unit_;
};

// The histogram of a field, over all the ranks.
class LevelCounts {
 public:
  // `points` is the size of the field's grid. Collective.
  LevelCounts(StatisticsContext& context, const ConcentrationBins& bins, const Pieces& field,
              Index points);

  const ConcentrationBins& bins() const { return bins_; }
  void report_pdf(const Report& report) const;
  // Reports `factor` times some sums, of which this rank has a part, and their means. Collective.
  void report_means(const Report& report, std::vector<double> sums, double factor = 1) const;

  static Expense expense(const ConcentrationBins& bins, double copies) {
    return {copies, 8, Index{5} * bins.count};
  }

 private:
  void report_counts(const Report& report) const;

  CommunicationThread& comm_;
  ConcentrationBins bins_;
  double points_;
  std::vector<double> counts_;  // and then the points above the bins
};

// In the next two, terms(i, visit) calls visit(theta, term) for each point of item i. The term is a
// function, so that it is only computed where theta is in a bin.
template <class Terms>
struct LargestTerm {
  Levels levels;
  Terms terms;

  BATCHELOR_PORTABLE Largest operator()(const Index3& i) const {
    Largest largest;
    terms(i, [&](double theta, const auto& term) {
      if (levels.holds(theta)) largest.merge(Largest{std::fabs(term())});
    });
    return largest;
  }
};

template <class Terms>
struct AddTerms {
  Levels levels;
  Terms terms;
  double per_largest;

  static constexpr int slot(int bin, bool negative) {
    return Histogram::slots_per_sum * (2 * bin + (negative ? 1 : 0));
  }

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    terms(i, [&](double theta, const auto& term) {
      if (!levels.holds(theta)) return;
      const double fraction = term() * per_largest;
      histogram.add(slot(levels.bin(theta), fraction < 0), std::fabs(fraction));
    });
  }
};

// Adds the terms of a box of items, times the weight, to the sums of their bins.
template <class Terms>
void add_by_level(Stream& stream, const Levels& levels, const Box& items, const Terms& terms,
                  std::vector<double>& sums, double weight = 1) {
  using Add = AddTerms<Terms>;
  static_assert(Add::slot(ConcentrationBins::most, false) <= Histogram::most_slots);
  const double largest = reduce(stream, items, LargestTerm<Terms>{levels, terms}).value;
  if (std::isinf(largest)) std::ranges::fill(sums, undefined);
  if (!std::isnormal(largest)) return;
  const std::vector<double> totals = count_in_bins(stream, items, Add::slot(levels.count(), false),
                                                   Add{levels, terms, 1 / largest});
  for (int bin = 0; bin < levels.count(); ++bin) {
    sums.at(bin) += weight * largest *
                    (Histogram::sum(totals, Add::slot(bin, false)) -
                     Histogram::sum(totals, Add::slot(bin, true)));
  }
}

}  // namespace batchelor
