// The statistics group `increment_pdfs`: histograms of each scalar's increments along each axis,
// and of the velocity's longitudinal ones.
#include "batchelor/device/histogram.hpp"
#include "groups.hpp"
#include "lines/increments.hpp"
#include "tools/averages.hpp"
#include "tools/bins.hpp"

namespace batchelor {
namespace {

constexpr int most_separations = 38;  // on a line of 2^20 points
static_assert(most_separations * gradient_bins.slots() <= Histogram::most_slots);

// The index is the place along a line, and then the line's number as a remainder and a quotient.
struct CountIncrements {
  static constexpr Index lines_together = 64;

  PackedLines<double> field;
  Index lines;
  Bins bins;
  int separations;
  std::array<int, most_separations> distance;
  std::array<double, most_separations> per_scale;

  BATCHELOR_PORTABLE void operator()(const Index3& i, const Histogram& histogram) const {
    const Index line = i[2] * lines_together + i[1];
    if (line >= lines) return;
    const double* values = field.line(line);
    const int here = int(i[0]);
    for (int s = 0; s < separations; ++s) {
      const double step = values[further(here, distance[s], int(field.length))] - values[here];
      histogram.count(s * bins.slots() + bins.slot(step * per_scale[s]));
    }
  }
};

Expense expense_of_increments(const StatisticsContext& context, const Grid& grid) {
  return {60 * share_of_lines(context), 24,
          (separations_of_axes(grid) + 3) * (gradient_bins.slots() + 2)};
}

class IncrementPdfs final : public Diagnostic {
 public:
  explicit IncrementPdfs(StatisticsContext& context) : Diagnostic(context) {
    context.reserve_spare(room_for_increments(context.flow_lines(), 2));
    for (const Scalar& scalar : context.simulation().scalars()) {
      context.reserve_spare(room_for_increments(context.lines(scalar), 2));
    }
  }

  void of_flow(Flow& flow, const Report& report) override {
    const double round_off =
        std::sqrt(round_off_in_squared_strain(flow)) * least_spacing(flow.site().grid);
    for (int axis = 0; axis < 3; ++axis) {
      count(report, context_.flow_lines(), flow.site().grid, axis, flow.velocity()->at(axis),
            round_off);
    }
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    for (int axis = 0; axis < 3; ++axis) {
      count(report, context_.lines(fields.scalar()), fields.grid(), axis, fields.dense_theta(),
            fields.round_off());
    }
  }

  Expense flow_expense(const Grid& grid) const override {
    return expense_of_increments(context_, grid);
  }
  Expense scalar_expense(const Grid& grid) const override {
    return expense_of_increments(context_, grid);
  }

 private:
  void count(const Report& report, WholeLines& lines, const Grid& grid, int axis,
             const ConstRealView& field, double round_off) {
    const Bins bins = gradient_bins;
    const Index length = lines.length(axis);
    const int separations = int(separation_count(length));
    const Moments moments = measure_increments(context_, lines, grid, axis, 2, field).moments;
    CountIncrements kernel{{lines.front(), length}, 0, bins, separations, {}, {}};
    std::vector<double> scales;
    for (int s = 0; s < separations; ++s) {
      const double rms = std::sqrt(moments.plain[3 * s + 2]);
      scales.push_back(rms > round_off ? rms : 0);
      kernel.distance.at(s) = int(separation(s));
      kernel.per_scale.at(s) = rms > round_off ? 1 / rms : 0;
    }
    std::vector<double> slots(Index{separations} * bins.slots());
    const ConstRealView chosen = on_chosen_lines(context_, field, axis);
    for (const LineChunk& chunk : lines.chunks(axis, chosen.box)) {
      lines.gather(chunk, chosen, 0, lines.front());
      kernel.lines = chunk.held;
      const Box box{{},
                    {length, kernel.lines_together, ceil_div(kernel.lines, kernel.lines_together)}};
      add_to(slots, count_in_bins(lines.stream(), box, int(slots.size()), kernel));
    }
    context_.comm().all_reduce(slots, Combine::sum);

    std::vector<double> counts;
    std::vector<double> below;
    std::vector<double> above;
    for (Index s = 0; s < separations; ++s) {
      const std::span row = std::span(slots).subspan(s * bins.slots(), bins.slots());
      if (scales[s] == 0) std::ranges::fill(row, undefined);
      counts.insert(counts.end(), row.begin() + 1, row.end() - 1);
      below.push_back(row.front());
      above.push_back(row.back());
    }
    const Report pdf = report / ("increment_" + axis_name(axis) + "_pdf");
    report_separations(context_, pdf, grid, axis);
    pdf.list("edges", bins.edges());
    pdf.array("counts", counts, {separations, bins.count});
    pdf.list("below", below);
    pdf.list("above", above);
    pdf.list("scale", scales);
  }
};

}  // namespace

std::unique_ptr<Diagnostic> make_increment_pdfs(StatisticsContext& context) {
  return std::make_unique<IncrementPdfs>(context);
}

}  // namespace batchelor
