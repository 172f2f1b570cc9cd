#include "compiled_source.hpp"

#include <fmt/format.h>

#include <utility>

#include "batchelor/device/reduce.hpp"
#include "batchelor/numerics/formula_code.hpp"

namespace batchelor {
namespace {

constexpr Index most_source_blocks = 16384;

constexpr const char* noise_code =
#include "noise_code.inc"
    ;

// The kernel's view of CompiledSource::Arguments.
constexpr const char* declarations = R"cuda(
struct Fault { long long point; double time; };
struct Arguments {
  void* q; double offset, keep, dt, time; batchelor::Noise noise;
  void* fields[8]; double bases[8];
  long long first[3], points[3]; double spacing[3];
  double* parts; Fault* fault; const double2* rows; int count[3];
};
template <class Stored>
__device__ double field(const Arguments& a, int n, long long place) {
  const Stored value = static_cast<const Stored*>(a.fields[n])[place];
  return sizeof(Stored) == 4 ? a.bases[n] + value : value;
}
)cuda";

const char* type_of(Precision precision) {
  return precision == Precision::fp32 ? "float" : "double";
}

template <int Count>
struct BlockSums {
  const Sums<3>* parts;

  BATCHELOR_PORTABLE Sums<Count> operator()(const Index3& i) const {
    Sums<Count> sums;
    for (int n = 0; n < Count; ++n) sums.value[n] = parts[i[0]].value[n];
    return sums;
  }
};

}  // namespace

std::string rate_of_formula(const Formula& formula, std::span<const Precision> precisions) {
  const auto is_theta = [](const Formula::Node& leaf) {
    return leaf.operation == Operation::scalar && leaf.a == 0;
  };
  const auto variable = [&](const Formula::Node& leaf) -> std::string {
    if (leaf.operation == Operation::coordinate) {
      return fmt::format("a.spacing[{0}] * (int(a.first[{0}]) + {1})", leaf.a, "xyz"[leaf.a]);
    }
    if (leaf.operation == Operation::time) return "a.time";
    if (is_theta(leaf)) return "theta";
    return fmt::format("field<{}>(a, {}, place)", type_of(precisions[leaf.a]), leaf.a);
  };
  const FormulaCode code(formula.nodes, variable, is_theta);
  std::string others = "0";
  for (std::size_t n = 1; n < precisions.size(); ++n) {
    others += fmt::format(" + field<{}>(a, {}, place)", type_of(precisions[n]), n);
  }
  return fmt::format(R"cuda(
struct Rate {{
  int x;
  __device__ Rate(const Arguments&, int own_x) : x(own_x) {{}}
  __device__ static double others(const Arguments& a, long long place) {{ return {}; }}
  __device__ auto at(const Arguments& a, int y, int z, long long place) const {{
    {}
    return [=](double theta) {{ {} return v{}; }};
  }}
}};)cuda",
                     others, code.fixed, code.varying, formula.nodes.size() - 1);
}

std::string rate_of_waves(Index modes) {
  return fmt::format("constexpr int modes = {};", modes) + R"cuda(
struct Rate {
  double cosine[modes], sine[modes];
  __device__ Rate(const Arguments& a, int x) {
#pragma unroll
    for (int m = 1; m < modes; ++m) sincospi(2.0 * m * (a.first[0] + x) / a.points[0], sine + m, cosine + m);
  }
  __device__ static double others(const Arguments&, long long) { return 0; }
  __device__ auto at(const Arguments& a, int y, int z, long long) const {
    const double2* row = a.rows + static_cast<long long>(z) * a.count[1] + y;
    double sum = __ldg(&row->x);
#pragma unroll
    for (int m = 1; m < modes; ++m) {
      const double2 amplitude = __ldg(row + static_cast<long long>(m) * a.count[1] * a.count[2]);
      sum = fma(amplitude.x, cosine[m], fma(-amplitude.y, sine[m], sum));
    }
    return [=](double) { return sum; };
  }
};)cuda";
}

struct CompiledSource::Arguments {
  void* q = nullptr;
  double offset = 0;
  double keep = 0;
  double dt = 0;
  double time = 0;
  Noise noise;
  std::array<const void*, 8> fields{};
  std::array<double, 8> bases{};
  Index3 first{};
  Index3 points{};
  Real3 spacing{};
  Sums<3>* parts = nullptr;
  FormulaFault::Record* fault = nullptr;
  const Complex* rows = nullptr;
  std::array<int, 3> count{};
  static_assert(Formula::most_scalars == 8);
};

CompiledSource::CompiledSource(const Scalar& scalar, const std::string& rate, bool is_impulse)
    : scalar_(scalar),
      kernel_(scalar.site().runtime.device().compile(
          fmt::format("{}\nusing T = {};\nconstexpr bool is_impulse = {};\n{}{}{}", noise_code,
                      type_of(scalar.settings().precision), is_impulse, declarations, rate,
#include "source_kernel.inc"
                      ),
          0)),
      parts_(scalar.site().runtime.device(), most_source_blocks) {
}

Index CompiledSource::launch(Stream& stream, Arguments arguments, const Inputs& inputs) const {
  const RealView theta = scalar_.theta();
  if (theta.box.empty()) return 0;
  arguments.time = inputs.time;
  arguments.noise = scalar_.sources().noise;
  arguments.fields[0] = theta.data;
  arguments.bases[0] = theta.base;
  for (std::size_t n = 0; n < inputs.others.size(); ++n) {
    arguments.fields.at(n + 1) = inputs.others[n].data;
    arguments.bases.at(n + 1) = inputs.others[n].base;
  }
  arguments.first = theta.box.first;
  arguments.points = scalar_.grid().points;
  arguments.parts = parts_.data();
  arguments.fault = inputs.fault;
  arguments.rows = inputs.rows;
  const Index3& count = theta.box.count;
  for (int d = 0; d < 3; ++d) {
    arguments.spacing.at(d) = scalar_.grid().spacing(d);
    arguments.count.at(d) = int(count.at(d));
  }
  // A block of 128 by 2 threads takes 8 rows at once.
  const Index along_x = ceil_div(count[0], 128);
  const Index along_y = std::min(ceil_div(count[1], 8), most_source_blocks / along_x);
  const Index along_z = std::min(count[2], most_source_blocks / (along_x * along_y));
  kernel_->launch(stream, {unsigned(along_x), unsigned(along_y), unsigned(along_z)}, {128, 2, 1},
                  &arguments);
  return along_x * along_y * along_z;
}

void CompiledSource::add_to(SourceSum& sum, const Inputs& inputs) const {
  const Index blocks =
      launch(sum.stream, {sum.q.data, sum.offset, std::exchange(sum.keep, 1), sum.dt}, inputs);
  if (sum.budget == nullptr) return;
  reduce_into(sum.stream, {{}, {blocks, 1, 1}}, BlockSums<2>{parts_.data()}, sum.budget);
}

void CompiledSource::give_impulse(const Impulse& step, const Inputs& inputs) const {
  const Index blocks = launch(step.stream, {.offset = step.offset, .dt = step.dt}, inputs);
  reduce_into(step.stream, {{}, {blocks, 1, 1}}, BlockSums<3>{parts_.data()}, step.sums);
}

}  // namespace batchelor
