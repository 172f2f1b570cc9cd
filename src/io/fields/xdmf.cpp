#include "batchelor/io/fields/xdmf.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5_hl.h>

#include <algorithm>

#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/inventory.hpp"
#include "batchelor/scalar/tiles/tile_map.hpp"

namespace batchelor {
namespace {

using hdf5::check;

struct DescribedFile {
  hdf5::Handle file;
  std::string location;  // as XML
};

std::string as_xml(std::string_view text) {
  std::string xml;
  for (const char c : text) {
    xml += c == '&' || c == '<' || c == '"' ? fmt::format("&#{};", int(c)) : std::string(1, c);
  }
  return xml;
}

struct Array {
  Array(const DescribedFile& described, const std::string& path) {
    int dimensions = 0;
    check(H5LTget_dataset_ndims(described.file, path.c_str(), &dimensions), path);
    counts.resize(dimensions);
    H5T_class_t kind = H5T_NO_CLASS;
    std::size_t bytes = 0;
    check(H5LTget_dataset_info(described.file, path.c_str(), counts.data(), &kind, &bytes), path);
    extents = fmt::format("{}", fmt::join(counts, " "));
    item = fmt::format(
        R"(<DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}:{}</DataItem>)",
        bytes, extents, described.location, as_xml(path));
  }

  std::vector<hsize_t> counts;
  std::string extents;
  std::string item;
};

// Returns the XML for the arrays of one group, which share its coordinates. The viewer shows a
// scalar's theta under the scalar's name, and its other arrays as NAME.ARRAY.
std::string describe_group(const DescribedFile& described, const std::string& group,
                           const std::string& scalar) {
  const auto array = [&](const std::string& member) {
    return Array(described, group + "/" + member);
  };
  std::vector<std::string> fields = hdf5::members(described.file, group);
  std::erase_if(fields, [](auto& name) { return name == "x" || name == "y" || name == "z"; });
  if (fields.empty()) throw hdf5::Failure(group + " has no field");
  std::string block = group.substr(1);
  std::ranges::replace(block, '/', '.');
  std::string xml = fmt::format(R"(    <Grid Name="{}" GridType="Uniform">
     <Topology TopologyType="3DRectMesh" Dimensions="{}"/>
     <Geometry GeometryType="VXVYVZ">
      {}
      {}
      {}
     </Geometry>
)",
                                as_xml(block), array(fields.front()).extents, array("x").item,
                                array("y").item, array("z").item);
  for (const std::string& field : fields) {
    const std::string label =
        field == "theta" ? scalar : fmt::format("{}{}{}", scalar, scalar.empty() ? "" : ".", field);
    xml += fmt::format(R"(     <Attribute Name="{}" AttributeType="Scalar" Center="Node">
      {}
     </Attribute>
)",
                       as_xml(label), array(field).item);
  }
  return xml + "    </Grid>\n";
}

// Each point of a scalar in tiles is shown as the middle of a cell, so that the tiles touch. One
// block has the means of all the tiles, and each fine tile is a block of its own.
class TileBlocks {
 public:
  TileBlocks(const DescribedFile& described, std::string group, std::string scalar)
      : described_(described), group_(std::move(group)), scalar_(std::move(scalar)) {
    const char* path = group_.c_str();
    check(H5LTget_attribute_double(described.file, path, "base", &base_), group_);
    check(H5LTget_attribute_long(described.file, path, "fine_tiles", &fine_tiles_), group_);
    check(H5LTget_attribute_double(described.file, "/", "length", spacing_.data()), group_);
    const Array means(described, group_ + "/means");
    if (means.counts.size() != 3) throw hdf5::Failure(group_ + " has no three-dimensional means");
    std::ranges::reverse_copy(means.counts, counts_.begin());
    for (int d = 0; d < 3; ++d) spacing_[d] /= double(counts_[d] * tile_side);
  }

  std::string xml() const {
    std::string text =
        block("means", {{}, counts_}, tile_side, Array(described_, group_ + "/means").item);
    if (fine_tiles_ == 0) return text;
    const Array stack(described_, group_ + "/tiles");
    const std::string path = group_ + "/tile_indices";
    const std::vector<hsize_t> shape = Array(described_, path).counts;
    if (shape != std::vector<hsize_t>{hsize_t(fine_tiles_), 1, 3})
      throw hdf5::Failure(path + " has the wrong shape");
    std::vector<long> indices(3 * fine_tiles_);
    check(H5LTread_dataset_long(described_.file, path.c_str(), indices.data()), path);
    for (Index n = 0; n < fine_tiles_; ++n) {
      const Box tile{{indices[3 * n], indices[3 * n + 1], indices[3 * n + 2]}, {1, 1, 1}};
      text += block(
          fmt::format("{}", n), tile.scaled({tile_side, tile_side, tile_side}), 1,
          fmt::format(
              R"(<DataItem ItemType="HyperSlab" Dimensions="{0} {0} {0}">)"
              R"(<DataItem Dimensions="3 3" NumberType="Int" Precision="8">{1} 0 0 1 1 1 {0} {0} {0}</DataItem>{2}</DataItem>)",
              tile_side, n * tile_side, stack.item));
    }
    return text;
  }

 private:
  std::string block(const std::string& name, const Box& cells, int points_in_cell,
                    std::string item) const {
    const auto zyx = [](const auto& of) { return fmt::format("{} {} {}", of(2), of(1), of(0)); };
    if (base_ != 0) {
      item = fmt::format(
          R"xml(<DataItem ItemType="Function" Function="$0 + $1" Dimensions="{}">{}<DataItem Dimensions="1" Precision="8">{}</DataItem></DataItem>)xml",
          zyx([&](int d) { return cells.count[d]; }), item, base_);
    }
    return fmt::format(R"(    <Grid Name="scalars.{0}.{1}" GridType="Uniform">
     <Topology TopologyType="3DCoRectMesh" Dimensions="{2}"/>
     <Geometry GeometryType="ORIGIN_DXDYDZ">
      <DataItem Dimensions="3" Precision="8">{3}</DataItem>
      <DataItem Dimensions="3" Precision="8">{4}</DataItem>
     </Geometry>
     <Attribute Name="{0}" AttributeType="Scalar" Center="Cell">{5}</Attribute>
    </Grid>
)",
                       as_xml(scalar_), name, zyx([&](int d) { return cells.count[d] + 1; }),
                       zyx([&](int d) { return (double(cells.first[d]) - 0.5) * spacing_[d]; }),
                       zyx([&](int d) { return points_in_cell * spacing_[d]; }), item);
  }

  const DescribedFile& described_;
  std::string group_;
  std::string scalar_;
  double base_ = 0;
  long fine_tiles_ = 0;
  Index3 counts_{};
  Real3 spacing_{};
};

// Returns the XML for the velocity, the scalars and the cubes under a group.
std::string describe_fields(const DescribedFile& described, const std::string& parent) {
  const auto names_in = [&](const std::string& group) {
    return hdf5::exists(described.file, group) ? hdf5::members(described.file, group)
                                               : std::vector<std::string>();
  };
  std::string xml;
  if (!names_in(parent + "/velocity").empty()) {
    xml += describe_group(described, parent + "/velocity", "");
  }
  for (const std::string& name : names_in(parent + "/scalars")) {
    const std::string group = fmt::format("{}/scalars/{}", parent, name);
    xml += hdf5::exists(described.file, group + "/means") ? TileBlocks(described, group, name).xml()
                                                          : describe_group(described, group, name);
  }
  for (const std::string& name : names_in(parent + "/cubes")) {
    xml += describe_fields(described, fmt::format("{}/cubes/{}", parent, name));
  }
  return xml;
}

}  // namespace

std::string xdmf_of(const std::filesystem::path& file, const std::filesystem::path& location) {
  const DescribedFile described{
      {H5Fopen(file.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()), file},
      as_xml(location.string())};
  double time = 0;
  if (check(H5Aexists(described.file, "time"), file) > 0) {
    check(H5LTget_attribute_double(described.file, "/", "time", &time), file);
  }
  const std::string grids = describe_fields(described, "");
  if (grids.empty()) throw hdf5::Failure(file.string() + " has no field");
  return fmt::format(R"(   <Grid Name="{}" GridType="Collection" CollectionType="Spatial">
    <Time Value="{}"/>
{}   </Grid>
)",
                     as_xml(file.stem().string()), time, grids);
}

void write_xdmf(const std::filesystem::path& xdmf, const std::filesystem::path& file) {
  write_text(xdmf, fmt::format(R"(<?xml version="1.0"?>
<Xdmf Version="2.0">
 <Domain>
{} </Domain>
</Xdmf>
)",
                               xdmf_of(file, file.filename())));
}

}  // namespace batchelor
