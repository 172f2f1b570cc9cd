#include "extract_writer.hpp"

#include <fmt/format.h>

#include <vector>

#include "batchelor/device/box_copy.hpp"
#include "batchelor/io/fields/stored_fields.hpp"
#include "batchelor/io/fields/xdmf.hpp"

namespace batchelor::extraction {
namespace {

// The size of the chosen fields in the output, which decides how it is striped.
Index expected_bytes(const Selection& selection) {
  Index bytes = 0;
  for (const StoredField& field : selection.chosen) {
    for (const Window& window : selection.windows_of(selection.target_of(field))) {
      bytes += window.box.volume() * word_bytes(field.output_precision());
    }
  }
  return bytes;
}

// Fills `piece` with every stride-th stored value along each axis.
void read_strided(const PartReader& read, const Index3& stride, double addend,
                  const RealView& piece) {
  const Box& box = piece.box;
  const Box spanned = box.scaled(stride);
  std::vector<double> values(spanned.count[0] * spanned.count[1]);
  for (Index z = box.first[2]; z < box.end(2); ++z) {
    const View<double> plane(values.data(), spanned.with(2, z * stride[2], 1));
    read(plane);
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = box.first[0]; x < box.end(0); ++x) {
        const double value = plane[{x * stride[0], y * stride[1], z * stride[2]}];
        piece[{x, y, z}] = addend == 0 ? value : value + addend;
      }
    }
  }
}

}  // namespace

std::filesystem::path xdmf_path(const ExtractOptions& options) {
  return std::filesystem::path(options.output).replace_extension(".xmf");
}

ExtractWriter::ExtractWriter(const Site& site, FieldFileReader& input,
                             const ExtractOptions& options, const Selection& selection)
    : site_(site),
      input_(input),
      options_(options),
      selection_(selection),
      output_(site.world, std::filesystem::absolute(options.output),
              {.expected_bytes = expected_bytes(selection)}) {
  record_origin();
}

// Another tool's file may lack any of the attributes that are passed on.
void ExtractWriter::record_origin() {
  const auto pass_on = [&](const std::string& from, const std::string& to, const char* name) {
    if (input_.has_attribute(from, name))
      output_.write_real(to, name, input_.read_real(from, name));
  };
  output_.write_reals("/", "length", site_.length);
  pass_on("/", "/", "time");
  pass_on("/", "/", "viscosity");
  if (input_.has_attribute("/", "step")) {
    output_.write_integer("/", "step", input_.read_integer("/", "step"));
  }
  if (const std::string deck = deck_of(input_); !deck.empty())
    output_.write_string("/", "deck", deck);
  const bool is_extract = input_.has_attribute("/", "extracted_from");
  const std::string earlier = is_extract ? input_.read_string("/", "command") + "\n" : "";
  output_.write_string("/", "command", earlier + options_.command);
  output_.write_string("/", "extracted_from", std::filesystem::absolute(options_.file));
  if (options_.filter.kind != FilterKind::none) {
    output_.write_string("/", "filter", options_.filter_name);
    output_.write_real("/", "filter_width", options_.filter.width);
  } else if (is_extract && input_.has_attribute("/", "filter")) {
    output_.write_string("/", "filter", input_.read_string("/", "filter"));
    pass_on("/", "/", "filter_width");
  }
  if (!selection_.covers_domain()) output_.write_integer("/", "partial", 1);
  for (const StoredField& field : selection_.chosen) {
    for (const Window& window : selection_.windows_of(selection_.target_of(field))) {
      const std::string group = window.prefix + field.group;
      pass_on(field.group, group, "schmidt");
      pass_on(field.group, group, "background");
      if (!input_.has_attribute(field.group, "mean_gradient")) continue;
      output_.write_reals(group, "mean_gradient", input_.read_reals(field.group, "mean_gradient"));
    }
  }
}

void ExtractWriter::copy(const StoredField& field) {
  const Index3 points = selection_.target_of(field).points;
  const Index3 stride{field.points[0] / points[0], field.points[1] / points[1],
                      field.points[2] / points[2]};
  input_.read_parts(field.source, field.points, [&](const PartReader& read) {
    write_windows(
        field, field.member, [&](const Box& window) { return site_.slab_of(window); },
        [&](const RealView& piece) { read_strided(read, stride, field.addend, piece); });
  });
}

void ExtractWriter::write(const StoredField& field, const std::string& member,
                          const Slabs& values) {
  RealField staged;
  write_windows(
      field, member, [&](const Box& window) { return intersect(window, values.view().box); },
      [&](const RealView& piece) {
        if (staged.box().volume() < piece.box.volume()) {
          staged = {site_.device(), piece.box, piece.precision};
        }
        copy_box(site_.stream, values.view(), staged.view().reshaped(piece.box), piece.box);
        site_.stream.copy(piece.data, staged.data(), piece.bytes());
        site_.stream.synchronise();
      });
}

void ExtractWriter::write_windows(const StoredField& field, const std::string& member,
                                  const std::function<Box(const Box&)>& local, const Fill& fill) {
  const Target target = selection_.target_of(field);
  for (const auto& [prefix, box] : selection_.windows_of(target)) {
    const std::string path = fmt::format("{}{}/{}", prefix, field.group, member);
    const Index3 corner = box.first;
    const Box mine = local(box).shifted({-corner[0], -corner[1], -corner[2]});
    const ArrayFill typed = with_precision(field.output_precision(), [&]<class T>(T /*zero*/) {
      return ArrayFill(PieceHandler<T>(
          [&](const View<T>& piece) { fill(piece.relabelled(piece.box.shifted(corner))); }));
    });
    output_.write_array(path, box.count, mine.empty() ? Box{} : mine, typed);
    output_.attach_coordinates(path, {target.points, site_.length}, box);
  }
}

void ExtractWriter::commit() {
  output_.commit();
  if (site_.world.is_root()) write_xdmf(xdmf_path(options_), options_.output);
  site_.world.barrier();
}

}  // namespace batchelor::extraction
