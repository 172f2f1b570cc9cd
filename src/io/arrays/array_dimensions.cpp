#include "array_dimensions.hpp"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <sstream>

#include "array_encoding.hpp"
#include "array_storage.hpp"
#include "batchelor/io/hdf5/inventory.hpp"
#include "hdf5/attribute.hpp"

namespace batchelor::hdf5 {
namespace {

// How the NAME of a netCDF dimension begins, in lower case, if it has no coordinates.
constexpr const char* bare_dimension = "this is a netcdf dimension";

// The groups in which an array's coordinates may lie, from its own to the root.
std::vector<std::filesystem::path> groups_above(std::filesystem::path path) {
  std::vector<std::filesystem::path> groups;
  while (path.has_relative_path()) groups.push_back(path = path.parent_path());
  return groups;
}

// Returns an empty string for an object that has been deleted.
std::string path_of(hid_t object) {
  std::vector<char> name(check(H5Iget_name(object, nullptr, 0), "H5Iget_name") + 1);
  check(H5Iget_name(object, name.data(), name.size()), "H5Iget_name");
  return name.data();
}

bool is_line(hid_t object) {
  return check(H5Iget_type(object), "H5Iget_type") == H5I_DATASET && extents_of(object).size() == 1;
}

bool holds_class(hid_t dataset, H5T_class_t kind) {
  return check(H5Tget_class(Handle(H5Dget_type(dataset), "H5Dget_type")), "H5Tget_class") == kind;
}

// A newer HDF5 may write a scale's list of its users in a form that hides all the scale's
// attributes from this one, although its name and its values can be read.
bool has_readable_attributes(hid_t scale) { return H5Aexists(scale, "no such attribute") >= 0; }

// A netCDF dimension that has no coordinates is a scale whose values were never written.
bool is_bare(hid_t scale) {
  H5D_space_status_t status{};
  check(H5Dget_space_status(scale, &status), "H5Dget_space_status");
  return status == H5D_SPACE_STATUS_NOT_ALLOCATED ||
         (has_readable_attributes(scale) &&
          word_in(scale, ".", "NAME").starts_with(bare_dimension));
}

// A reference leads nowhere once its array has been copied to another file, so a failure to follow
// it is no fault.
Handle follow_reference(hid_t dataset, hobj_ref_t reference) {
  const hid_t id = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &reference);
  if (id < 0) return {};
  Handle scale(id, "H5Rdereference2");
  return is_line(scale) && !path_of(scale).empty() ? std::move(scale) : Handle();
}

// netCDF also numbers its dimensions, and those numbers survive a copy.
Handle scale_by_netcdf_number(hid_t file, const std::string& path, std::size_t dimension) {
  if (!attribute_exists(file, path, "_Netcdf4Coordinates")) return {};
  const std::vector<double> numbers = Attribute(file, path, "_Netcdf4Coordinates").values();
  if (dimension >= numbers.size()) return {};
  for (const std::filesystem::path& group : groups_above(path)) {
    for (const std::string& name : members(file, group)) {
      const std::string member = group / name;
      if (!attribute_exists(file, member, "_Netcdf4Dimid") ||
          word_in(file, member, "CLASS") != "dimension_scale" ||
          Attribute(file, member, "_Netcdf4Dimid").real() != numbers[dimension]) {
        continue;
      }
      Handle scale(H5Oopen(file, member.c_str(), H5P_DEFAULT), "cannot read " + member);
      if (is_line(scale)) return scale;
    }
  }
  return {};
}

// Takes the first name that stands for an axis, or else the first of any kind.
void offer_name(Dimension& dimension, const std::string& name) {
  if (dimension.axis >= 0) return;
  dimension.axis = axis_named(name);
  if (dimension.axis >= 0 || dimension.name.empty()) dimension.name = name;
}

// An attribute is read only while the axis is unknown, since a newer HDF5 may have hidden it.
void take_names_from_scale(Dimension& dimension) {
  offer_name(dimension, std::filesystem::path(path_of(dimension.scale)).filename());
  for (const char* attribute : {"NAME", "axis", "standard_name"}) {
    if (dimension.axis >= 0) return;
    const std::string word = word_in(dimension.scale, ".", attribute);
    if (!word.starts_with(bare_dimension)) offer_name(dimension, word);
  }
}

// The dimensions of an array, with only what their labels and scales say.
std::vector<Dimension> attached_dimensions(hid_t file, const std::string& path) {
  const Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "cannot read " + path);
  std::vector<Dimension> dimensions;
  for (const hsize_t extent : extents_of(dataset)) dimensions.push_back({Index(extent)});
  // An attribute of another size was copied from another array, and says nothing about this one.
  const auto describes_each = [&](const std::string& name, H5T_class_t kind) {
    if (!attribute_exists(file, path, name)) return false;
    const Attribute attribute(file, path, name);
    return attribute.size() == std::ssize(dimensions) && attribute.is_of_class(kind);
  };
  if (describes_each("DIMENSION_LABELS", H5T_STRING)) {
    const std::vector<std::string> labels = Attribute(file, path, "DIMENSION_LABELS").texts();
    for (std::size_t d = 0; d < labels.size(); ++d) offer_name(dimensions[d], labels[d]);
  }
  if (!describes_each("DIMENSION_LIST", H5T_VLEN)) return dimensions;
  const auto lists = Attribute(file, path, "DIMENSION_LIST").reference_lists();
  for (std::size_t d = 0; d < lists.size(); ++d) {
    if (lists[d].empty()) continue;
    Dimension& dimension = dimensions[d];
    dimension.scale = follow_reference(dataset, lists[d][0]);
    if (!dimension.scale.is_open()) dimension.scale = scale_by_netcdf_number(file, path, d);
    if (dimension.scale.is_open()) take_names_from_scale(dimension);
  }
  return dimensions;
}

// CF's attribute `coordinates` lists further variables, such as x(i), which may tell the axis of a
// dimension whose own name does not, or the positions of one that has none of its own.
void adopt_listed_coordinates(hid_t file, const std::string& path,
                              std::vector<Dimension>& dimensions) {
  if (word_in(file, path, "coordinates").empty()) return;
  std::istringstream names(Attribute(file, path, "coordinates").text());
  for (std::string name; names >> name;) {
    const std::vector<std::filesystem::path> groups = groups_above(path);
    const int axis = axis_named(name);
    const auto group = std::ranges::find_if(
        groups, [&](const std::filesystem::path& above) { return exists(file, above / name); });
    if (axis < 0 || group == groups.end()) continue;
    const std::string listed = *group / name;
    Handle line(H5Oopen(file, listed.c_str(), H5P_DEFAULT), "cannot read " + listed);
    if (!is_line(line)) continue;
    const Handle along = std::move(attached_dimensions(file, listed)[0].scale);
    const auto same = std::ranges::find_if(dimensions, [&](const Dimension& dimension) {
      return dimension.scale.is_open() && along.is_open() &&
             path_of(dimension.scale) == path_of(along) &&
             (dimension.axis < 0 || (dimension.axis == axis && is_bare(dimension.scale)));
    });
    if (same != dimensions.end()) *same = {same->extent, name, axis, std::move(line)};
  }
}

bool holds_numbers(hid_t scale) {
  return (holds_class(scale, H5T_FLOAT) || holds_class(scale, H5T_INTEGER)) && !is_bare(scale);
}

// Whether these are 0, 1, 2 and so on, or 1, 2, 3 and so on.
bool are_indices(const std::vector<double>& values) {
  const auto skips = [](double before, double after) { return after != before + 1; };
  return !values.empty() && (values[0] == 0 || values[0] == 1) &&
         std::ranges::adjacent_find(values, skips) == values.end();
}

// Reads the line that runs from a dataset's first point along its dimension `along`. Integers that
// only number the points are no coordinates.
std::vector<double> read_positions(hid_t scale, std::size_t along) {
  const std::string path = path_of(scale);
  const bool described = has_readable_attributes(scale);
  if (described && word_in(scale, ".", "positive") == "down") {
    throw Failure(path +
                  " is positive downwards, but z points up. Negate it, and remove its "
                  "attribute 'positive'");
  }
  check_supported(scale, path);
  const std::vector<hsize_t> extents = extents_of(scale);
  const std::vector<hsize_t> first(extents.size(), 0);
  std::vector<hsize_t> line(extents.size(), 1);
  line[along] = extents[along];
  const Handle stored(H5Dget_space(scale), "H5Dget_space");
  check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, first.data(), nullptr, line.data(), nullptr),
        "H5Sselect_hyperslab");
  const Handle in_memory(H5Screate_simple(1, &line[along], nullptr), "H5Screate_simple");
  std::vector<double> positions(line[along]);
  check(H5Dread(scale, H5T_NATIVE_DOUBLE, in_memory, stored, H5P_DEFAULT, positions.data()),
        "cannot read " + path);
  const Encoding encoding = described ? Encoding(scale, ".") : Encoding();
  encoding.decode(positions, path, first, line);
  if (holds_class(scale, H5T_INTEGER) && are_indices(positions)) return {};
  return positions;
}

std::vector<double> read_coordinates(hid_t scale, Index extent) {
  if (!holds_numbers(scale) || Index(extents_of(scale)[0]) != extent) return {};
  return read_positions(scale, 0);
}

// A mesh holds one coordinate of every point of the array at `path`, as numpy.meshgrid makes it.
std::vector<double> read_mesh(hid_t mesh, const std::string& path, std::size_t along) {
  std::vector<double> positions = read_positions(mesh, along);
  if (positions.size() > 1 && positions.front() == positions.back()) {
    throw Failure(fmt::format(
        "{} does not vary along the dimension of {} that it should. Store both as [z][y][x], or "
        "name the dimensions",
        path_of(mesh), path));
  }
  return positions;
}

}  // namespace

int axis_named(const std::string& name) {
  const std::string lower = lower_case(name);
  if (lower == "x1" || lower == "x2" || lower == "x3") return lower[1] - '1';
  const auto among = [](const std::string& word, std::initializer_list<const char*> words) {
    return std::ranges::find(words, word) != words.end();
  };
  std::string word;
  for (const char letter : lower + " ") {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) {
      word += letter;
      continue;
    }
    if (among(word, {"lon", "longitude"})) return 0;
    if (among(word, {"lat", "latitude"})) return 1;
    if (among(word, {"lev", "level", "height", "altitude", "depth"})) return 2;
    if (word.size() > 1 &&
        among(word.substr(0, word.size() - 1),
              {"n", "i", "j", "k", "axis", "coord", "dim", "grid", "index", "pos"})) {
      word.erase(0, word.size() - 1);
    }
    if (!word.empty() && word[0] >= 'x' && word[0] <= 'z' &&
        (word.size() <= 2 || among(word.substr(1), {"axis", "coord", "dim", "grid", "pos"}))) {
      return word[0] - 'x';
    }
    word.clear();
  }
  return -1;
}

std::vector<Dimension> dimensions_of(hid_t file, const std::string& path) {
  std::vector<Dimension> dimensions = attached_dimensions(file, path);
  adopt_listed_coordinates(file, path, dimensions);
  return dimensions;
}

std::vector<double> coordinates_of(hid_t file, const std::string& path,
                                   const std::vector<Dimension>& dimensions, int along, int axis) {
  const Dimension& dimension = dimensions[along];
  if (dimension.scale.is_open() && !is_bare(dimension.scale))
    return read_coordinates(dimension.scale, dimension.extent);
  std::vector<hsize_t> whole(dimensions.size());
  std::ranges::transform(dimensions, whole.begin(), &Dimension::extent);
  for (const std::filesystem::path& group : groups_above(path)) {
    for (const char letter : {"xyz"[axis], "XYZ"[axis]}) {
      const std::string beside = group / std::string(1, letter);
      if (!exists(file, beside)) continue;
      const Handle object(H5Oopen(file, beside.c_str(), H5P_DEFAULT), "cannot read " + beside);
      if (is_line(object) && Index(extents_of(object)[0]) == dimension.extent) {
        return read_coordinates(object, dimension.extent);
      }
      if (check(H5Iget_type(object), "H5Iget_type") == H5I_DATASET && extents_of(object) == whole &&
          holds_numbers(object)) {
        return read_mesh(object, path, along);
      }
    }
  }
  return {};
}

std::vector<std::string> labels_along(const Dimension& dimension) {
  if (!dimension.scale.is_open() || !holds_class(dimension.scale, H5T_STRING)) return {};
  const std::string unreadable = "cannot read " + path_of(dimension.scale);
  return read_strings(dimension.scale, Handle(H5Dget_type(dimension.scale), unreadable),
                      Index(extents_of(dimension.scale)[0]), unreadable);
}

}  // namespace batchelor::hdf5
