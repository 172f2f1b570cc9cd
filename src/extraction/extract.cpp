#include "batchelor/extraction/extract.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "batchelor/comm/log.hpp"
#include "batchelor/core/stopwatch.hpp"
#include "batchelor/device/transfer.hpp"
#include "batchelor/io/fields/stored_fields.hpp"
#include "extract_writer.hpp"
#include "subgrid.hpp"

namespace batchelor::extraction {
namespace {

// A coarser grid aliases if it cannot hold more than this share of a field's variance. The rounding
// of a field to single precision stays well below it.
constexpr double most_aliased_share = 1e-10;

void check_output(const ExtractOptions& options) {
  namespace fs = std::filesystem;
  const fs::path directory = fs::absolute(options.output).parent_path();
  std::string why = hdf5::why_unusable_name(fs::absolute(options.output));
  if (!fs::is_directory(directory)) why = directory.string() + " is not a directory";
  if (options.output == xdmf_path(options)) why = "a name that ends in .xmf is kept for the XDMF";
  if (!why.empty()) throw InputError("--output: " + why);
  for (const fs::path& path : {fs::path(options.output), xdmf_path(options)}) {
    if (!fs::exists(path)) continue;
    if (fs::is_directory(path) || fs::equivalent(path, options.file)) {
      throw InputError(fmt::format("--output: {} is {}", path.string(),
                                   fs::is_directory(path) ? "a directory" : "the input"));
    }
    if (options.overwrite) continue;
    throw InputError(
        fmt::format("{} exists. Choose another name, or give --overwrite", path.string()));
  }
}

class Extraction {
 public:
  Extraction(const Site& site, FieldFileReader& input, const ExtractOptions& options,
             const Selection& selection)
      : site_(site),
        input_(input),
        options_(options),
        selection_(selection),
        writer_(site, input, options, selection) {}

  void run() {
    const Stopwatch clock;
    if (options_.subgrid) {
      for (const StoredField& component : selection_.velocity) velocity_.push_back(load(component));
      extract_velocity_with_stress();
    }
    for (const StoredField& field : selection_.chosen) {
      if (!options_.subgrid) {
        extract(field);
      } else if (field.is_scalar()) {
        extract_scalar_with_subgrid_terms(field);
      }
      const Target target = selection_.target_of(field);
      say(site_.world, fmt::format("{}: from {} points to {} of {}\n", field.name,
                                   fmt::join(field.points, " x "),
                                   fmt::join(selection_.windows_of(target)[0].box.count, " x "),
                                   fmt::join(target.points, " x ")));
    }
    writer_.commit();
    say(site_.world,
        fmt::format("wrote {} and {} in {:.3g} s, of which reading whole fields took {:.3g} s\n",
                    options_.output, xdmf_path(options_).string(), clock.seconds(),
                    reading_seconds_));
  }

 private:
  HeldField load(const StoredField& field) {
    const Stopwatch clock;
    Slabs values(site_, {{}, field.points}, field.precision, field.addend);
    load_field(input_, field.source, field.points, values.view(), site_.stream, field.addend);
    reading_seconds_ += clock.seconds();
    return {site_, std::move(values)};
  }

  // Whether the output is just some of the stored values, and nothing needs the others.
  bool is_copied(const StoredField& field, const Index3& points) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (field.points[axis] % points[axis] != 0) return false;
    }
    return !is_filtered() && (points == field.points || options_.allow_aliasing);
  }

  bool is_filtered() const { return options_.filter.kind != FilterKind::none; }

  void extract(const StoredField& field) {
    const Target target = selection_.target_of(field);
    if (is_copied(field, target.points)) return writer_.copy(field);
    const HeldField held = load(field);
    if (!is_filtered() && !options_.allow_aliasing) refuse_aliasing(field, held, target.points);
    write_with_mean(field, {site_, held, options_.filter, target});
  }

  void refuse_aliasing(const StoredField& field, const HeldField& held,
                       const Index3& points) const {
    const double share = aliased_share(site_, held, points);
    if (share <= most_aliased_share) return;
    throw InputError(fmt::format(
        "--points: {:.2g} of the variance of {} lies in modes that would alias on {} points. Give "
        "--filter, or --allow-aliasing to take the values at those points anyway",
        share, field.name, fmt::join(points, " x ")));
  }

  void write_with_mean(const StoredField& field, FilteredField result) {
    copy_shifted(site_.stream, result.bar.view(), result.field.mean, result.bar.view());
    writer_.write(field, field.member, result.bar);
  }

  // A grid of twice the points holds the products of the velocity exactly.
  void extract_velocity_with_stress() {
    std::vector<int> axes;
    for (const StoredField& field : selection_.chosen) {
      if (!field.is_scalar()) axes.push_back(field.member[0] - 'u');
    }
    if (axes.empty()) return;
    const StoredField& first = selection_.velocity[0];
    const Target target = selection_.target_of(first);
    const Index3 doubled = Grid{first.points}.refined(2).points;
    const auto component = [&](int axis) {
      return FilteredField(site_, velocity_[axis], options_.filter, target);
    };
    std::array u{component(0), component(1), component(2)};
    for (const int i : axes) {
      for (const int j : axes) {
        if (j < i) continue;
        writer_.write(first, fmt::format("subgrid_stress_{}{}", "xyz"[i], "xyz"[j]),
                      subgrid_covariance(site_, u[i], u[j], doubled, options_.filter, target));
      }
      write_with_mean(selection_.velocity[i], std::move(u[i]));
    }
  }

  // The products are formed on the scalar's grid, as in a run, unless the output's is finer.
  void extract_scalar_with_subgrid_terms(const StoredField& field) {
    const double diffusivity =
        input_.read_real("/", "viscosity") / input_.read_real(field.group, "schmidt");
    const Target target = selection_.target_of(field);
    const Filter& filter = options_.filter;
    Index3 points{};
    for (int axis = 0; axis < 3; ++axis) {
      points[axis] =
          std::max({field.points[axis], target.points[axis], selection_.velocity[0].points[axis]});
    }
    HeldField held = load(field);
    FilteredField theta(site_, held, filter, target);
    writer_.write(field, "subgrid_variance",
                  subgrid_covariance(site_, theta, theta, points, filter, target));
    for (int axis = 0; axis < 3; ++axis) {
      const FilteredField u(site_, velocity_[axis], filter, target);
      writer_.write(field, fmt::format("subgrid_flux_{}", "xyz"[axis]),
                    subgrid_covariance(site_, u, theta, points, filter, target));
    }
    write_with_mean(field, std::move(theta));
    writer_.write(
        field, "dissipation",
        filtered_dissipation(site_, std::move(held), diffusivity, points, filter, target));
  }

  const Site& site_;
  FieldFileReader& input_;
  const ExtractOptions& options_;
  const Selection& selection_;
  ExtractWriter writer_;
  std::vector<HeldField> velocity_;  // only for the subgrid terms
  double reading_seconds_ = 0;
};

}  // namespace
}  // namespace batchelor::extraction

void batchelor::extract_file(const World& world, const ExtractOptions& options) {
  using namespace extraction;
  const Real3 length = [&] {
    FieldFileReader header(world, options.file, "");
    return stored_length(header);
  }();
  // With the length, the reader places another tool's arrays by their coordinates.
  FieldFileReader input(world, options.file, "", {.length = length});
  const Selection selection(input, options, length);
  on_root(world, [&] {
    check_output(options);
    return "";
  });
  Runtime runtime(world, options.device, {});
  for (const std::string& warning : runtime.warnings()) warn(world, warning);
  say(world, fmt::format("device: {}\n", runtime.device_report()));
  const std::unique_ptr<Stream> stream = runtime.device().make_stream(Priority::normal);
  const Site site{world, runtime, *stream, length};
  Extraction(site, input, options, selection).run();
}
