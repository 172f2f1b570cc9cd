// Writes the index of the snapshots in XDMF 2, which ParaView and VisIt both read. The characters
// allowed in a scalar's name need no escaping in XML.
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <fmt/ranges.h>
#include <fstream>

#include "batchelor/io/fields/snapshots.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/inventory.hpp"

namespace batchelor {
namespace {

using hdf5::check;

constexpr std::string_view opening_tags = R"(<?xml version="1.0"?>
<Xdmf Version="2.0">
 <Domain>
  <Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)";
constexpr std::string_view closing_tags = "  </Grid>\n </Domain>\n</Xdmf>\n";

struct Snapshot {
  hdf5::Handle file;
  std::string location;  // relative to the index
};

struct Array {
  Array(const Snapshot& snapshot, const std::string& path) {
    int dimensions = 0;
    check(H5LTget_dataset_ndims(snapshot.file, path.c_str(), &dimensions), path);
    std::vector<hsize_t> counts(dimensions);
    H5T_class_t kind = H5T_NO_CLASS;
    std::size_t bytes = 0;
    check(H5LTget_dataset_info(snapshot.file, path.c_str(), counts.data(), &kind, &bytes), path);
    extents = fmt::format("{}", fmt::join(counts, " "));
    item = fmt::format(
        R"(<DataItem Format="HDF" NumberType="Float" Precision="{}" Dimensions="{}">{}:{}</DataItem>)",
        bytes, extents, snapshot.location, path);
  }

  std::string extents;
  std::string item;
};

// Returns the XML for the fields of one group. `fields` maps each name that the viewer shows to its
// dataset.
std::string describe_grid(const Snapshot& snapshot, const std::string& name,
                          const std::string& group,
                          const std::map<std::string, std::string>& fields) {
  const auto array = [&](const std::string& member) {
    return Array(snapshot, group + "/" + member);
  };
  std::string xml = fmt::format(R"(    <Grid Name="{}" GridType="Uniform">
     <Topology TopologyType="3DRectMesh" Dimensions="{}"/>
     <Geometry GeometryType="VXVYVZ">
      {}
      {}
      {}
     </Geometry>
)",
                                name, array(fields.begin()->second).extents, array("x").item,
                                array("y").item, array("z").item);
  for (const auto& [label, dataset] : fields) {
    xml += fmt::format(R"(     <Attribute Name="{}" AttributeType="Scalar" Center="Node">
      {}
     </Attribute>
)",
                       label, array(dataset).item);
  }
  return xml + "    </Grid>\n";
}

std::string describe_snapshot(const std::filesystem::path& path) {
  const Snapshot snapshot{{H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::serial_access()), path},
                          path.parent_path().filename() / path.filename()};
  double time = 0;
  check(H5LTget_attribute_double(snapshot.file, "/", "time", &time), path);
  std::string grids =
      describe_grid(snapshot, "velocity", "/velocity", {{"u", "u"}, {"v", "v"}, {"w", "w"}});
  if (hdf5::exists(snapshot.file, "/scalars")) {
    for (const std::string& name : hdf5::members(snapshot.file, "/scalars")) {
      grids += describe_grid(snapshot, "scalars." + name, "/scalars/" + name, {{name, "theta"}});
    }
  }
  return fmt::format(R"(   <Grid Name="{}" GridType="Collection" CollectionType="Spatial">
    <Time Value="{}"/>
{}   </Grid>
)",
                     path.stem().string(), time, grids);
}

}  // namespace

SnapshotIndex::SnapshotIndex(OutputDirectory directory) : directory_(std::move(directory)) {
  for (const std::filesystem::path& snapshot : directory_.snapshots()) describe(snapshot);
  write();
}

// The entry and the closing tags go in one write. If that is cut short, the next job rewrites the
// index. An index that is not the size that this job left it is rewritten now.
void SnapshotIndex::add(Index step) {
  const std::filesystem::path path = directory_.snapshot_index();
  const std::size_t earlier = grids_.size();
  describe(directory_.snapshot(step));
  std::error_code missing;
  const std::size_t end_of_entries = opening_tags.size() + earlier;
  if (std::filesystem::file_size(path, missing) != end_of_entries + closing_tags.size()) {
    write();
    return;
  }
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(std::streamoff(end_of_entries));
  file << grids_.substr(earlier).append(closing_tags);
  file.close();
  if (!file) fail_to("write", path);
  sync_to_disk(path);
}

bool SnapshotIndex::is_whole(const std::filesystem::path& index) {
  if (!std::filesystem::is_regular_file(index)) return false;
  std::ifstream file(index, std::ios::binary);
  std::string last_word;
  for (std::string word; file >> word;) last_word = word;
  return last_word.ends_with("</Xdmf>");
}

// A damaged snapshot only causes a warning, because it must not stop the run.
void SnapshotIndex::describe(const std::filesystem::path& snapshot) {
  try {
    grids_ += describe_snapshot(snapshot);
  } catch (const hdf5::Failure&) {
    fmt::print(stderr, "warning: {} cannot be read, and is left out of {}\n", snapshot.string(),
               directory_.snapshot_index().filename().string());
  }
}

void SnapshotIndex::write() const {
  if (grids_.empty()) {
    std::filesystem::remove(directory_.snapshot_index());
    return;
  }
  write_text(directory_.snapshot_index(),
             fmt::format("{}{}{}", opening_tags, grids_, closing_tags));
}

}  // namespace batchelor
