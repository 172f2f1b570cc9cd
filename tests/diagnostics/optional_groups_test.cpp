// The groups that a deck must ask for, against their definitions evaluated point by point.
#include <fmt/format.h>

#include "batchelor/diagnostics/probes.hpp"
#include "reference.hpp"
#include "support/long_tests.hpp"

namespace batchelor::testing {
namespace {

using Modes = HostField<std::complex<double>>;

std::string with_axis(const char* pattern, int axis) {
  return fmt::format(fmt::runtime(pattern), "xyz"[axis]);
}

Index3 mode_of(const Index3& i, const Box& box) {
  Index3 m = i;
  for (int d = 0; d < 3; ++d) m[d] = std::min(i[d], box.count[d] - i[d]);
  return m;
}

template <class Function>
Array combined(const Array& a, const Array& b, const Function& function) {
  return {a.box, [&](const Index3& i) { return function(a[i], b[i]); }};
}

Array differentiated(const Array& field, int axis, int order) {
  const CcdWeights both = solve_block_system(fine_grid.points[axis]);
  Values weights = order == 1 ? both.first : both.second;
  for (double& weight : weights) weight /= std::pow(fine_grid.spacing(axis), order);
  return convolve(field, axis, weights, field.box);
}

// Each moment is held to the size of the absolute one, since the odd ones cancel.
void expect_moments(const Values& plain, const Values& absolute, const std::vector<Array>& fields,
                    int max_order) {
  Values expected;
  Values sizes;
  for (const Array& field : fields) {
    append_moments(expected, field, max_order);
    append_moments(sizes, {field.box, [&](const Index3& i) { return std::abs(field[i]); }},
                   max_order);
  }
  ASSERT_EQ(plain.size(), expected.size());
  ASSERT_EQ(absolute.size(), expected.size());
  for (std::size_t j = 0; j < expected.size(); ++j) {
    EXPECT_NEAR(plain[j], expected[j], 1e-12 * sizes[j]) << j;
    EXPECT_NEAR(absolute[j], sizes[j], 1e-12 * sizes[j]) << j;
  }
}

std::vector<Array> all_increments(const Array& field, int axis) {
  std::vector<Array> all;
  for (const Index points : {1, 2, 3, 4, 6, 8, 12}) {
    if (points <= field.box.count[axis] / 2) all.push_back(increments(field, axis, points));
  }
  return all;
}

TEST(Reference, EachSampleHasItsDissipations) {
  const Results results = results_of(waves_settings(), runtime(), {"profiles"});
  expect_close(results.at("/velocity/dissipation"), {mean(reference().dissipation)}, "epsilon", 0);
  expect_close(results.at("/scalars/a/dissipation"), {mean(reference().chi)}, "chi", 0);
}

TEST(Reference, MomentsOfEveryOrder) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Reference& r = reference();
  for (const int order : {5, 8, 11, 16}) {
    const Results results = results_of(waves_settings(), runtime(),
                                       {"moments", "structure_functions"}, {.max_order = order});
    const auto expect_in = [&](const std::string& group, const std::string& name,
                               const std::vector<Array>& fields) {
      SCOPED_TRACE(group + name);
      expect_moments(results.at(group + name),
                     results.at(group + std::string("absolute_").append(name)), fields, order);
    };
    std::vector<Array> slopes;
    slopes.reserve(9);
    for (int n = 0; n < 9; ++n) slopes.push_back(velocity(n / 3, n % 3));
    expect_in("/velocity/", "gradient_moments", slopes);
    expect_in("/scalars/a/", "moments", {r.departure});
    expect_in("/scalars/a/", "gradient_moments", {r.gradient.begin(), r.gradient.end()});
    for (int d = 0; d < 3; ++d) {
      expect_in(with_axis("/scalars/a/structure_functions_{}/", d), "moments",
                all_increments(r.theta, d));
    }
  }
}

TEST(Reference, VelocityStructureFunctions) {
  for (int d = 0; d < 3; ++d) {
    const std::string group = with_axis("/velocity/structure_functions_{}/", d);
    expect_moments(found(group + "longitudinal"), found(group + "absolute_longitudinal"),
                   all_increments(velocity(d), d), 8);
    std::vector<Array> both = all_increments(velocity((d + 1) % 3), d);
    const std::vector<Array> others = all_increments(velocity((d + 2) % 3), d);
    Values separations;
    for (std::size_t s = 0; s < both.size(); ++s) {
      const Array first = both[s];
      both[s] = Array(first.box.scaled({1, 1, 2}));
      std::ranges::copy(others[s].values,
                        std::ranges::copy(first.values, both[s].values.begin()).out);
      separations.push_back(double(s + 1) * flow_grid.spacing(d));
    }
    expect_moments(found(group + "transverse"), found(group + "absolute_transverse"), both, 8);
    expect(group + "separation", separations);
  }
}

TEST(Reference, IncrementPdfs) {
  for (int n = 0; n < 6; ++n) {
    const int d = n % 3;
    const std::string group =
        with_axis(n < 3 ? "/velocity/increment_{}_pdf/" : "/scalars/a/increment_{}_pdf/", d);
    Results expected;
    for (const Array& step : all_increments(n < 3 ? velocity(d) : reference().theta, d)) {
      const double scale = std::sqrt(mean(combined(step, step, std::multiplies{})));
      const Values slots = binned(found(group + "edges"), step.box,
                                  [&](const Index3& i) { return step[i] / scale; });
      std::ranges::copy(inside(slots), std::back_inserter(expected["counts"]));
      expected["below"].push_back(slots.front());
      expected["above"].push_back(slots.back());
      expected["scale"].push_back(scale);
    }
    for (const auto& [name, values] : expected) expect(group + name, values);
  }
}

TEST(Reference, TransferAndFlux) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Reference& r = reference();
  Values transfer;
  for (int d = 0; d < 3; ++d) {
    const Array u = fine_velocity(d);
    add_cospectrum(transfer, r.departure, combined(u, r.gradient[d], std::multiplies{}), -1);
    add_cospectrum(transfer, r.departure,
                   differentiated(combined(u, r.departure, std::multiplies{}), d, 1), -1);
  }
  ASSERT_GT(std::ranges::max(transfer), 0.01);
  expect("/scalars/a/transfer_spectrum", transfer);
  EXPECT_NEAR(total(found("/scalars/a/transfer_spectrum")), 0, 1e-13);
  Values flux(transfer.size());
  std::partial_sum(transfer.begin(), transfer.end(), flux.begin());
  for (double& value : flux) value *= -fine_grid.shell_width();
  expect("/scalars/a/flux_spectrum", flux);
}

// A shell's share is the flux that the spline through its own waves carries.
TEST(Reference, FluxCospectrum) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Values& cospectrum = found("/scalars/a/flux_cospectrum");
  const std::size_t shells = found("/scalars/a/wavenumber").size();
  for (int d = 0; d < 3; ++d) {
    const Modes u = fourier(fine_velocity(d));
    const Modes theta = fourier(reference().departure);
    Values expected(shells);
    for_points(u.box, [&](const Index3& i) {
      Index3 wave{};
      for (int e = 0; e < 3; ++e) wave[e] = i[e] % flow_grid.points[e];
      const Real3 k = wavevector(mode_of(wave, flow_grid.box()), flow_grid.fundamental());
      const double width = flow_grid.shell_width();
      expected[std::lround(std::sqrt(squared_length(k)) / width * (1 + 1e-14))] +=
          (std::conj(u[i]) * theta[i]).real() / width;
    });
    expect_close({&cospectrum[d * shells], &cospectrum[d * shells] + shells}, expected,
                 "cospectrum", 1e-2);
    expect(with_axis("a.flux_{}", d), {total(expected) * flow_grid.shell_width()}, 1e-2);
  }
}

TEST(Reference, LineAndAxisymmetricSpectra) {
  const auto compare = [](const std::string& group, const Grid& grid,
                          const std::vector<Array>& fields, double weight) {
    const std::string rings = group + "axisymmetric_spectra/";
    const Index count = std::ssize(found(rings + "horizontal_wavenumber"));
    const Real3 step = grid.fundamental();
    const double width = grid.shell_width();
    Array plane(Box{{}, {count, grid.points[2] / 2 + 1, 1}});
    Values horizontal(count);
    Values vertical(plane.box.count[1]);
    std::array<Values, 3> lines;
    for (const Array& field : fields) {
      const Modes modes = fourier(field);
      const std::array before{lines[0].size(), lines[1].size(), lines[2].size()};
      for (int d = 0; d < 3; ++d) lines[d].resize(before[d] + grid.points[d] / 2 + 1);
      for_points(modes.box, [&](const Index3& i) {
        const Index3 m = mode_of(i, modes.box);
        const double square = std::norm(modes[i]);
        for (int d = 0; d < 3; ++d) lines[d][before[d] + m[d]] += square / step[d];
        const Index ring = std::lround(std::hypot(double(m[0]) * step[0], double(m[1]) * step[1]) /
                                       width * (1 + 1e-14));
        plane[{ring, m[2], 0}] += weight * square / (width * step[2]);
        horizontal.at(ring) += weight * square / width;
        vertical.at(m[2]) += weight * square / step[2];
      });
    }
    for (int d = 0; d < 3; ++d) expect(group + with_axis("line_spectrum_{}", d), lines[d], 1e-3);
    expect(rings + "axisymmetric_spectrum", plane.values, 1e-3);
    expect(rings + "horizontal_spectrum", horizontal, 1e-3);
    expect(rings + "vertical_spectrum", vertical, 1e-3);
    EXPECT_DOUBLE_EQ(found(rings + "vertical_wavenumber")[1], step[2]);
  };
  compare("/velocity/", flow_grid, {velocity(0), velocity(1), velocity(2)}, 0.5);
  compare("/scalars/a/", fine_grid, {reference().departure}, 1);
}

TEST(Reference, Profiles) {
  const auto compare = [](const std::string& group, const std::vector<Array>& fields) {
    for (int d = 0; d < 3; ++d) {
      Values means;
      Values variances;
      for (const Array& field : fields) {
        for (Index n = 0; n < field.box.count[d]; ++n) {
          const Box plane = field.box.with(d, n, 1);
          means.push_back(mean({plane, [&](const Index3& i) { return field[i]; }}));
          variances.push_back(
              mean({plane, [&](const Index3& i) { return std::pow(field[i] - means.back(), 2); }}));
        }
      }
      expect(group + with_axis("mean_{}", d), means);
      expect(group + with_axis("variance_{}", d), variances);
    }
  };
  compare("/velocity/profiles/", {velocity(0), velocity(1), velocity(2)});
  compare("/scalars/a/profiles/", {reference().theta});
}

void expect_joint_pdf(const std::string& group, const Box& box,
                      const std::function<std::array<double, 2>(const Index3&)>& variables) {
  const Values& edges = found(group + "/edges");
  const Index bins = std::ssize(edges) - 1;
  Array counts(Box{{}, {bins, bins, 1}});
  double outside = 0;
  for_points(box, [&](const Index3& i) {
    const auto bin = [&](double value) {
      return std::ranges::upper_bound(edges, value) - edges.begin() - 1;
    };
    const Index3 place{bin(variables(i)[1]), bin(variables(i)[0]), 0};
    (counts.box.contains(place) ? counts[place] : outside) += 1;
  });
  expect(group + "/counts", counts.values);
  expect(group + "/outside", {outside});
}

TEST(Reference, JointPdfs) {
  if (is_covered_by(3)) GTEST_SKIP() << "fewer ranks cover it";
  const Reference& r = reference();
  const Values scales{mean(r.chi), mean(r.dissipation)};
  expect("/scalars/a/joint_dissipation_pdf/scales", scales, 0);
  const Array epsilon(fine_grid.box(), [](const Index3& i) {
    double sum = 0;
    for (int n = 0; n < 9; ++n)
      sum +=
          std::pow(Waves::spline(n / 3, n % 3, i, fine) + Waves::spline(n % 3, n / 3, i, fine), 2);
    return viscosity / 2 * sum;
  });
  expect_joint_pdf("/scalars/a/joint_dissipation_pdf", fine_grid.box(), [&](const Index3& i) {
    return std::array{std::log10(r.chi[i] / scales[0]), std::log10(epsilon[i] / scales[1])};
  });
  for (const auto& [name, grid] : {std::pair{"b", fine_grid}, {"coarse", flow_grid}}) {
    const Array other = centred(grid, theta_b);
    const double deviation = std::sqrt(mean(combined(other, other, std::multiplies{})));
    const Index stride = fine_grid.points[0] / grid.points[0];
    expect_joint_pdf(fmt::format("/pairs/a/{}/joint_pdf", name), grid.box(), [&](const Index3& i) {
      return std::array{
          r.departure[{stride * i[0], stride * i[1], stride * i[2]}] / std::sqrt(r.variance),
          other[i] / deviation};
    });
  }
}

TEST(Reference, ConditionalDiffusion) {
  const Reference& r = reference();
  Array diffusion(fine_grid.box());
  for (int d = 0; d < 3; ++d) {
    diffusion = combined(diffusion, differentiated(r.departure, d, 2),
                         [](double sum, double more) { return sum + kappa * more; });
  }
  const std::string group = "/scalars/a/conditional_diffusion";
  expect_pdf(group, r.departure, std::sqrt(r.variance), false);
  const auto variable = [&](const Index3& i) { return r.departure[i] / std::sqrt(r.variance); };
  expect(group + "/sums",
         inside(binned(found(group + "/edges"), diffusion.box, variable, &diffusion)));
}

// The coarse scalar is evaluated on the fine grid from its Fourier series.
TEST(Reference, PairAcrossGrids) {
  const Reference& r = reference();
  Array other = centred(flow_grid, theta_b);
  const double variance = mean(combined(other, other, std::multiplies{}));
  for (int d = 0; d < 3; ++d) {
    const Index n = flow_grid.points[d];
    other = {other.box.with(d, 0, fine * n), [&](Index3 i) {
               const double x = double(i[d]) / fine;
               double sum = 0;
               for (i[d] = 0; i[d] < n; ++i[d]) {
                 for (Index m = -n / 2; m <= n / 2; ++m) {
                   sum += (std::abs(m) == n / 2 ? 0.5 : 1) * other[i] *
                          std::cos(two_pi * double(m) * (x - double(i[d])) / double(n));
                 }
               }
               return sum / double(n);
             }};
  }
  Values cospectrum;
  add_cospectrum(cospectrum, r.departure, other, 1);
  cospectrum.resize(found("/scalars/coarse/wavenumber").size());
  expect("/pairs/a/coarse/cospectrum", cospectrum, 0.1);
  const double covariance = mean(combined(r.departure, other, std::multiplies{}));
  expect("/pairs/a/coarse/covariance", {covariance});
  expect("/pairs/a/coarse/correlation", {covariance / std::sqrt(variance * r.variance)});
}

TEST(Reference, CutsAtChosenPlanes) {
  const Results results = results_of(waves_settings(), runtime(), {"cuts", "velocity_cuts"},
                                     {.cut_planes = {{{{1.3, 5}, {}, {0.4}}}}, .cut_stride = 4});
  EXPECT_FALSE(results.contains("/velocity/cuts/u_y"));
  for (const auto& [suffix, axis, cell] : {std::tuple{"_x", 0, 2}, {"_x2", 0, 0}, {"_z", 2, 1}}) {
    const auto compare = [&, suffix = suffix, axis = axis, cell = cell](const std::string& name,
                                                                        const Array& field) {
      Values expected;
      for_points(field.box.with(axis, cell * field.box.count[0] / 8, 1), [&](const Index3& i) {
        if (i[(axis + 1) % 3] % 4 == 0 && i[(axis + 2) % 3] % 4 == 0) expected.push_back(field[i]);
      });
      expect_close(results.at(name + suffix), expected, name + suffix);
    };
    compare("/scalars/a/cuts/theta", reference().theta);
    compare("/scalars/a/cuts/dissipation", reference().chi);
    for (int c = 0; c < 3; ++c) {
      compare(std::string("/velocity/cuts/") + "uvw"[c], velocity(c));
      compare(with_axis("/velocity/cuts/vorticity_{}", c),
              combined(velocity((c + 2) % 3, (c + 1) % 3), velocity((c + 1) % 3, (c + 2) % 3),
                       std::minus{}));
    }
    expect_close(results.at(std::string("/scalars/a/cuts/position") + suffix),
                 {cell * flow_grid.spacing(axis)}, "position");
  }
}

double interpolated(const Array& field, const Grid& grid, const Real3& position) {
  double value = 0;
  Index3 cell{};
  for (int d = 0; d < 3; ++d) cell[d] = Index(position[d] / grid.spacing(d));
  for_points({{-3, -3, -3}, {8, 8, 8}}, [&](const Index3& j) {
    long double weight = 1;
    Index3 i{};
    for (int d = 0; d < 3; ++d) {
      i[d] = wrap(cell[d] + j[d], grid.points[d]);
      for (Index other = -3; other <= 4; ++other) {
        if (other != j[d])
          weight *=
              (position[d] / grid.spacing(d) - double(cell[d] + other)) / double(j[d] - other);
      }
    }
    value += double(weight) * field[i];
  });
  return value;
}

TEST(Reference, Probes) {
  Simulation simulation(runtime(), waves_settings({.flow_ranks = world().size() / 4}));
  simulation.initialise(open_arrays(waves_file()));
  const std::vector<Real3> positions{{0.1, 7.3, 3.05}, {5, 0, 1.2}};
  std::map<std::string, double> row;
  for (const Column& column : Probes(simulation, positions).measure())
    row[column.name] = column.value;
  EXPECT_EQ(row.size(), 14);
  EXPECT_NEAR(row.at("v_at_0.1_7.3_3.05"), interpolated(velocity(1), flow_grid, positions[0]),
              1e-12);
  EXPECT_NEAR(row.at("a.theta_at_0.1_7.3_3.05"),
              interpolated(reference().theta, fine_grid, positions[0]), 1e-12);
  EXPECT_NEAR(row.at("w_at_5_0_1.2"), Waves::exact(2, none, {0, 0, 2}), 1e-12);
  EXPECT_NEAR(row.at("b.theta_at_5_0_1.2"), theta_b({0, 0, 6}), 1e-12);
  EXPECT_TRUE(std::isnan(row.at("late.theta_at_5_0_1.2")));
}

}  // namespace
}  // namespace batchelor::testing
