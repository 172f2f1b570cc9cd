#include "levels.hpp"

#include <numeric>

namespace batchelor {
namespace {

// Most of the box may lie below the bins. It is not counted, since all of a GPU's threads would
// queue for that one slot.
struct CountLevels {
  Levels levels;

  static Box items(const Box& piece) { return Stacks::of(piece); }

  BATCHELOR_PORTABLE void operator()(const ConstRealView& piece, const Index3& stack,
                                     const Histogram& histogram) const {
    Stacks::visit(piece, stack, [&](double theta) {
      if (levels.holds(theta)) histogram.count(levels.bin(theta));
      if (levels.is_above(theta)) histogram.count(levels.count());
    });
  }
};

}  // namespace

LevelCounts::LevelCounts(StatisticsContext& context, const ConcentrationBins& bins,
                         const Pieces& field, Index points)
    : comm_(context.comm()),
      bins_(bins),
      points_(double(points)),
      counts_(count_pieces(context.stream(), field, bins.count + 1, CountLevels{Levels(bins)})) {
  comm_.all_reduce(counts_, Combine::sum);
}

void LevelCounts::report_counts(const Report& report) const {
  std::vector<double> edges(bins_.count + 1);
  std::vector<double> centres(bins_.count);
  for (int j = 0; j <= bins_.count; ++j) edges[j] = bins_.level(j);
  for (int j = 0; j < bins_.count; ++j) centres[j] = bins_.level(j + 0.5);
  report.list("edges", edges);
  report.list("centres", centres);
  report.list("counts", std::span(counts_).first(bins_.count));
  report.number("below", points_ - std::accumulate(counts_.begin(), counts_.end(), 0.0));
  report.number("above", counts_.back());
}

void LevelCounts::report_pdf(const Report& report) const {
  std::vector<double> shares(counts_.size());
  std::partial_sum(counts_.rbegin(), counts_.rend(), shares.rbegin());
  for (double& share : shares) share /= points_;
  report_counts(report);
  report.number("scale", 1);
  report.list("share_above", shares);
}

void LevelCounts::report_means(const Report& report, std::vector<double> sums,
                               double factor) const {
  comm_.all_reduce(sums, Combine::sum);
  std::vector<double> means(sums.size());
  for (std::size_t j = 0; j < sums.size(); ++j) {
    sums[j] *= factor;
    means[j] = ratio(sums[j], counts_[j]);
  }
  report_counts(report);
  report.list("sums", sums);
  report.list("means", means);
}

}  // namespace batchelor
