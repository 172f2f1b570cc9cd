#include "batchelor/simulation/stability.hpp"

#include <algorithm>

namespace batchelor {
namespace {

// A field is unstable when this share of its content has come from no source.
constexpr double most_unexplained = 0.008;
// Without diffusion, long steps can slowly give back what they have damped. So while the content is
// below its first value, the share must be nearly all of it.
constexpr double most_given_back = 0.99;
// The sources are integrated over a step that may be long, so they are given some room for error.
constexpr double room_for_sources = 1.05;

}  // namespace

void StabilityWatch::reset(const Reading& reading) {
  accounts_[reading.quantity] = {reading.content.value, reading.content.value, reading.terms};
}

std::string StabilityWatch::fault(const Reading& reading) {
  const auto [content, round_off] = reading.content;
  Account& account = accounts_.at(reading.quantity);
  double gain = content - account.content;
  for (std::size_t t = 0; t < reading.terms.size(); ++t) {
    gain -= room_for_sources * std::max(0.0, reading.terms[t] - account.terms[t]);
  }
  account.content = content;
  account.terms = reading.terms;
  account.unexplained =
      content <= round_off ? 0 : std::max(0.0, account.unexplained + gain - reading.noise);
  const bool may_give_back = reading.is_damped_by_scheme && content <= account.first_content;
  if (account.unexplained >
      (may_give_back ? most_given_back : most_unexplained) * std::abs(content)) {
    return reading.quantity + " grew by more than its sources supplied";
  }
  if (reading.is_constant && content + round_off < (1 - most_unexplained) * account.first_content) {
    return reading.quantity + " fell although nothing diffuses it";
  }
  return "";
}

}  // namespace batchelor
