#include "batchelor/io/fields/xdmf.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5_hl.h>

#include <algorithm>

#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/inventory.hpp"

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
    std::vector<hsize_t> counts(dimensions);
    H5T_class_t kind = H5T_NO_CLASS;
    std::size_t bytes = 0;
    check(H5LTget_dataset_info(described.file, path.c_str(), counts.data(), &kind, &bytes), path);
    extents = fmt::format("{}", fmt::join(counts, " "));
    item = fmt::format(
        R"(<DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}:{}</DataItem>)",
        bytes, extents, described.location, as_xml(path));
  }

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
    xml += describe_group(described, fmt::format("{}/scalars/{}", parent, name), name);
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
