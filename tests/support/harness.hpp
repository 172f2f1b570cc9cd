// What tests of the solver's layers share: a runtime, and fields on the host.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "batchelor/comm/runtime.hpp"
#include "batchelor/core/archive.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/core/precision.hpp"
#include "support/environment.hpp"

namespace batchelor::testing {

// One for the whole program, since NCCL is slow to start.
Runtime& runtime();

template <class Visit>
void for_points(const Box& box, const Visit& visit) {
  for (Index z = box.first[2]; z < box.end(2); ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = box.first[0]; x < box.end(0); ++x) visit(Index3{x, y, z});
    }
  }
}

template <class T>
struct HostField {
  Box box;
  std::vector<T> values;

  explicit HostField(const Box& extent = {}) : box(extent), values(extent.volume()) {}
  template <class Function>
  HostField(const Box& extent, const Function& function) : HostField(extent) {
    for_points(box, [&](const Index3& i) { (*this)[i] = function(i); });
  }

  T& operator[](const Index3& i) { return View<T>(values.data(), box)[i]; }
  const T& operator[](const Index3& i) const { return View<const T>(values.data(), box)[i]; }
};

// Room for a view's values, whose planes may be padded.
template <class T>
std::vector<std::remove_const_t<T>> room_for(const View<T>& field) {
  return std::vector<std::remove_const_t<T>>(
      field.box.empty() ? 0 : field.stride[2] * field.box.count[2]);
}

template <class T>
HostField<std::remove_const_t<T>> download(const View<T>& field, Stream& stream) {
  auto raw = room_for(field);
  stream.copy(raw.data(), field.data, std::ssize(raw) * Index{sizeof(T)});
  stream.synchronise();
  const View<T> view(raw.data(), field.box, field.stride);
  return {field.box, [&](const Index3& i) { return view[i]; }};
}

template <class T, class Function>
void upload(const View<T>& field, Stream& stream, const Function& function) {
  auto raw = room_for(field);
  const View<T> view(raw.data(), field.box, field.stride);
  for_points(field.box, [&](const Index3& i) { view[i] = function(i); });
  stream.copy(field.data, raw.data(), std::ssize(raw) * Index{sizeof(T)});
  stream.synchronise();
}

inline HostField<double> download(const ConstRealView& field, Stream& stream) {
  return with_precision(field.precision, [&]<class T>(T) {
    const auto host = download(View(static_cast<const T*>(field.data), field.box), stream);
    return HostField<double>(field.box, [&](const Index3& i) { return host[i] + field.base; });
  });
}

template <class Function>
void upload(const RealView& field, Stream& stream, const Function& function) {
  with_precision(field.precision, [&]<class T>(T) {
    upload(View(static_cast<T*>(field.data), field.box), stream, function);
  });
}

// A number in (-1, 1) with no pattern, the same on every rank.
inline double scramble(const Index3& i, Index salt = 0) {
  auto x = std::uint64_t(i[0] + 1009 * i[1] + 1000003 * i[2] + 1000000007 * salt + 1);
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 31) * 0x9E3779B97F4A7C15;
  return double(x >> 11) * 0x1p-52 - 1;
}

inline Real3 position(const Grid& grid, const Index3& i) {
  return {double(i[0]) * grid.spacing(0), double(i[1]) * grid.spacing(1),
          double(i[2]) * grid.spacing(2)};
}

// The largest |error(i)| over this rank's box and the other ranks'. NaN counts as infinite.
template <class ErrorAt>
double worst(const Box& box, const ErrorAt& error) {
  std::array largest{0.0};
  for_points(box, [&](const Index3& i) {
    const double size = std::abs(error(i));
    largest[0] =
        std::isnan(size) ? std::numeric_limits<double>::infinity() : std::max(largest[0], size);
  });
  world().all_reduce(largest, Combine::maximum);
  return largest[0];
}

// A file of initial conditions whose arrays are functions of the grid index.
using Arrays = std::map<std::string, std::function<double(const Index3&)>>;
ArchiveOpener open_arrays(const Arrays& arrays);

// The key of the InputError that `action` raises, then its cause.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.key() + ": " + error.what();
  }
  return "accepted";
}

}  // namespace batchelor::testing
