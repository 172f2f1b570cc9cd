// The rate of a CompiledSource that is a sum of waves along x. The code before it defines their
// number, `modes`.

namespace batchelor {

struct Rate {
  __device__ Rate(const SourceArguments& a, int x) {
    BATCHELOR_UNROLL
    for (int m = 1; m < modes; ++m)
      sincospi(2.0 * m * (a.block.first[0] + x) / a.block.points[0], sine + m, cosine + m);
  }

  __forceinline__ double at(const SourceArguments& a, int y, int z, long long /*offset*/,
                            double /*theta*/) const {
    const int* const count = a.block.count;
    const double2* row =
        static_cast<const double2*>(a.rows) + static_cast<long long>(z) * count[1] + y;
    double sum = __ldg(&row->x);
    BATCHELOR_UNROLL
    for (int m = 1; m < modes; ++m) {
      const double2 amplitude = __ldg(row + static_cast<long long>(m) * count[1] * count[2]);
      sum = fma(amplitude.x, cosine[m], fma(-amplitude.y, sine[m], sum));
    }
    return sum;
  }

  double cosine[modes];
  double sine[modes];
};

}  // namespace batchelor
