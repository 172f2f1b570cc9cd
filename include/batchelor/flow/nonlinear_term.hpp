#pragma once

#include "batchelor/flow/modes.hpp"

namespace batchelor {

// The modes of the flow's nonlinear term, up to a gradient, which the pressure would remove. It
// leaves out what the wind of the FlowSite carries, which changes the energy of no mode.
//
// The fused transforms leave it in Basdevant's form, -div(uu - w^2 I), whose tensor has only five
// independent components: uu - ww, vv - ww, uv, uw and vw.
struct NonlinearTerm {
  ModePlanes first;  // of the components
  Index apart = 1;
  bool is_tensor = false;
  Real3 fundamental{};

  static NonlinearTerm of_vector(const Spectrum<Mode>& term) { return {term.planes}; }

  BATCHELOR_PORTABLE Mode operator[](const Index3& m) const {
    if (!is_tensor) {
      // The mean is all round-off, and that of floats would add up to a change of momentum.
      return first.precision == Precision::fp32 && is_mean(m) ? Mode{} : Spectrum<Mode>{first}[m];
    }
    std::array<Complex, 5> tensor;
    first.read<5>(m, apart, tensor.data());
    const auto [xx, yy, xy, xz, yz] = tensor;
    const Real3 k = wavevector(m, fundamental);
    return Complex{0, -1} * Mode{{k[0] * xx + k[1] * xy + k[2] * xz,
                                  k[0] * xy + k[1] * yy + k[2] * yz, k[0] * xz + k[1] * yz}};
  }
};

}  // namespace batchelor
