#include "selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "batchelor/numerics/random.hpp"
#include "batchelor/scalar/scalar.hpp"

namespace batchelor::extraction {
namespace {

// People type lengths such as 2 pi to a few digits. So a length may miss a point of the grid or its
// spacing by this share of a cell, and the end of the domain by this share of the domain.
constexpr double cell_slack = 1e-2;
constexpr double domain_slack = 1e-3;

// A checkpoint also holds the scalars that have yet to start, which are no fields of that time.
bool has_started(FieldFileReader& file, const std::string& group) {
  return !file.is_checkpoint() || file.read_integer("/restart" + group, "started") != 0;
}

std::vector<StoredField> fields_in(FieldFileReader& file) {
  if (file.has_attribute("/", "extracted_from") && file.has_attribute("/", "partial")) {
    file.refuse("it holds only a part of the domain. Extract from the file that it was cut from, " +
                file.read_string("/", "extracted_from"));
  }
  std::vector<StoredField> fields;
  for (const std::string& name : file.names_in("/velocity")) {
    if (name == "u" || name == "v" || name == "w") {
      fields.push_back({name, "/velocity", name, "/velocity/" + name});
    }
  }
  for (const std::string& name : file.names_in("/scalars")) {
    if (!has_started(file, "/scalars/" + name)) continue;
    const StoredTheta theta = stored_theta(file, name);
    fields.push_back({name, "/scalars/" + name, "theta", theta.path, theta.addend});
  }
  if (fields.empty()) file.refuse("it has neither /velocity/u, v, w nor /scalars/NAME/theta");
  for (StoredField& field : fields) {
    field.points = file.shape_of(field.source);
    field.precision = file.precision_of_array(field.source, field.points);
  }
  return fields;
}

void check_names(const std::vector<StoredField>& fields, const ExtractOptions& options) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &StoredField::name);
  for (const std::string& name : options.fields) {
    if (std::ranges::count(names, name) > 0) continue;
    throw InputError(fmt::format("--fields: {} has no field '{}'. It has {}", options.file, name,
                                 fmt::join(names, ", ")));
  }
}

}  // namespace

Selection::Selection(FieldFileReader& file, const ExtractOptions& options, const Real3& length)
    : options_(options), length_(length) {
  const std::vector<StoredField> fields = fields_in(file);
  check_names(fields, options);
  for (const StoredField& field : fields) {
    if (!field.is_scalar()) velocity.push_back(field);
    if (options.fields.empty() || std::ranges::count(options.fields, field.name) > 0) {
      chosen.push_back(field);
    }
  }
  if (std::ranges::any_of(velocity, [&](auto& u) { return u.points != velocity[0].points; })) {
    file.refuse("the components of its velocity differ in shape");
  }
  if (options.subgrid && velocity.size() < 3) {
    file.refuse("--subgrid needs all three components of the velocity, which it lacks");
  }

  const std::vector<Index>& points = options.points;
  if (points.size() == 1 || points.size() == 3) {
    common_points_ = {points.front(), points[points.size() / 2], points.back()};
  } else if (!points.empty()) {
    throw InputError("--points takes one number, or three for x, y and z");
  } else if (options.cubes > 0) {
    common_points_ = finest_points();
  }
  check_box();
  check_filter();
  check_cubes();
}

Index3 Selection::finest_points() const {
  Index3 finest{};
  for (const StoredField& field : chosen) {
    for (int axis = 0; axis < 3; ++axis) finest[axis] = std::max(finest[axis], field.points[axis]);
  }
  return finest;
}

Target Selection::target_of(const StoredField& field) const {
  Target target{common_points_.value_or(field.points)};
  if (options_.box.empty()) return target;
  for (int axis = 0; axis < 3; ++axis) {
    const Index points = target.points[axis];
    const double low = options_.box[axis] / length_[axis] * double(points);
    const double high = options_.box[axis + 3] / length_[axis] * double(points);
    const auto next_point = [&](double place) {
      return std::clamp<Index>(Index(std::ceil(place - cell_slack)), 0, points);
    };
    target.region =
        low == high ? target.region.with(axis, wrap(std::llround(low), points), 1)
                    : target.region.with(axis, next_point(low), next_point(high) - next_point(low));
  }
  return target;
}

bool Selection::covers_domain() const {
  return options_.cubes == 0 && std::ranges::all_of(chosen, [&](const StoredField& field) {
           const Target target = target_of(field);
           return target.region.count == target.points;
         });
}

// A cube's place depends only on the seed and on its number, so more cubes keep the earlier ones.
std::vector<Window> Selection::windows_of(const Target& target) const {
  if (options_.cubes == 0) return {{"", target.region}};
  const Index side = options_.cube_points;
  std::vector<Window> windows;
  for (Index cube = 0; cube < options_.cubes; ++cube) {
    Box box{target.region.first, {side, side, side}};
    for (int axis = 0; axis < 3; ++axis) {
      const double draw = uniform_pair(options_.seed, RandomUse::cubes, 0, cube, axis)[0];
      box.first[axis] += Index(draw * double(target.region.count[axis] - side + 1));
    }
    windows.push_back({fmt::format("/cubes/{:06}", cube), box});
  }
  return windows;
}

void Selection::check_box() const {
  if (options_.box.empty()) return;
  if (options_.box.size() != 6) throw InputError("--box takes six numbers: X0,Y0,Z0,X1,Y1,Z1");
  for (int axis = 0; axis < 3; ++axis) {
    const double low = options_.box[axis];
    const double high = options_.box[axis + 3];
    const std::string range = fmt::format("--box: {} runs from {} to {}", "xyz"[axis], low, high);
    if (low > high) throw InputError(range + ", but the lower corner comes first");
    const bool is_inside = low >= 0 && high <= (1 + domain_slack) * length_[axis];
    if (!is_inside) {
      throw InputError(
          fmt::format("{}, which is outside the domain, from 0 to {:.7g}", range, length_[axis]));
    }
  }
  for (const StoredField& field : chosen) {
    const Target target = target_of(field);
    if (!target.region.empty()) continue;
    throw InputError(fmt::format(
        "--box holds no point of the grid of {}, which has {} points. Widen it, or give --points",
        field.name, fmt::join(target.points, " x ")));
  }
}

// The finest grid decides, because a filter between a scalar's spacing and the flow's is of use.
void Selection::check_filter() const {
  if (options_.filter.kind == FilterKind::none) return;
  const auto check = [&](const Index3& points, const char* grid, const char* advice) {
    const Grid fine{points, length_};
    const double spacing = std::max({fine.spacing(0), fine.spacing(1), fine.spacing(2)});
    if (options_.filter.width >= (1 - cell_slack) * spacing) return;
    throw InputError(
        fmt::format("--width: a filter of {} is narrower than {}, whose spacing is {:.7g}{}",
                    options_.filter.width, grid, spacing, advice));
  };
  if (!std::isfinite(options_.filter.width)) throw InputError("--width must be a finite number");
  check(finest_points(), "the stored grid", "");
  if (common_points_ && !options_.allow_aliasing) {
    check(*common_points_, "the new grid", ". Widen it, or give --allow-aliasing");
  }
}

void Selection::check_cubes() const {
  const Index3 room = target_of(chosen.front()).region.count;
  if (options_.cubes == 0 || options_.cube_points <= std::ranges::min(room)) return;
  throw InputError(
      fmt::format("--cube-points: a cube of {} points a side does not fit in {} points",
                  options_.cube_points, fmt::join(room, " x ")));
}

}  // namespace batchelor::extraction
