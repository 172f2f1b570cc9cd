// The scalars' sources that the deck gives as formulas. A source acts once all the scalars that it
// reads have started.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "batchelor/numerics/formula_field.hpp"
#include "batchelor/numerics/formula_row.hpp"
#include "batchelor/numerics/formula_step.hpp"
#include "compiled_source.hpp"
#include "partners.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

class FormulaSource final : public Source {
 public:
  FormulaSource(Scalar& scalar, std::span<Scalar> all)
      : formula_(scalar.settings().source.value()), fault_(scalar.site().runtime) {
    for (const std::string& name : formula_.scalars) {
      Scalar& read =
          *std::ranges::find(all, name, [](const Scalar& s) { return s.settings().name; });
      require_partners(formula_.key, scalar.settings(), read.settings(), "feed each other");
      scalars_.push_back(&read);
    }
    compile();
    scalar.sources().others.push_back(this);
  }

  // The kernel's code depends on the scalars' grid and precisions, which may change between steps.
  void compile() {
    std::vector<Precision> precisions(scalars_.size());
    std::ranges::transform(scalars_, precisions.begin(),
                           [](const Scalar* s) { return s->settings().precision; });
    if (scalar().settings().takes_long_steps()) return;
    const std::string rate = rate_of_formula(formula_, scalar().grid(), precisions);
    if (std::exchange(compiled_for_, rate) != rate) compiled_.emplace(scalar(), rate, false);
  }

  Scalar& scalar() const { return *scalars_.front(); }
  const Formula& formula() const { return formula_; }
  const std::vector<Scalar*>& scalars() const { return scalars_; }
  bool acts() const { return std::ranges::all_of(scalars_, &Scalar::started); }

  std::string name() const override { return "source"; }
  bool is_formula() const override { return true; }

  void add_to(SourceSum& sum, double stage_time) override {
    if (!acts()) return;
    const double time = just_after(stage_time);
    std::array<ConstRealView, Formula::most_scalars> fields{};
    std::ranges::transform(scalars_, fields.begin(), &Scalar::theta);
    if (compiled_->is_ready()) {
      compiled_->add_to(sum, {time, std::span(fields).subspan(1), fault_.record()});
    } else {
      add_on_cpu(sum, time, std::span(fields).first(scalars_.size()));
    }
  }

  std::string describe_fault() const {
    return fault_.describe(formula_, scalar().grid(), scalar().site().stream);
  }

 private:
  // Does what add_source does, a row at a time. The planes' sums are added in order, so that the
  // number of threads does not change them.
  void add_on_cpu(SourceSum& sum, double time, std::span<const ConstRealView> fields) const {
    const Box& box = sum.q.box;
    const FormulaBlock block = formula_block(scalar().grid(), box, time, fault_.record());
    const Noise noise = scalar().sources().noise;
    const double keep = std::exchange(sum.keep, 1);
    std::vector<Sums<2>> planes(box.count[2]);
    for_each_row(
        formula_, scalar().grid(), box, time, [&](FormulaRow& row, const Index3& first, int count) {
          std::array<std::array<double, FormulaRow::longest>, Formula::most_scalars>
              values;  // NOLINT(*-member-init)
          for (std::size_t n = 0; n < fields.size(); ++n) {
            const ConstRealView field = fields[n];
            const Index place = field.place(first);
            for (int i = 0; i < count; ++i) values[n][i] = field.at(place + i);
          }
          row.evaluate([&](int n, int i) {
            return n == 0 ? noise.hidden_from(values[0][i]) : values[n][i];
          });
          const double* const rates = row[0];
          const RealView q = sum.q;
          const Index place = q.place(first);
          const double dt = sum.dt;
          for (int i = 0; i < count; ++i)
            q.at(place + i) = keep == 0 ? dt * rates[i] : keep * q.at(place + i) + dt * rates[i];

          Sums<2> of_row;
          for (int i = 0; i < count; ++i)
            of_row.merge({{dt * rates[i], (values[0][i] - sum.offset) * (dt * rates[i])}});
          planes[first[2] - box.first[2]].merge(of_row);
          // A formula is not to blame if a scalar that it read was not finite already.
          for (int i = 0; i < count && !std::isfinite(of_row.value[0]); ++i) {
            double inputs = 0;
            for (std::size_t n = 0; n < fields.size(); ++n) inputs += values[n][i];
            if (std::isfinite(inputs)) block.check(rates[i], first[0] + i, first[1], first[2]);
          }
        });
    if (sum.budget == nullptr) return;
    *sum.budget = {};
    for (const Sums<2>& plane : planes) sum.budget->merge(plane);
  }

  Formula formula_;
  FormulaFault fault_;
  std::vector<Scalar*> scalars_;            // those that it reads, with its own first
  std::optional<CompiledSource> compiled_;  // unless it takes long steps
  std::string compiled_for_;
};

class FormulaSources final : public Coupling {
 public:
  explicit FormulaSources(const CouplingContext& context) {
    for (Scalar& scalar : context.scalars) {
      if (scalar.settings().source) sources_.emplace_back(scalar, context.scalars);
    }
  }

  std::string name() const override { return "sources"; }

  void allocate_arrays() override { std::ranges::for_each(sources_, &FormulaSource::compile); }

  std::vector<std::vector<std::size_t>> scalars_sharing_a_grid() const override {
    std::vector<std::vector<std::size_t>> sets;
    for (const FormulaSource& source : sources_) {
      std::ranges::transform(source.scalars(), std::back_inserter(sets.emplace_back()),
                             &Scalar::number);
    }
    return sets;
  }

  std::string explain_failure() override {
    for (const FormulaSource& source : sources_) {
      const std::string fault = source.describe_fault();
      if (!fault.empty()) return source.formula().key + ": " + fault;
    }
    return "";
  }

  // A stage reads the scalars, and reads and writes q. A long step moves theta twice.
  Cost cost() const override {
    Cost cost;
    for (const FormulaSource& source : sources_) {
      const ScalarSettings& settings = source.scalar().settings();
      const auto bytes = double(source.scalar().theta().bytes());
      const double read = 0.5 * double(source.scalars().size());
      if (settings.takes_long_steps()) {
        cost.long_step.copied_bytes += 2 * (0.7 + read) * bytes;
      } else {
        cost.copied_bytes += (1.1 + read) * bytes;
      }
    }
    return cost;
  }

  std::string description() const override {
    std::string text;
    for (const FormulaSource& source : sources_) {
      text += fmt::format("source     {}: {:?}\n", source.scalar().settings().name,
                          source.formula().text);
    }
    return text;
  }

 private:
  std::deque<FormulaSource> sources_;  // the scalars hold their addresses
};

}  // namespace

std::unique_ptr<Coupling> make_sources(const CouplingContext& context) {
  const auto is_fed = [](const Scalar& scalar) { return scalar.settings().source.has_value(); };
  if (std::ranges::none_of(context.scalars, is_fed)) return nullptr;
  return std::make_unique<FormulaSources>(context);
}

}  // namespace batchelor
