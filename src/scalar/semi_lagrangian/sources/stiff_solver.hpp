// The solver for the points at which one explicit step for each node of a path is not enough.
#pragma once

#ifndef __CUDACC_RTC__
#include "explicit_step.hpp"
#endif

namespace batchelor {

// Takes a parcel over the rest of its path in as many steps as it needs, by the Rosenbrock method
// RODAS3 of Sandu et al. (1997). That is of third order, estimates its own error, and is stable
// however stiff the rates are. The Jacobian comes from differences.
template <class Rates>
class StiffSolver {
 public:
  static constexpr int capacity = Rates::capacity;

  BATCHELOR_PORTABLE StiffSolver(const PathArguments& a, const Rates& rates,
                                 Parcel<capacity>& parcel)
      : a_(a), rates_(rates), parcel_(parcel) {}

  // No step is longer than `longest`. Returns the time at which a rate was not finite, or -1.
  BATCHELOR_PORTABLE double run(double s, double longest) {
    knot_spacing_ = longest / 2;
    slopes_ = slopes_at(s, parcel_.theta);
    for (int n = 0; n < rates_.count(); ++n) {
      start_[n] = parcel_.theta[n];
      reach_[n] = a_.duration * fabs(slopes_.total[n]);
    }
    double h = 0;
    while (s < a_.duration) {
      linearise(s, longest);
      // A step far longer than the fastest process would damp it unnoticed, even if it grows.
      if (h == 0) h = 0.2 / fastest_;
      h = fmin(fmin(h, longest), fmin(0.5 / growth_, a_.duration - s));
      const double least = 1e-12 * a_.duration;
      double error = attempt(s, h = fmax(h, least));
      for (; !(error <= 1) && h > least; error = attempt(s, h)) {
        slack_ = fmin(most_slack, 1.3 * slack_);
        h = fmax(least, h * (error < 100 ? 0.8 / cbrt(error) : 0.15));
      }
      if (!(error < 1e300)) return a_.time + s;
      s += h;
      accept(s, h);
      slack_ = fmax(1.0, 0.95 * slack_);
      h *= fmin(5.0, 0.9 / cbrt(error));
    }
    return -1;
  }

 private:
  // Where a rate jumps, as a thermostat's does, no step is short enough for the full tolerance. So
  // each step that fails loosens it, and each that passes tightens it again. These are the largest
  // factors for the share of the scalar's move, and for that of its size.
  static constexpr double most_slack = 1000;
  static constexpr double most_slack_of_size = 120;

  BATCHELOR_PORTABLE Slopes<capacity> slopes_at(double s, const double* theta) const {
    if (!rates_.has_edges()) return rates_on_path(a_, rates_, parcel_, s)(theta);
    // The mean over a cell jumps each time that an edge passes one of its samples, and each jump
    // would take many steps. So the rates are interpolated between knots on the path.
    const double knot = floor(s / knot_spacing_);
    const double share = s / knot_spacing_ - knot;
    Slopes<capacity> sum{};
    for (int side = 0; side < 2; ++side) {
      const auto slopes = rates_on_path(a_, rates_, parcel_,
                                        fmin((knot + side) * knot_spacing_, a_.duration))(theta);
      const double weight = side == 0 ? 1 - share : share;
      for (int n = 0; n < rates_.count(); ++n) {
        sum.total[n] += weight * slopes.total[n];
        sum.of_reactions[n] += weight * slopes.of_reactions[n];
      }
    }
    return sum;
  }

  // The same as a function of the scalars, which works out what it can only once.
  BATCHELOR_PORTABLE auto rates_at(double s) const {
    return [this, s, at_place = rates_on_path(a_, rates_, parcel_, s)](const double* theta) {
      return rates_.has_edges() ? slopes_at(s, theta) : at_place(theta);
    };
  }

  // The error that a step may make, which is a share of the scalar's size, or of how far it moves
  // if that is less. The share is a thirtieth of the tolerance, since the errors of many steps add
  // up.
  BATCHELOR_PORTABLE double allowed_error(int n, double other_value) const {
    const double theta = parcel_.theta[n];
    const double size = fmax(fabs(theta), fabs(other_value));
    const double moved = fmax(fabs(theta - start_[n]), fabs(other_value - start_[n])) + reach_[n];
    const double least_size = 1e-6 * fabs(start_[n]) + (slack_ > 10 ? 0.01 * reach_[n] : 0);
    const double scale =
        fmin(fmin(slack_, most_slack_of_size) * (size + least_size), slack_ * moved);
    return a_.tolerance / 30 * scale + 1e-14 * size + 1e-290;
  }

  // Each scalar is nudged the way that it moves, so that a jump just ahead is seen as a steep
  // slope.
  BATCHELOR_PORTABLE void linearise(double s, double longest) {
    const double delay = 1e-5 * longest;
    const Slopes<capacity> later = slopes_at(s + delay, parcel_.theta);
    const auto rates_of = rates_at(s);
    double largest = 0;
    for (int n = 0; n < rates_.count(); ++n)
      largest = fmax(largest, fabs(parcel_.theta[n]) + 1e-6 * reach_[n]);
    fastest_ = growth_ = 0;
    for (int m = 0; m < rates_.count(); ++m) {
      drift_[m] = (later.total[m] - slopes_.total[m]) / delay;
      const double theta = parcel_.theta[m];
      const double size =
          allowed_error(m, theta) / 4 + 1e-10 * (theta != 0 ? fabs(theta) : largest);
      parcel_.theta[m] += slopes_.total[m] < 0 ? -size : size;
      const Slopes<capacity> nudged = rates_of(parcel_.theta);
      const double per_nudge = 1 / (parcel_.theta[m] - theta);
      parcel_.theta[m] = theta;
      for (int n = 0; n < rates_.count(); ++n) {
        const double slope = (nudged.total[n] - slopes_.total[n]) * per_nudge;
        jacobian_[n][m] =
            fabs(slope) < 1e300 ? slope : 0;  // the nudge may leave a formula's domain
        fastest_ = fmax(fastest_, fabs(jacobian_[n][m]));
      }
      growth_ = fmax(growth_, jacobian_[m][m]);
    }
  }

  // Leaves the values after a step of h in `next_`, and returns its error over what is allowed.
  BATCHELOR_PORTABLE double attempt(double s, double h) {
    factor(2 / h);
    const double per_h = 1 / h;
    double k[4][capacity]{};
    for (int n = 0; n < rates_.count(); ++n) k[0][n] = slopes_.total[n] + 0.5 * h * drift_[n];
    solve(k[0]);
    for (int n = 0; n < rates_.count(); ++n)
      k[1][n] = slopes_.total[n] + 4 * per_h * k[0][n] + 1.5 * h * drift_[n];
    solve(k[1]);
    const auto rates_of = rates_at(s + h);
    for (int n = 0; n < rates_.count(); ++n) next_[n] = parcel_.theta[n] + 2 * k[0][n];
    for (int stage = 2; stage < 4; ++stage) {
      const Slopes<capacity> slopes = rates_of(next_);
      for (int n = 0; n < rates_.count(); ++n) {
        k[stage][n] =
            slopes.total[n] + per_h * (k[0][n] - k[1][n] - (stage == 3 ? 8.0 / 3 * k[2][n] : 0));
      }
      solve(k[stage]);
      for (int n = 0; n < rates_.count(); ++n) next_[n] += k[stage][n];
    }
    // A scalar that is only just leaving zero has no size of its own, and borrows from the others.
    double least = 0;
    for (int n = 0; n < rates_.count(); ++n) least = fmax(least, 1e-9 * allowed_error(n, next_[n]));
    double error = 0;
    for (int n = 0; n < rates_.count(); ++n) {
      const double own = fabs(k[3][n]) / fmax(least, allowed_error(n, next_[n]));
      const double move =
          fabs(next_[n] - parcel_.theta[n]) / a_.fields[n].longest_move(parcel_.theta[n]);
      error = own > error || own != own ? own : error;
      if (move * move * move > error) error = move * move * move;
    }
    return error;
  }

  // Of the reactions and the source, the one whose rate changed less is integrated by the
  // trapezoidal rule, and the other is given the rest of the change.
  BATCHELOR_PORTABLE void accept(double s, double h) {
    const Slopes<capacity> before = slopes_;
    slopes_ = slopes_at(s, next_);
    for (int n = 0; n < rates_.count(); ++n) {
      const double reactions[] = {before.of_reactions[n], slopes_.of_reactions[n]};
      const double source[] = {before.total[n] - reactions[0], slopes_.total[n] - reactions[1]};
      parcel_.reacted[n] += fabs(reactions[1] - reactions[0]) < fabs(source[1] - source[0])
                                ? h / 2 * (reactions[0] + reactions[1])
                                : next_[n] - parcel_.theta[n] - h / 2 * (source[0] + source[1]);
      parcel_.theta[n] = next_[n];
    }
  }

  // Gaussian elimination of `shift` times the identity less the Jacobian, with partial pivoting.
  BATCHELOR_PORTABLE void factor(double shift) {
    for (int n = 0; n < rates_.count(); ++n) {
      for (int m = 0; m < rates_.count(); ++m)
        factors_[n][m] = (n == m ? shift : 0) - jacobian_[n][m];
    }
    for (int m = 0; m < rates_.count(); ++m) {
      int& pivot = pivots_[m] = m;
      for (int n = m + 1; n < rates_.count(); ++n) {
        if (fabs(factors_[n][m]) > fabs(factors_[pivot][m])) pivot = n;
      }
      for (int j = m; j < rates_.count(); ++j) exchange(factors_[m][j], factors_[pivot][j]);
      factors_[m][m] = 1 / factors_[m][m];
      for (int n = m + 1; n < rates_.count(); ++n) {
        factors_[n][m] *= factors_[m][m];
        for (int j = m + 1; j < rates_.count(); ++j)
          factors_[n][j] -= factors_[n][m] * factors_[m][j];
      }
    }
  }

  BATCHELOR_PORTABLE void solve(double* values) const {
    for (int m = 0; m < rates_.count(); ++m) {
      exchange(values[m], values[pivots_[m]]);
      for (int n = m + 1; n < rates_.count(); ++n) values[n] -= factors_[n][m] * values[m];
    }
    for (int m = rates_.count() - 1; m >= 0; --m) {
      for (int j = m + 1; j < rates_.count(); ++j) values[m] -= factors_[m][j] * values[j];
      values[m] *= factors_[m][m];
    }
  }

  BATCHELOR_PORTABLE static void exchange(double& a, double& b) {
    const double kept = a;
    a = b;
    b = kept;
  }

  const PathArguments& a_;
  const Rates& rates_;
  Parcel<capacity>& parcel_;
  double knot_spacing_ = 0;
  double slack_ = 1;
  double fastest_ = 0;  // the largest entry of the Jacobian, and the largest on its diagonal
  double growth_ = 0;
  Slopes<capacity> slopes_{};
  double start_[capacity]{};
  double reach_[capacity]{};  // how far the first rate would take each scalar along the whole path
  double drift_[capacity]{};  // the rates' derivative along the path
  double next_[capacity]{};
  double jacobian_[capacity][capacity]{};
  double factors_[capacity][capacity]{};
  int pivots_[capacity]{};
};

}  // namespace batchelor
