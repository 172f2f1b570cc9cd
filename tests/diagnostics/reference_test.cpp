// The columns and the default groups, against their definitions evaluated point by point.
#include "reference.hpp"

namespace batchelor::testing {
namespace {

TEST(Reference, Series) {
  const Reference& r = reference();
  double energy = 0;
  double production = 0;
  Values over_k;
  for (int c = 0; c < 3; ++c) {
    const Array u = velocity(c);
    const Array felt = fine_velocity(c);
    const double flux = mean(fine_grid, [&](const Index3& i) { return felt[i] * r.departure[i]; });
    expect(std::string("a.flux_") + "xyz" [c], { flux });
    production -= 2 * mean_gradient[c] * flux;
    energy += mean(flow_grid, [&](const Index3& i) { return u[i] * u[i] / 2; });
    add_cospectrum(over_k, u, u, 0.5 * flow_grid.shell_width(), -1);
  }
  const double rms = std::sqrt(2 * energy / 3);
  const double epsilon = mean(r.dissipation);
  const double lambda = rms * std::sqrt(15 * viscosity / epsilon);
  const double eta = std::pow(viscosity, 0.75) / std::pow(epsilon, 0.25);
  const std::map<std::string, double> expected{
      {"energy", energy},
      {"enstrophy", mean(r.enstrophy)},
      {"dissipation", epsilon},
      {"injected_power", 0.1},
      {"taylor_reynolds", rms * lambda / viscosity},
      {"integral_scale", std::numbers::pi / (2 * rms * rms) * total(over_k)},
      {"taylor_scale", lambda},
      {"kolmogorov_scale", eta},
      {"kmax_eta", 2 * two_pi / 7.5 * eta},
      {"a.mean", mean(r.theta)},
      {"a.variance", r.variance},
      {"a.dissipation", mean(r.chi)},
      {"a.production", production},
      {"a.minimum", std::ranges::min(r.theta.values)},
      {"a.maximum", std::ranges::max(r.theta.values)},
      {"a.time_scale_ratio", (2 * energy / epsilon) / (r.variance / mean(r.chi))},
      {"a.batchelor_scale", eta / 2},
      {"a.kmax_eta_b", 9 * two_pi / 7.5 * eta / 2}};
  for (const auto& [name, value] : expected) expect(name, {value}, 0);
}

TEST(Reference, FlowSpectra) {
  Values energy;
  Values dissipation;
  Values transfer;
  for (int c = 0; c < 3; ++c) {
    const Array u = velocity(c);
    const Array advection(u.box, [&](const Index3& i) {
      double sum = 0;
      for (int d = 0; d < 3; ++d) sum += Waves::exact(d, none, i) * Waves::exact(c, d, i);
      return sum;
    });
    add_cospectrum(energy, u, u, 0.5);
    add_cospectrum(dissipation, u, u, viscosity, 2);
    add_cospectrum(transfer, u, advection, -1);
  }
  ASSERT_GT(std::ranges::max(transfer), 0.01);
  expect("/velocity/spectrum", energy);
  expect("/velocity/dissipation_spectrum", dissipation);
  expect("/velocity/transfer_spectrum", transfer);
  const double width = found("/velocity/wavenumber")[1];
  EXPECT_DOUBLE_EQ(width, two_pi / 7.5);
  expect("energy", {total(found("/velocity/spectrum")) * width}, 0);
}

TEST(Reference, ScalarSpectraAndPairs) {
  const Reference& r = reference();
  const Array b = centred(fine_grid, theta_b);
  const Array coarse = centred(flow_grid, theta_b);
  const auto cospectrum = [](const Array& first, const Array& second) {
    Values shells;
    add_cospectrum(shells, first, second, 1);
    return shells;
  };
  expect("/scalars/a/spectrum", cospectrum(r.departure, r.departure), 0);
  expect("/scalars/coarse/spectrum", cospectrum(coarse, coarse), 0);
  expect("/pairs/a/b/cospectrum", cospectrum(r.departure, b), 1e-3);
  Values k(found("/scalars/a/spectrum").size());
  for (std::size_t j = 0; j < k.size(); ++j) k[j] = double(j) * two_pi / 7.5;
  expect("/scalars/a/wavenumber", k);
  expect("/pairs/a/b/wavenumber", k);
  expect("a.variance", {total(found("/scalars/a/spectrum")) * k[1]}, 0);

  const double covariance = mean(fine_grid, [&](const Index3& i) { return r.departure[i] * b[i]; });
  const double variance = mean(fine_grid, [&](const Index3& i) { return b[i] * b[i]; });
  expect("/pairs/a/b/covariance", {covariance}, 0);
  expect("/pairs/a/b/correlation", {covariance / std::sqrt(variance * r.variance)}, 0);
  EXPECT_FALSE(
      results_of(waves_settings(), runtime(), {"pairs"}).contains("/pairs/a/coarse/covariance"));
}

TEST(Reference, Moments) {
  const Reference& r = reference();
  Values flow;
  for (int n = 0; n < 9; ++n) append_moments(flow, velocity(n / 3, n % 3));
  expect("/velocity/gradient_moments", flow);

  Results expected{{"mean", {mean(r.theta)}}};
  append_moments(expected["moments"], r.departure);
  for (int d = 0; d < 3; ++d) {
    const Array& g = r.gradient[d];
    const Array s = fine_velocity(d, d);
    Values m;
    append_moments(m, g);
    append_moments(expected["gradient_moments"], g);
    const double mixed = mean(fine_grid, [&](const Index3& i) { return s[i] * g[i] * g[i]; });
    const double strain = mean(fine_grid, [&](const Index3& i) { return s[i] * s[i]; });
    expected["gradient_skewness"].push_back(m[3] / std::pow(m[2], 1.5));
    expected["gradient_flatness"].push_back(m[4] / std::pow(m[2], 2));
    expected["mixed_moment"].push_back(mixed);
    expected["strain_variance"].push_back(strain);
    expected["mixed_skewness"].push_back(mixed / std::sqrt(strain) / m[2]);
  }
  // The spikes' two flanks cancel in the odd orders, which are known only beside the even ones.
  const Values raw = expected.extract("gradient_moments").mapped();
  for (std::size_t j = 0; j < raw.size(); ++j) {
    const double size = j % 9 % 2 == 0 ? raw[j] : std::sqrt(raw[j - 1] * raw[j + 1]);
    EXPECT_NEAR(found("/scalars/a/gradient_moments").at(j), raw[j], 1e-12 * size) << j;
  }
  for (const auto& [name, values] : expected) expect("/scalars/a/" + name, values);
}

TEST(Reference, Pdfs) {
  const Reference& r = reference();
  expect_pdf("/velocity/dissipation_pdf", r.dissipation, mean(r.dissipation), true);
  expect_pdf("/velocity/enstrophy_pdf", r.enstrophy, mean(r.enstrophy), true);
  expect_pdf("/scalars/a/dissipation_pdf", r.chi, mean(r.chi), true);
  expect_pdf("/scalars/a/theta_pdf", r.departure, std::sqrt(r.variance), false);
  expect("/scalars/a/theta_pdf/origin", {mean(r.theta)});
  expect("/scalars/a/theta_pdf/below", {1});
  expect("/scalars/a/theta_pdf/above", {1});
  for (int d = 0; d < 3; ++d) {
    const Array& g = r.gradient[d];
    expect_pdf(std::string("/scalars/a/gradient_") + "xyz"[d] + "_pdf", g,
               std::sqrt(mean(fine_grid, [&](const Index3& i) { return g[i] * g[i]; })), false);
  }
}

TEST(Reference, ConditionalDissipation) {
  const Reference& r = reference();
  const std::string group = "/scalars/a/conditional_dissipation";
  expect_pdf(group, r.departure, std::sqrt(r.variance), false);
  expect(group + "/origin", {mean(r.theta)});
  const auto variable = [&](const Index3& i) { return r.departure[i] / std::sqrt(r.variance); };
  Values sums = inside(binned(found(group + "/edges"), r.chi.box, variable, &r.chi));
  expect(group + "/sums", sums, 0);
  std::ranges::transform(sums, found(group + "/counts"), sums.begin(), std::divides{});
  expect(group + "/means", sums, 0);
}

TEST(Reference, StructureFunctions) {
  const Reference& r = reference();
  for (int d = 0; d < 3; ++d) {
    const Array u = fine_velocity(d);
    Results expected;
    for (const Index points : {1, 2, 3, 4, 6, 8, 12}) {
      if (points > fine_grid.points[d] / 2) continue;
      const Array du = increments(u, d, points);
      const Array step = increments(r.theta, d, points);
      expected["separation"].push_back(double(points) * fine_grid.spacing(d));
      append_moments(expected["moments"], step);
      expected["yaglom"].push_back(
          mean(fine_grid, [&](const Index3& i) { return du[i] * step[i] * step[i]; }));
    }
    const std::string group = std::string("/scalars/a/structure_functions_") + "xyz"[d];
    expect(group + "/separation", expected["separation"]);
    expect(group + "/yaglom", expected["yaglom"]);
    const Values& moments = expected["moments"];
    ASSERT_EQ(found(group + "/moments").size(), moments.size());
    for (std::size_t j = 0; j < moments.size(); ++j) {
      const double size = j % 9 % 2 == 0 ? moments[j] : std::sqrt(moments[j - 1] * moments[j + 1]);
      EXPECT_NEAR(found(group + "/moments")[j], moments[j], 1e-12 * size) << group << j;
    }
  }
}

// The eigenvalues come from the cubic's trigonometric solution, largest first, and the squared
// cosines from Sylvester's formula for the projectors.
Real3 squared_cosines(const std::array<Real3, 3>& s, const Real3& g) {
  const auto dot = [](const Real3& a, const Real3& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
  };
  const double shift = (s[0][0] + s[1][1] + s[2][2]) / 3;
  std::array<Real3, 3> b = s;
  for (int d = 0; d < 3; ++d) b[d][d] -= shift;
  const long double radius = std::sqrt((dot(b[0], b[0]) + dot(b[1], b[1]) + dot(b[2], b[2])) / 6);
  long double determinant = 0;
  for (int d = 0; d < 3; ++d) {
    determinant +=
        b[0][d] * (b[1][(d + 1) % 3] * b[2][(d + 2) % 3] - b[1][(d + 2) % 3] * b[2][(d + 1) % 3]);
  }
  const long double angle = std::acos(determinant / (2 * radius * radius * radius)) / 3;
  const auto root = [&](int n) { return 2 * radius * std::cos(angle - two_pi / 3 * (n % 3)); };
  const Real3 bg{double(dot(b[0], g)), double(dot(b[1], g)), double(dot(b[2], g))};
  Real3 squares{};
  for (int n = 0; n < 3; ++n) {
    const long double p = root(n + 1);
    const long double q = root(n + 2);
    squares[n] = double(((dot(bg, bg) - (p + q) * dot(g, bg)) / dot(g, g) + p * q) /
                        ((root(n) - p) * (root(n) - q)));
  }
  return squares;
}

TEST(Reference, Alignment) {
  const Reference& r = reference();
  const Values& edges = found("/scalars/a/alignment/edges");
  ASSERT_EQ(edges.size(), 51);
  const HostField<Real3> squares({{}, {6, 5, 8}}, [&](const Index3& j) {
    const Index3 i{4 * j[0], 4 * j[1], 4 * j[2]};
    std::array<Real3, 3> strain{};
    for (int c = 0; c < 3; ++c) {
      for (int d = 0; d < 3; ++d) {
        strain[c][d] = (Waves::spline(c, d, i, fine) + Waves::spline(d, c, i, fine)) / 2;
      }
    }
    return squared_cosines(strain, {r.gradient[0][i], r.gradient[1][i], r.gradient[2][i]});
  });
  Values counts;
  Values means;
  for (int n = 0; n < 3; ++n) {
    const auto cosine = [&](const Index3& j) { return std::sqrt(squares[j][n]); };
    std::ranges::copy(inside(binned(edges, squares.box, cosine)), std::back_inserter(counts));
    means.push_back(mean({squares.box, [&](const Index3& j) { return squares[j][n]; }}));
  }
  expect("/scalars/a/alignment/counts", counts);
  expect("/scalars/a/alignment/mean_squared_cosine", means);
}

TEST(Reference, Cuts) {
  const Reference& r = reference();
  for (int d = 0; d < 3; ++d) {
    const Box plane = fine_grid.box().with(d, fine_grid.points[d] / 2, 1);
    const auto cut = [&](const Array& field) {
      return Array(plane, [&](const Index3& i) { return field[i]; }).values;
    };
    EXPECT_EQ(found(std::string("/scalars/a/cuts/theta_") + "xyz"[d]), cut(r.theta));
    expect(std::string("/scalars/a/cuts/dissipation_") + "xyz"[d], cut(r.chi));
  }
}

TEST(Reference, ResolutionMap) {
  const Reference& r = reference();
  Array map(Box{{}, {3, 2, 3}});
  for (int d = 0; d < 3; ++d) {
    Values second(fine_grid.points[d]);
    second[0] = -0.5;
    second[1] = second.back() = 0.25;
    Array ripple = r.theta;
    for (int times = 0; times < 4; ++times) ripple = convolve(ripple, d, second, ripple.box);
    for_points(ripple.box, [&](const Index3& i) {
      double& largest = map[{i[0] / 8, i[1] / 9, i[2] / 10}];
      largest = std::max(largest, std::abs(ripple[i]) / std::sqrt(r.variance));
    });
  }
  expect("/scalars/a/resolution_map", map.values);
}

}  // namespace
}  // namespace batchelor::testing
