// Every column and dataset, against its definition evaluated point by point on the host.
#include <numbers>

#include "sample.hpp"

namespace batchelor::testing {
namespace {

using Array = HostField<double>;
constexpr int none = Waves::no_slope;
constexpr Grid flow_grid = Waves::grid;
constexpr Grid fine_grid = flow_grid.refined(fine);
constexpr double kappa = viscosity / 4;

double total(const Values& values) {
  return double(std::accumulate(values.begin(), values.end(), 0.0L));
}
double mean(const Array& field) { return total(field.values) / double(field.box.volume()); }

template <class Function>
double mean(const Grid& grid, const Function& function) {
  return mean(Array(grid.box(), function));
}

void append_moments(Values& all, const Array& field) {
  for (int p = 0; p <= 8; ++p) {
    all.push_back(mean({field.box, [&](const Index3& i) { return std::pow(field[i], p); }}));
  }
}

template <class Function>
Array centred(const Grid& grid, const Function& function) {
  const double origin = mean(grid, function);
  return {grid.box(), [&](const Index3& i) { return function(i) - origin; }};
}

HostField<std::complex<double>> fourier(const Array& field) {
  HostField<std::complex<double>> modes(field.box, [&](const Index3& i) { return field[i]; });
  for (int d = 0; d < 3; ++d) {
    const Index n = field.box.count[d];
    modes = {field.box, [&](Index3 i) {
               const Index m = i[d];
               std::complex<double> sum;
               for (i[d] = 0; i[d] < n; ++i[d]) {
                 sum += modes[i] * std::polar(1.0, -two_pi * double(m * i[d] % n) / double(n));
               }
               return sum / double(n);
             }};
  }
  return modes;
}

// Adds |k|^power Re(conj(a) b) of every mode but the mean to its shell, per unit wavenumber.
void add_cospectrum(Values& shells, const Array& a, const Array& b, double weight, int power = 0) {
  const auto first = fourier(a);
  const auto second = fourier(b);
  const double width = two_pi / 7.5;
  for_points(a.box, [&](const Index3& i) {
    double k2 = 0;
    for (int d = 0; d < 3; ++d) {
      k2 += std::pow(double(std::min(i[d], a.box.count[d] - i[d])) * 7.5 / flow_grid.length[d], 2);
    }
    if (k2 == 0) return;
    const std::size_t shell = std::lround(std::sqrt(k2));
    shells.resize(std::max(shells.size(), shell + 1));
    shells[shell] += weight * std::pow(std::sqrt(k2) * width, power) *
                     (std::conj(first[i]) * second[i]).real() / width;
  });
}

Array velocity(int c, int slope = none) {
  return {flow_grid.box(), [&](const Index3& i) { return Waves::exact(c, slope, i); }};
}
Array fine_velocity(int c, int slope = none) {
  return {fine_grid.box(), [&](const Index3& i) { return Waves::spline(c, slope, i, fine); }};
}

// The sum over c and d of (du_c/dx_d + sign du_d/dx_c)^2, times a factor.
Array squared_gradients(double sign, double factor) {
  return {flow_grid.box(), [&](const Index3& i) {
            double sum = 0;
            for (int n = 0; n < 9; ++n) {
              sum +=
                  std::pow(Waves::exact(n / 3, n % 3, i) + sign * Waves::exact(n % 3, n / 3, i), 2);
            }
            return factor * sum;
          }};
}

struct Reference {
  Results results = results_of(waves_settings());
  Array theta{fine_grid.box(), theta_a};
  Array departure = centred(fine_grid, theta_a);
  double variance = mean(fine_grid, [&](const Index3& i) { return departure[i] * departure[i]; });
  std::array<Array, 3> gradient{derivative(0), derivative(1), derivative(2)};
  Array chi{fine_grid.box(), [&](const Index3& i) {
              return 2 * kappa * squared_length({gradient[0][i], gradient[1][i], gradient[2][i]});
            }};
  Array dissipation = squared_gradients(1, viscosity / 2);
  Array enstrophy = squared_gradients(-1, 0.25);

  Array derivative(int d) const {
    Values weights = solve_block_system(fine_grid.points[d]).first;
    for (double& weight : weights) weight /= fine_grid.spacing(d);
    return convolve(departure, d, weights, departure.box);
  }
};

const Reference& reference() {
  static const Reference made;
  return made;
}

const Values& found(const std::string& name) { return reference().results.at(name); }
void expect(const std::string& name, const Values& expected, double floor = 1) {
  expect_close(found(name), expected, name, floor);
}

// Sums of `weights`, or counts, by where `variable` falls among the edges.
template <class Variable>
Values binned(const Values& edges, const Box& box, const Variable& variable,
              const Array* weights = nullptr) {
  Values slots(edges.size() + 1);
  for_points(box, [&](const Index3& i) {
    slots[std::ranges::upper_bound(edges, variable(i)) - edges.begin()] +=
        weights != nullptr ? (*weights)[i] : 1;
  });
  return slots;
}

Values inside(const Values& slots) { return {slots.begin() + 1, slots.end() - 1}; }

void expect_pdf(const std::string& group, const Array& field, double scale, bool logarithmic) {
  const Values slots = binned(found(group + "/edges"), field.box, [&](const Index3& i) {
    return logarithmic ? std::log10(field[i] / scale) : field[i] / scale;
  });
  expect(group + "/scale", {scale}, 0);
  expect(group + "/counts", inside(slots));
  expect(group + "/below", {slots.front()});
  expect(group + "/above", {slots.back()});
  EXPECT_EQ(
      total(found(group + "/counts")) + found(group + "/below")[0] + found(group + "/above")[0],
      double(field.box.volume()));
}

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
  EXPECT_FALSE(r.results.contains("/pairs/a/coarse/covariance"));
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
      const auto increment = [&](const Array& field) {
        return Array(field.box, [&](const Index3& i) {
          Index3 j = i;
          j[d] = (i[d] + points) % fine_grid.points[d];
          return field[j] - field[i];
        });
      };
      const Array du = increment(u);
      const Array step = increment(r.theta);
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
