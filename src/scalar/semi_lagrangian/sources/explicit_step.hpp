// Solves the sources and reactions of some scalars along the path of one piece of fluid, as a
// system of ordinary differential equations. The CPU and the GPU share this arithmetic.
//
// `Rates` has `capacity`, count(), has_reactions(), has_windows(), has_edges(), is_single(n) and
// is_changed(n). Its member at(place, time, arguments) returns a function that gives the Slopes at
// any values of the scalars. Only the function that was made last may be called.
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
  // Its point of the grid. If it may leave the box, this is the image of the point that is nearest
  // to zero, so that a place is outside the box only if it is negative.
  double origin[3];
  float velocity[3];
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
  for (int d = 0; d < 3; ++d)
    place[d] = fma(a.lead + s, double(parcel.velocity[d]), parcel.origin[d]);
  if (parcel.may_leave_box) {
    BATCHELOR_UNROLL
    for (int d = 0; d < 3; ++d) {
      if (place[d] < 0) place[d] += a.length[d];
    }
  }
  return rates.at(place, fmin(a.time + s, a.last_time), a);
}

// Takes one step of the third-order method of Shu and Osher, with the rates of its middle. It
// returns false if they depend too strongly on the scalars, and the parcel's values are then of no
// use. It has no branches, so a GPU can interleave the steps of several parcels.
template <class Rates>
BATCHELOR_PORTABLE bool take_explicit_step(const PathArguments& a, const Rates& rates,
                                           Parcel<Rates::capacity>& parcel, double s, double h) {
  const int count = rates.count();
  const auto rates_of = rates_on_path(a, rates, parcel, s + h / 2);
  bool is_mild = true;
  double trial[Rates::capacity]{};
  const auto first = rates_of(parcel.theta);
  BATCHELOR_UNROLL
  for (int n = 0; n < count; ++n) {
    trial[n] = fma(h, first.total[n], parcel.theta[n]);
    if (rates.has_windows())
      is_mild &= fabs(h * first.total[n]) <= a.fields[n].longest_move(parcel.theta[n]);
  }
  const auto second = rates_of(trial);
  BATCHELOR_UNROLL
  for (int n = 0; n < count; ++n) {
    is_mild &= fabs(second.total[n] - first.total[n]) <= a.most_share * fabs(first.total[n]);
    trial[n] = fma(h / 4, first.total[n] + second.total[n], parcel.theta[n]);
  }
  const auto third = rates_of(trial);
  BATCHELOR_UNROLL
  for (int n = 0; n < count; ++n) {
    const double total = fma(4.0, third.total[n], first.total[n] + second.total[n]);
    const double reacted =
        fma(4.0, third.of_reactions[n], first.of_reactions[n] + second.of_reactions[n]);
    parcel.theta[n] = fma(h * (1.0 / 6), total, parcel.theta[n]);
    parcel.reacted[n] = fma(h * (1.0 / 6), reacted, parcel.reacted[n]);
  }
  return is_mild;
}

}  // namespace batchelor
