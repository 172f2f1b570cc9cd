// `batchelor new` prints a deck for one of a few standard problems.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "batchelor/app/commands.hpp"
#include "batchelor/comm/log.hpp"

namespace batchelor {
namespace {

using Numbers = std::vector<double>;

void require_positive(const std::string& flag, double value) {
  if (std::isfinite(value) && value > 0) return;
  throw InputError(fmt::format("{} must be a positive number, not {}", flag, value));
}

// The numbers on the command line, which must be among the flags of the case.
class Given {
 public:
  Given(const NewOptions& options, const std::vector<std::string>& flags) : options_(options) {
    for (const auto& [flag, numbers] : options.numbers) {
      if (std::ranges::count(flags, flag) == 0) {
        throw InputError(fmt::format("{} does not belong to --case {}, which takes {}", flag,
                                     options.problem, fmt::join(flags, ", ")));
      }
      for (const double number : numbers) require_positive(flag, number);
    }
  }

  bool has(const std::string& flag) const { return options_.numbers.contains(flag); }

  // With no default, the flag is required.
  Numbers list(const std::string& flag, std::optional<double> usual = {}) const {
    if (has(flag)) return options_.numbers.at(flag);
    if (usual) return {*usual};
    throw InputError(
        fmt::format("{} is required for --case {} (see --help)", flag, options_.problem));
  }

  double one(const std::string& flag, std::optional<double> usual = {}) const {
    const Numbers numbers = list(flag, usual);
    if (numbers.size() == 1) return numbers[0];
    throw InputError(fmt::format("{} takes one number for --case {}", flag, options_.problem));
  }

  void refuse_both(const std::string& first, const std::string& second) const {
    if (has(first) && has(second))
      throw InputError(fmt::format("give either {} or {}, not both", first, second));
  }

 private:
  const NewOptions& options_;
};

MixingRequest mixing_request(const NewOptions& options) {
  const Given given(options, {"--reynolds", "--schmidt"});
  return {given.one("--reynolds"), given.list("--schmidt")};
}

StratifiedRequest stratified_request(const NewOptions& options) {
  const Given given(options,
                    {"--buoyancy-reynolds", "--prandtl", "--schmidt", "--froude", "--reynolds"});
  given.refuse_both("--prandtl", "--schmidt");
  given.refuse_both("--froude", "--reynolds");
  const double buoyancy_reynolds = given.one("--buoyancy-reynolds", 10);
  const double of_froude =
      froude_times_taylor_reynolds(buoyancy_reynolds) / given.one("--froude", 0.25);
  return {buoyancy_reynolds, given.one("--reynolds", of_froude),
          given.list(given.has("--schmidt") ? "--schmidt" : "--prandtl", 7)};
}

FingersRequest fingers_request(const NewOptions& options) {
  const Given given(options, {"--prandtl", "--tau", "--density-ratio"});
  return {given.one("--prandtl", 7), given.one("--tau", 0.01), given.one("--density-ratio", 2)};
}

std::string deck_for(const NewOptions& options) {
  const std::string& problem = options.problem;
  if (problem == "mixing") return write_deck(mixing_request(options), options.common);
  if (problem == "stratified") return write_deck(stratified_request(options), options.common);
  if (problem == "fingers") return write_deck(fingers_request(options), options.common);
  if (problem == "blob" || problem == "plume")
    return write_deck(DyeRequest{mixing_request(options), problem == "plume"}, options.common);
  throw InputError(fmt::format(
      "--case {} is unknown; the cases are mixing, blob, plume, stratified and fingers", problem));
}

}  // namespace

void new_command(const World& world, const NewOptions& options) {
  require_positive("--kmax-eta-b", options.common.kmax_eta_b);
  say(world, deck_for(options));
}

}  // namespace batchelor
