#include "array_layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "array_dimensions.hpp"
#include "array_storage.hpp"
#include "hdf5/attribute.hpp"

namespace batchelor::hdf5 {
namespace {

// Positions and lengths agree if they differ by less than this fraction of the box. It admits
// single precision, and numbers that were printed with four digits.
constexpr double box_tolerance = 2e-4;
constexpr const char* converter_name = "Python's batchelor.convert_initial_condition";

ArrayLayout plain_layout(int rank) {
  ArrayLayout layout{rank};
  for (int axis = 0; axis < std::min(rank, 3); ++axis)
    layout.axes[axis].dimension = rank - 1 - axis;
  return layout;
}

// `found` is the array's shape in words.
std::string wrong_shape(const std::string& path, const std::string& found, const Index3& shape) {
  if (shape[2] == 1) {
    return fmt::format("{} has shape {}, but the deck needs ({}, {})", path, found, shape[1],
                       shape[0]);
  }
  return fmt::format("{} has shape {}, but the grid needs ({}, {}, {})", path, found, shape[2],
                     shape[1], shape[0]);
}

constexpr const char* reversed_axes = ": its axes are reversed; arrays are indexed [z][y][x]";

std::string shape_in_words(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> words;
  words.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) {
    words.push_back(fmt::format("{}{}{}", dimension.name, dimension.name.empty() ? "" : ": ",
                                dimension.extent));
  }
  return fmt::format("({})", fmt::join(words, ", "));
}

bool is_named(const Dimension& dimension, std::initializer_list<const char*> names) {
  return std::ranges::find(names, lower_case(dimension.name)) != names.end();
}

// Returns the numbers of the dimensions that are left when those of extent 1, such as a single
// time, are dropped until `rank` remain.
std::vector<int> without_single(const std::vector<Dimension>& dimensions, std::size_t rank) {
  std::vector<int> kept(dimensions.size());
  std::iota(kept.begin(), kept.end(), 0);
  while (kept.size() > rank) {
    const auto single = std::ranges::find_if(
        kept, [&](int d) { return dimensions[d].extent == 1 && dimensions[d].axis < 0; });
    if (single == kept.end()) break;
    kept.erase(single);
  }
  return kept;
}

// Returns the dimensions along x, y and z. Those that name no axis keep their places in [z][y][x],
// unless the names of the other two leave only one axis.
std::array<int, 3> assign_axes(const std::vector<Dimension>& dimensions,
                               const std::vector<int>& kept, const std::string& path) {
  const std::array by_place{kept[2], kept[1], kept[0]};
  const auto unclear = [&](const std::string& why) {
    return Failure(fmt::format("{} has the dimensions {}, {}. Name them x, y and z, in any order",
                               path, shape_in_words(dimensions), why));
  };
  std::array by_name{-1, -1, -1};
  int unnamed = -1;
  int named = 0;
  bool in_place = true;
  for (const int d : kept) {
    const Dimension& dimension = dimensions[d];
    if (is_named(dimension, {"t", "time"})) throw unclear("of which one is time");
    // The axes of a cube may share one scale, whose name then tells nothing.
    const auto namesakes =
        std::ranges::count_if(kept, [&](int e) { return dimensions[e].name == dimension.name; });
    if (dimension.axis < 0 || namesakes > 1) {
      unnamed = d;
      continue;
    }
    if (by_name[dimension.axis] >= 0) throw unclear("of which two lie along the same axis");
    by_name[dimension.axis] = d;
    in_place = in_place && by_place[dimension.axis] == d;
    ++named;
  }
  if (in_place) return by_place;
  if (named < 2) throw unclear("which are not [z][y][x] and do not tell their order");
  std::ranges::replace(by_name, -1, unnamed);
  return by_name;
}

ArrayLayout table_layout(const std::vector<Dimension>& dimensions, const std::string& path,
                         const Index3& shape) {
  const std::vector<int> kept = without_single(dimensions, 2);
  const std::string wrong = wrong_shape(path, shape_in_words(dimensions), shape);
  if (kept.size() != 2) throw Failure(wrong);
  const auto counts_columns = [&](int d) {
    return is_named(dimensions[d], {"axis", "component", "coordinate", "direction", "xyz"});
  };
  const auto counts_rows = [&](int d) {
    return is_named(dimensions[d],
                    {"identity", "id", "particle", "particles", "tracer", "tracers"});
  };
  const bool transposed = counts_columns(kept[0]) || counts_rows(kept[1]);
  const int row = kept[transposed ? 1 : 0];
  const int column = kept[transposed ? 0 : 1];
  if (dimensions[row].extent != shape[1] || dimensions[column].extent != shape[0]) {
    const bool reversed =
        dimensions[row].extent == shape[0] && dimensions[column].extent == shape[1];
    throw Failure(wrong + (reversed ? ": transpose it, so that each row holds x, y and z" : ""));
  }
  const std::vector<std::string> labels = labels_along(dimensions[column]);
  for (int n = 0; n < std::ssize(labels); ++n) {
    if (const int axis = axis_named(labels[n]); axis >= 0 && axis != n) {
      throw Failure(fmt::format("{} has the columns {}. Put them in the order x, y, z", path,
                                fmt::join(labels, ", ")));
    }
  }
  return {int(dimensions.size()), {{{column}, {row}, {}}}};
}

std::string advice_on_rank(const std::vector<Dimension>& dimensions) {
  if (dimensions.size() < 3) return "";
  return ": it must hold one component at one time, so store only that part of it";
}

std::string advice_on_extents(const Index3& found, const Index3& shape, bool named) {
  if (!named && found == Index3{shape[2], shape[1], shape[0]}) return reversed_axes;
  if (!named && std::ranges::is_permutation(found, shape)) {
    return ": its axes are in another order; arrays are indexed [z][y][x]";
  }
  const auto at_most_one_more = [&](int d) {
    return found[d] == shape[d] || found[d] == shape[d] + 1;
  };
  if (at_most_one_more(0) && at_most_one_more(1) && at_most_one_more(2)) {
    return fmt::format(": it seems to repeat its end point. Drop the last plane, as {} can",
                       converter_name);
  }
  return fmt::format(". Change the grid, or resample the field with {}", converter_name);
}

// Sets the origin and the step of an axis of this length from its stored positions. The box is
// periodic, so they may start at any point of the grid.
void place(AxisLayout& layout, const std::vector<double>& positions, double length,
           const std::string& subject) {
  const auto count = double(positions.size());
  const double first = positions.front();
  const double last = positions.back();
  const double stride = (last - first) / (count - 1);
  const double spacing = length / count;
  const double rounding = 0x1p-22 * std::max(std::abs(first), std::abs(last));
  const auto tolerance = [&](double gap) {
    return std::min(0.1 * gap, box_tolerance * count * gap + rounding);
  };
  for (std::size_t n = 0; n < positions.size(); ++n) {
    const double expected = first + double(n) * stride;
    if (stride != 0 && std::abs(positions[n] - expected) <= tolerance(std::abs(stride))) continue;
    throw Failure(fmt::format(
        "{} are not evenly spaced: number {} is {:.7g}, on a line from {:.7g} to {:.7g}. "
        "Interpolate the field to a uniform grid",
        subject, n, positions[n], first, last));
  }
  const double span = std::abs(last - first);
  if (std::abs(span - (length - spacing)) > tolerance(spacing)) {
    if (std::abs(span - length) <= tolerance(spacing)) {
      throw Failure(fmt::format(
          "{} run from {:.7g} to {:.7g}, so they include the end point of the box, which repeats "
          "its first point. Sample the field without it (endpoint=False), or resample it with {}",
          subject, first, last, converter_name));
    }
    throw Failure(fmt::format(
        "{} run from {:.7g} to {:.7g}, so they belong to a box of length {:.7g}, but this box has "
        "length {:.7g}. Make them agree, by the deck's grid.length or by correcting the file",
        subject, first, last, count * std::abs(stride), length));
  }
  const double cells = std::round(first / spacing);
  if (!(std::abs(first - cells * spacing) <= tolerance(spacing))) {
    throw Failure(fmt::format(
        "{} start at {:.7g}, which is shifted by {:.2g} of a cell from the grid's points, as on a "
        "cell-centred or staggered grid. Interpolate the field with {}, or remove the coordinates "
        "to accept the shift",
        subject, first, std::abs(first / spacing - cells), converter_name));
  }
  layout.step = stride > 0 ? 1 : -1;
  layout.origin = wrap(-layout.step * Index(std::fmod(cells, count)), Index(count));
}

}  // namespace

bool ArrayLayout::is_plain() const { return rank <= 3 && *this == plain_layout(rank); }

ArrayLayout own_layout(hid_t dataset, const std::string& path, const Index3& shape) {
  const std::vector<hsize_t> found = extents_of(dataset);
  const std::vector<hsize_t> wanted(shape.rbegin(), shape.rend());
  const bool is_table = shape[2] == 1;
  if (found == wanted ||
      (is_table && std::equal(found.begin(), found.end(), wanted.begin() + 1, wanted.end()))) {
    return plain_layout(int(found.size()));
  }
  const bool reversed = std::equal(found.rbegin(), found.rend(), wanted.begin(), wanted.end());
  throw Failure(wrong_shape(path, fmt::format("({})", fmt::join(found, ", ")), shape) +
                (reversed && !is_table ? reversed_axes : ""));
}

ArrayLayout described_layout(hid_t file, const std::string& path, const Index3& shape,
                             const std::optional<Real3>& length) {
  const std::vector<Dimension> dimensions = dimensions_of(file, path);
  if (shape[2] == 1) return table_layout(dimensions, path, shape);
  const std::vector<int> kept = without_single(dimensions, 3);
  const std::string wrong = wrong_shape(path, shape_in_words(dimensions), shape);
  if (kept.size() != 3) throw Failure(wrong + advice_on_rank(dimensions));

  const std::array<int, 3> along = assign_axes(dimensions, kept, path);
  const Index3 found{dimensions[along[0]].extent, dimensions[along[1]].extent,
                     dimensions[along[2]].extent};
  if (found != shape) {
    const bool named = std::ranges::any_of(along, [&](int d) { return dimensions[d].axis >= 0; });
    throw Failure(wrong + (named ? " along z, y and x" : "") +
                  advice_on_extents(found, shape, named));
  }
  ArrayLayout layout{int(dimensions.size())};
  for (int axis = 0; axis < 3; ++axis) {
    layout.axes[axis].dimension = along[axis];
    if (!length) continue;
    const std::vector<double> positions = coordinates_of(file, path, dimensions, along[axis], axis);
    if (positions.size() < 2) continue;
    place(layout.axes[axis], positions, (*length)[axis],
          fmt::format("the {} coordinates of {}", "xyz"[axis], path));
  }
  return layout;
}

Index3 described_shape(hid_t file, const std::string& path) {
  const std::vector<Dimension> dimensions = dimensions_of(file, path);
  const std::vector<int> kept = without_single(dimensions, 3);
  if (kept.size() != 3) {
    throw Failure(fmt::format("{} has {} dimensions, not 3{}", path, dimensions.size(),
                              advice_on_rank(dimensions)));
  }
  const std::array<int, 3> along = assign_axes(dimensions, kept, path);
  return {dimensions[along[0]].extent, dimensions[along[1]].extent, dimensions[along[2]].extent};
}

void check_box(hid_t object, const Real3& length) {
  if (!attribute_exists(object, "/", "length")) return;
  const Attribute attribute(object, "/", "length");
  if (attribute.is_of_class(H5T_STRING)) return;  // a remark, not a measure
  const std::vector<double> stored = attribute.finite_values();
  if (stored.size() != 1 && stored.size() != 3) {
    throw Failure(attribute.description() + " must be one number, or three for x, y and z");
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double difference = stored[axis % stored.size()] - length[axis];
    if (std::abs(difference) <= box_tolerance * length[axis]) continue;
    throw Failure(fmt::format(
        "its attribute 'length' says that it belongs to a box of {:.7g}, but this box is {:.7g}. "
        "Set grid.length to match. To stretch a checkpoint to another box, use --from",
        fmt::join(stored, " x "), fmt::join(length, " x ")));
  }
}

}  // namespace batchelor::hdf5
