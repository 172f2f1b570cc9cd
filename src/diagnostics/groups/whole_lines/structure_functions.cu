// The statistics group `structure_functions`: moments of a scalar's increments along each axis, and
// the mixed moment of Yaglom's law.
#include "groups.hpp"
#include "lines/increments.hpp"
#include "tools/fine_spline.hpp"

namespace batchelor {
namespace {

// The coefficients of the velocity's spline along each of a chunk's lines. They are those of this
// rank's block, weighed across the line.
struct KnotsOfLines {
  struct Line {
    const double* corner;
    LineIndex stride;
    spline::Weights across_lanes;
    spline::Weights across_planes;

    BATCHELOR_PORTABLE double operator[](int knot) const {
      const auto in_plane = [&](int plane) {
        const double* c = corner + knot * stride.along + plane * stride.plane;
        return spline::weigh(across_lanes, c[0], c[stride.lane], c[2 * stride.lane],
                             c[3 * stride.lane]);
      };
      return spline::weigh(across_planes, in_plane(0), in_plane(1), in_plane(2), in_plane(3));
    }
  };

  const double* coefficients;  // the first on which the block depends
  LineIndex stride;
  LineIndex origin;  // the first chosen line, in points from the block's first
  int line_stride;
  int lanes;  // of the chosen lines
  Index first;
  int refine;
  double step;  // 1 / refine

  BATCHELOR_PORTABLE Line line(Index n) const {
    const auto number = std::uint32_t(first + n);
    const int lane = int(origin.lane) + int(number % lanes) * line_stride;
    const int plane = int(origin.plane) + int(number / lanes) * line_stride;
    return {coefficients + lane / refine * stride.lane + plane / refine * stride.plane, stride,
            spline::weights(lane % refine * step), spline::weights(plane % refine * step)};
  }
};

// The values of the splines that have those coefficients.
struct SplinesOfLines {
  struct Line {
    const double* knots;
    std::uint32_t refine;
    double step;

    BATCHELOR_PORTABLE double operator[](int along) const {
      const double* c = knots + std::uint32_t(along) / refine;
      return Cubic::of({c[0], c[1], c[2], c[3]})(std::uint32_t(along) % refine * step);
    }
  };

  PackedLines<double> knots;
  std::uint32_t refine;
  double step;

  BATCHELOR_PORTABLE Line line(Index n) const { return {knots.line(n), refine, step}; }
};

class StructureFunctions final : public Diagnostic {
 public:
  explicit StructureFunctions(StatisticsContext& context)
      : Diagnostic(context), max_order_(context.settings().max_order) {
    Index most_knots = 0;
    for (const Scalar& scalar : context.simulation().scalars()) {
      const WholeLines& lines = context.lines(scalar);
      context.reserve_spare(room_for_increments(lines, max_order_));
      for (int axis = 0; axis < 3; ++axis)
        most_knots = std::max(most_knots, lines.most_in_chunk(axis) * knots_along(scalar, axis));
    }
    knots_ = {context.device(), most_knots};
  }

  void of_theta(DerivedFields& fields, const Report& report) override {
    const Grid& grid = fields.grid();
    for (int axis = 0; axis < 3; ++axis) {
      const auto [moments, mixed] = measure_increments(
          context_, context_.lines(fields.scalar()), grid, axis, max_order_, fields.dense_theta(),
          [&](const LineChunk& chunk, double* buffer) { gather_velocity(fields, chunk, buffer); });
      const Report group = report / ("structure_functions_" + axis_name(axis));
      report_separations(context_, group, grid, axis);
      group.array("moments", moments.plain, {std::ssize(mixed), max_order_ + 1});
      group.array("absolute_moments", moments.absolute, {std::ssize(mixed), max_order_ + 1});
      group.list("yaglom", mixed);
    }
  }

  Expense scalar_expense(const Grid& grid) const override {
    return {(max_order_ > usual_max_order ? 49 : 25) * share_of_lines(context_), 18,
            separations_of_axes(grid) * (2 * max_order_ + 4)};
  }

 private:
  static Index knots_along(const Scalar& scalar, int axis) {
    return scalar.block().count.at(axis) / scalar.settings().refine + 3;
  }

  void gather_velocity(const DerivedFields& fields, const LineChunk& chunk, double* buffer) const {
    const int axis = chunk.axis;
    const Index refine = fields.scalar().settings().refine;
    const Index line_stride = context_.settings().line_stride;
    const Box chosen = on_chosen_lines(context_, fields.dense_theta(), axis).box;
    const Index3 corner = fields.block().first;
    Index3 origin{};
    for (int d = 0; d < 3; ++d) origin.at(d) = chosen.first.at(d) * line_stride - corner.at(d);
    const View<const double>& u = fields.velocity().at(axis);
    const KnotsOfLines found{
        &u[{corner[0] / refine - 1, corner[1] / refine - 1, corner[2] / refine - 1}],
        by_lines(axis, u.stride),
        by_lines(axis, origin),
        int(line_stride),
        int(by_lines(axis, chosen.count).lane),
        chunk.first,
        int(refine),
        1 / double(refine)};
    const PackedLines<double> knots{knots_.data(), knots_along(fields.scalar(), axis)};
    move_lines(context_.stream(), found, knots, {{}, {knots.length, chunk.count, 1}});
    context_.lines(fields.scalar())
        .gather(chunk, SplinesOfLines{knots, std::uint32_t(refine), found.step}, buffer);
  }

  int max_order_;
  Buffer<double> knots_;
};

}  // namespace

std::unique_ptr<Diagnostic> make_structure_functions(StatisticsContext& context) {
  return std::make_unique<StructureFunctions>(context);
}

}  // namespace batchelor
