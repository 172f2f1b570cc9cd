// The rate of a CompiledSource that is a formula. The code before it defines `Formulas`, the
// `field_count` of the scalars that it reads, and a bit in `single_fields` for each that has
// floats.

namespace batchelor {

struct Rate {
  __device__ Rate(const SourceArguments& a, int own_x) : x(int(a.block.first[0]) + own_x) {}

  __forceinline__ double at(const SourceArguments& a, int own_y, int own_z, long long offset,
                            double theta) const {
    const FormulaBlock& block = a.block;
    double scalars[field_count] = {theta};
    double inputs = theta;
    BATCHELOR_UNROLL
    for (int n = 1; n < field_count; ++n) {
      inputs += scalars[n] = (single_fields >> n & 1) != 0
                                 ? a.bases[n] + static_cast<const float*>(a.fields[n])[offset]
                                 : static_cast<const double*>(a.fields[n])[offset];
    }
    const int y = int(block.first[1]) + own_y;
    const int z = int(block.first[2]) + own_z;
    const double place[] = {block.spacing[0] * x, block.spacing[1] * y, block.spacing[2] * z};
    const double rate =
        on_grid<Formulas>(place, {block.time}, block.spacing, block.length)(scalars).of[0];
    // A formula is not to blame if a scalar that it read was not finite already.
    if (!isfinite(rate) && isfinite(inputs)) block.check(rate, x, y, z);
    return rate;
  }

  int x;  // in the whole grid
};

}  // namespace batchelor
