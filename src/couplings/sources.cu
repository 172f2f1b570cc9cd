// The scalars' sources that the deck gives as formulas. A source acts once all the scalars that it
// reads have started.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "batchelor/scalar/formula_source.hpp"
#include "partners.hpp"
#include "registry.hpp"

namespace batchelor {
namespace {

class FormulaSources final : public Coupling {
 public:
  explicit FormulaSources(const CouplingContext& context) {
    for (Scalar& scalar : context.scalars) {
      const std::optional<Formula>& source = scalar.settings().source;
      if (!source) continue;
      std::vector<Scalar*> reads;
      for (const std::string& name : source->scalars) {
        reads.push_back(&context.scalars[number_of(context.scalars, name)]);
        require_partners(source->key, scalar.settings(), reads.back()->settings(),
                         "feed each other");
      }
      sources_.emplace_back(std::move(reads));
    }
  }

  void allocate_arrays() override { std::ranges::for_each(sources_, &FormulaSource::compile); }

  std::string explain_failure() override {
    for (const FormulaSource& source : sources_) {
      const std::string fault = source.describe_fault();
      if (!fault.empty()) return source.formula().key + ": " + fault;
    }
    return "";
  }

  // A stage reads the scalars, and reads and writes q. A long step reads them and writes theta
  // twice.
  Cost cost() const override {
    Cost cost;
    for (const FormulaSource& source : sources_) {
      const auto bytes = double(source.scalar().bytes());
      const auto read = double(source.formula().scalars.size());
      if (source.scalar().settings().takes_long_steps()) {
        cost.long_step.formula_bytes += (read + 1) * bytes;
      } else {
        cost.formula_bytes += (read / 2 + 1) * bytes;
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
