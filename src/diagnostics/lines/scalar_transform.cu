#include "scalar_transform.hpp"

#include <numbers>

#include "whole_lines.hpp"

namespace batchelor {
namespace {

// The coefficients of some lines, from their Fourier modes.
template <class T>
struct SinesAndCosines {
  struct Line {
    const T* parts;  // the real and the imaginary part of each mode in turn
    int length;
    double per_point;
    double mean;

    BATCHELOR_PORTABLE double operator[](int along) const {
      const double part = parts[along == 0 ? 0 : along + 1];
      const double weight = along == 0 || along == length - 1 ? 1 : std::numbers::sqrt2;
      return weight * per_point * part - (along == 0 ? mean : 0);
    }
  };

  Line first;

  BATCHELOR_PORTABLE Line line(Index n) const {
    return {first.parts + n * (first.length + 2), first.length, first.per_point, first.mean};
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
    ffts_.at(axis) = context.device().make_line_fft(
        {lines_.length(axis), count, 0, true, scalar.settings().precision}, stream_);
  }
}

// Lines along x that are not cut are transformed where they lie, and their mean is taken off after.
template <class T>
void ScalarTransform::run_along(int axis, const ConstRealView& field, double mean,
                                const RealView& coefficients) {
  const Index length = lines_.length(axis);
  const Index capacity = lines_.capacity(axis);
  for (const LineChunk& chunk : lines_.chunks(axis, field.box)) {
    SinesAndCosines<T> found{{lines_.back<T>(), int(length), 1 / double(length), 0}};
    if (axis == 0 && !lines_.is_cut(0)) {
      const Index repeated =
          capacity - chunk.held;  // lines of the chunk before, which fill this one
      ffts_[0]->forward(field.address((chunk.first - repeated) * length), lines_.back());
      found.first = found.line(repeated);
      found.first.mean = mean - field.base;
    } else {
      lines_.gather(chunk, field, mean, lines_.front<T>());
      // An FFT library may transform real lines in pairs, so garbage in an unused line could spoil
      // a used one. The unused lines are therefore zeroed.
      stream_.zero(lines_.front<T>() + chunk.held * length,
                   (capacity - chunk.held) * length * Index{sizeof(T)});
      ffts_.at(axis)->forward(lines_.front(), lines_.back());
    }
    lines_.scatter<T>(chunk, found, coefficients);
  }
}

void ScalarTransform::run(const ConstRealView& theta, double mean, const RealView& coefficients) {
  with_precision(coefficients.precision, [&]<class T>(T /*zero*/) {
    run_along<T>(0, theta, mean, coefficients);
    for (const int axis : {1, 2}) run_along<T>(axis, coefficients, 0, coefficients);
  });
}

std::vector<double> ScalarTransform::cospectrum(const ConstRealView& a,
                                                const ConstRealView& b) const {
  return shells_.spectra(stream_, modes_of(a.box), ProductOfMode{a, b})[0];
}

}  // namespace batchelor
