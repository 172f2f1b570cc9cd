#include "scalar_transform.hpp"

#include <numbers>

#include "whole_lines.hpp"

namespace batchelor {
namespace {

struct SinesAndCosines {
  const Complex* modes;  // [line][mode]
  Index length;
  double per_point;

  BATCHELOR_PORTABLE double operator()(Index along, Index line) const {
    const Complex mode = modes[line * (length / 2 + 1) + (along + 1) / 2];
    if (along == 0 || along == length - 1) return per_point * mode.real;
    return std::numbers::sqrt2 * per_point * (along % 2 == 1 ? mode.real : mode.imag);
  }
};

struct Scale {
  RealView coefficients;
  Index3 points;
  double factor;
  double of_last;

  BATCHELOR_PORTABLE void operator()(const Index3& i) const {
    double value = factor * coefficients[i];
    for (int d = 0; d < 3; ++d) {
      if (i[d] == points[d] - 1) value *= of_last;
    }
    coefficients[i] = value;
  }
};

}  // namespace

// The last coefficient along each axis is of a cosine that its own grid sees at its crests, and
// that a finer grid sees with half the mean square.
void scale_for_grid(Stream& stream, const RealView& coefficients, const Grid& own,
                    const Grid& other, double factor) {
  const double of_last = own == other ? 1 : std::numbers::sqrt2 / 2;
  for_each(stream, coefficients.box, Scale{coefficients, own.points, factor, of_last});
}

ScalarTransform::ScalarTransform(StatisticsContext& context, const Scalar& scalar)
    : stream_(context.stream()),
      lines_(context.lines(scalar)),
      shells_(context.simulation().runtime(), scalar.grid(), modes_of(scalar.block())) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index count = lines_.capacity(axis);
    if (count == 0) continue;
    ffts_.at(axis) = context.device().make_line_fft({lines_.length(axis), count, 0, true}, stream_);
  }
}

void ScalarTransform::run(const ConstRealView& theta, double mean, const RealView& coefficients) {
  auto* modes = reinterpret_cast<Complex*>(lines_.back());
  for (int axis = 0; axis < 3; ++axis) {
    const ConstRealView from = axis == 0 ? theta : ConstRealView(coefficients);
    const Index length = lines_.length(axis);
    const Index capacity = lines_.capacity(axis);
    for (Index chunk = 0; chunk < lines_.chunks(axis); ++chunk) {
      lines_.gather(axis, chunk, from, axis == 0 ? mean : 0, lines_.front());
      // An FFT library may transform real lines in pairs, so garbage in an unused line could spoil
      // a used one. The unused lines are therefore zeroed.
      const Index held = lines_.held(axis, chunk);
      stream_.zero(lines_.front() + held * length,
                   (capacity - held) * length * Index{sizeof(double)});
      ffts_.at(axis)->forward(lines_.front(), modes);
      lines_.scatter(axis, chunk, SinesAndCosines{modes, length, 1 / double(length)}, coefficients);
    }
  }
}

std::vector<double> ScalarTransform::cospectrum(const ConstRealView& a,
                                                const ConstRealView& b) const {
  return shells_.spectra(stream_, ProductOfMode{a, b})[0];
}

}  // namespace batchelor
