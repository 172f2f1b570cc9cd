#pragma once

#include "batchelor/flow/modes.hpp"

namespace batchelor {

// The modes of the flow's nonlinear term, up to a gradient, which the pressure would remove.
//
// The fused transforms leave it in Basdevant's form, -div(uu - w^2 I), whose tensor has only five
// independent components: uu - ww, vv - ww, uv, uw and vw.
struct NonlinearTerm {
  Spectrum<const Complex> first;  // of the components
  Index apart = 1;
  bool is_tensor = false;
  Real3 fundamental{};

  static NonlinearTerm of_vector(const Spectrum<Mode>& term) {
    const auto [x, y, z] = term.planes.stride;
    return {{{reinterpret_cast<const Complex*>(term.planes.data),
              term.planes.box,
              {3 * x, 3 * y, 3 * z}}}};
  }

  BATCHELOR_PORTABLE Mode operator[](const Index3& m) const {
    const Complex* const held = &first[m];
    const Mode three{{held[0], held[apart], held[2 * apart]}};
    if (!is_tensor) return three;
    const auto [xx, yy, xy] = three.component;
    const Complex xz = held[3 * apart];
    const Complex yz = held[4 * apart];
    const Real3 k = wavevector(m, fundamental);
    return Complex{0, -1} * Mode{{k[0] * xx + k[1] * xy + k[2] * xz,
                                  k[0] * xy + k[1] * yy + k[2] * yz, k[0] * xz + k[1] * yz}};
  }
};

}  // namespace batchelor
