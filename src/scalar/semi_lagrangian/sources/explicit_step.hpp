// Solves the sources and reactions of some scalars along the path of one piece of fluid, as a
// system of ordinary differential equations. The CPU and the GPU share this arithmetic.
//
// `Rates` has `capacity`, count(), has_reactions(), has_windows(), is_single(n) and is_changed(n).
// Its member at(place, time, arguments) returns a function that gives the Slopes at any values of
// the scalars. Only the function that was made last may be called.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>

#include "path_arguments.hpp"
#endif

namespace batchelor {

template <int Capacity>
struct Slopes {
  double total[Capacity];
  double of_reactions[Capacity];
};

template <int Capacity>
struct Parcel {
  double origin[3];  // its point of the grid
  double velocity[3];
  bool may_leave_box;
  double theta[Capacity];
  double reacted[Capacity];  // the share of theta's change that the reactions have made
};

// Returns the rates at a time `s` after the start, as a function of the scalars' values.
template <class Rates>
BATCHELOR_PORTABLE auto rates_on_path(const PathArguments& a, const Rates& rates,
                                      const Parcel<Rates::capacity>& parcel, double s) {
  double place[3];
  BATCHELOR_UNROLL
  for (int d = 0; d < 3; ++d) place[d] = fma(a.lead + s, parcel.velocity[d], parcel.origin[d]);
  if (parcel.may_leave_box) {
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      place[d] += place[d] < 0 ? a.length[d] : place[d] >= a.length[d] ? -a.length[d] : 0;
    }
  }
  return rates.at(place, fmin(a.time + s, a.last_time), a);
}

// Takes one explicit step with the rates of its middle. It is Heun's, or if that is not accurate
// enough the third-order one of Shu and Osher, which has the same first two stages. It returns
// false, and changes nothing, if the rates depend too strongly on the scalars for either.
template <class Rates>
BATCHELOR_PORTABLE bool take_explicit_step(const PathArguments& a, const Rates& rates,
                                           Parcel<Rates::capacity>& parcel, double s, double h) {
  const int count = rates.count();
  const auto rates_of = rates_on_path(a, rates, parcel, s + h / 2);
  double trial[Rates::capacity]{};
  const auto first = rates_of(parcel.theta);
  BATCHELOR_UNROLL
  for (int n = 0; n < count; ++n) {
    if (rates.has_windows() && fabs(h * first.total[n]) > a.fields[n].longest_move(parcel.theta[n]))
      return false;
    trial[n] = fma(h, first.total[n], parcel.theta[n]);
  }
  auto sum = rates_of(trial);
  // If a rate changes by the share z, the two steps err by z^2 / 6 and z^3 / 24 of the change.
  const auto is_within = [&](double most_share) {
    bool within = true;
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      within &= fabs(sum.total[n] - first.total[n]) <= most_share * fabs(first.total[n]);
    }
    return within;
  };
  const bool needs_third = !is_within(a.second_order_share);
  if (needs_third && !is_within(a.third_order_share)) return false;
  const auto add = [&](double weight, const Slopes<Rates::capacity>& slopes) {
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) {
      sum.total[n] = fma(weight, slopes.total[n], sum.total[n]);
      sum.of_reactions[n] = fma(weight, slopes.of_reactions[n], sum.of_reactions[n]);
    }
  };
  add(1, first);
  double weight = h / 2;
  if (needs_third) {
    BATCHELOR_UNROLL
    for (int n = 0; n < count; ++n) trial[n] = fma(h / 4, sum.total[n], parcel.theta[n]);
    add(4, rates_of(trial));
    weight = h / 6;
  }
  BATCHELOR_UNROLL
  for (int n = 0; n < count; ++n) {
    parcel.theta[n] = fma(weight, sum.total[n], parcel.theta[n]);
    parcel.reacted[n] = fma(weight, sum.of_reactions[n], parcel.reacted[n]);
  }
  return true;
}

}  // namespace batchelor
