// Defines the commands and their options with CLI11, and runs the command that was given.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <iomanip>
#include <span>
#include <sstream>

#include "batchelor/app/commands.hpp"
#include "batchelor/app/launcher.hpp"
#include "batchelor/core/error.hpp"
#include "batchelor/extraction/extract.hpp"
#include "batchelor/io/fields/field_file.hpp"

namespace batchelor {
namespace {

constexpr int most_ranks = 1 << 20;

// The help leaves the limits out, since few users come near them. An error names them.
template <class Number>
CLI::Validator in_range(Number least, Number most) {
  return CLI::Range(least, most).description("");
}

void add_deck_options(CLI::App& command, std::string& deck, std::vector<std::string>& overrides) {
  command.add_option("DECK", deck, "The TOML file that describes the run")->required();
  command.add_option("--set", overrides, "Override a key of the deck; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

// Adds an option that takes one of several words. CLI11's own transformers would also accept, and
// show, the enumerators' numbers.
template <class Choice, class Target>
void add_choice(CLI::App& command, const std::string& flag, Target& target,
                const std::map<std::string, Choice>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(choices));
}

void add_device_option(CLI::App& command, DeviceChoice& device) {
  add_choice<DeviceChoice>(
      command, "--device", device,
      {{"auto", DeviceChoice::automatic}, {"gpu", DeviceChoice::gpu}, {"cpu", DeviceChoice::cpu}},
      "Where to compute; auto, the default, takes a GPU if there is one");
}

void add_staging_option(CLI::App& command, StagingChoice& staging) {
  add_choice<StagingChoice>(command, "--staging", staging,
                            {{"auto", StagingChoice::automatic},
                             {"always", StagingChoice::always},
                             {"never", StagingChoice::never}},
                            "As the deck's parallel.staging");
}

void add_new_command(CLI::App& app, const World& world, NewOptions& options) {
  CLI::App& command = *app.add_subcommand("new", "Print a commented deck for a standard problem");
  command
      .add_option("--case", options.problem,
                  "mixing, which is the default, blob, plume, stratified or fingers")
      ->type_name("NAME");
  const auto add_numbers = [&](const std::string& flag, const char* type, const char* help) {
    const auto store = [&options, flag](const std::vector<double>& numbers) {
      options.numbers[flag] = numbers;
    };
    command.add_option_function<std::vector<double>>(flag, store, help)
        ->type_name(type)
        ->delimiter(',');
  };
  add_numbers("--reynolds", "R", "all but fingers: the Taylor-scale Reynolds number");
  add_numbers("--schmidt", "S,...", "all but fingers: the Schmidt number; one scalar for each");
  add_numbers("--prandtl", "P,...",
              "stratified: the same as --schmidt; fingers: that of heat; default 7");
  add_numbers("--buoyancy-reynolds", "R", "stratified: epsilon / (nu N^2); default 10");
  add_numbers("--froude", "F",
              "stratified: epsilon / (N energy), in place of --reynolds; default 0.25");
  add_numbers("--tau", "T", "fingers: the diffusivity of salt over that of heat; default 0.01");
  add_numbers("--density-ratio", "R", "fingers: from 1 to 1 / tau; default 2");
  command.add_option("--kmax-eta-b", options.common.kmax_eta_b,
                     "The least resolution of a scalar; default 1.9");
  command
      .add_option("--seed", options.common.seed, "The seed of the random initial field; default 1")
      ->type_name("N")
      ->check(in_range(Index{0}, Index{1} << 53));
  command.callback([&] { new_command(world, options); });
}

void add_run_command(CLI::App& app, const World& world, RunOptions& options, Outcome& outcome) {
  CLI::App& run = *app.add_subcommand("run", "Run a deck, or resume it from its last checkpoint");
  add_deck_options(run, options.deck, options.overrides);
  run.add_option("--output", options.output, "The output directory, in place of the deck's")
      ->type_name("DIR");
  add_device_option(run, options.device);
  run.add_flag("--overwrite", options.overwrite, "Remove earlier results and start again");
  run.add_option("--from", options.from, "Continue another run's checkpoint, under this deck")
      ->type_name("FILE");
  run.callback([&] { outcome = run_command(world, options); });
}

void add_check_command(CLI::App& app, const World& world, CheckOptions& options) {
  CLI::App& check =
      *app.add_subcommand("check", "Validate a deck and print its plan; needs no GPU");
  add_deck_options(check, options.deck, options.overrides);
  options.ranks = world.size();
  check.add_option("--ranks", options.ranks, "The number of ranks to plan for")
      ->check(in_range(1, most_ranks));
  check
      .add_option("--machine", options.machine,
                  "The output of a calibration; by default an H100 is assumed")
      ->type_name("FILE");
  check.add_option("--gpu-memory", options.gpu_memory, "The size of one GPU, such as 40 or 80")
      ->type_name("GIB")
      ->check(in_range(3.0, 1e6));
  check.add_flag("--table", options.table,
                 "Also give the GPUs needed for 1024^3 to 16384^3 points");
  check.add_flag("--json", options.json, "Print the plan as JSON");
  check.callback([&] { check_command(world, options); });
}

void add_describe_command(CLI::App& app, const World& world, DescribeOptions& options) {
  CLI::App& describe =
      *app.add_subcommand("describe", "Explain the keys of a deck, or the columns of the series");
  describe.add_option("WHAT", options.what, "What to explain")
      ->check(CLI::IsMember({"keys", "columns"}))
      ->required();
  describe.add_option("PART", options.part, "Show only the names that contain this text");
  describe.add_flag("--json", options.json, "Print them as JSON");
  describe.callback([&] { describe_command(world, options); });
}

void add_analyze_command(CLI::App& app, const World& world, AnalyzeOptions& options) {
  CLI::App& analyze = *app.add_subcommand("analyze", "Write the statistics of a stored field file");
  analyze.add_option("FILE", options.file, "A checkpoint or another field file")->required();
  analyze.add_option("--output", options.output, "The directory to hold statistics/step-N.h5")
      ->type_name("DIR")
      ->required();
  analyze
      .add_option("--statistics", options.statistics,
                  fmt::format("The groups to compute, or `all`; by default {}",
                              fmt::join(options.statistics, ", ")))
      ->type_name("GROUP,...")
      ->delimiter(',');
  analyze
      .add_option("--max-order", options.max_order,
                  "The highest order of moments and structure functions")
      ->check(in_range(lowest_max_order, highest_max_order));
  add_choice<Dealias>(analyze, "--dealias", options.dealias,
                      {{"two-thirds", Dealias::two_thirds}, {"phase-shift", Dealias::phase_shift}},
                      "The velocity's modes, if FILE is no checkpoint; by default as in its deck");
  add_device_option(analyze, options.device);
  analyze.add_flag("--overwrite", options.overwrite, "Replace earlier statistics of this step");
  analyze.callback([&] { analyze_file(world, options); });
}

// The command line as a shell would take it, for the record.
std::string quoted_command(int argc, const char* const* argv) {
  std::ostringstream command("batchelor", std::ios::ate);
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    if (word.find_first_of(" \"'&;<>()|*?") == std::string_view::npos) {
      command << ' ' << word;
    } else {
      command << ' ' << std::quoted(word);
    }
  }
  return command.str();
}

void add_extract_command(CLI::App& app, const World& world, ExtractOptions& options) {
  constexpr Index most_points = Index{1} << 20;
  CLI::App& extract = *app.add_subcommand("extract", "Cut, filter or sample a stored field file");
  extract.add_option("FILE", options.file, "A checkpoint or another field file")->required();
  extract.add_option("--output", options.output, "The new file; its XDMF is written beside it")
      ->type_name("NEW.h5")
      ->required();
  extract
      .add_option("--fields", options.fields,
                  "Keep these of u, v, w and the scalars; by default all")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  extract.add_option("--box", options.box, "Keep the points from one corner up to the other")
      ->type_name("X0,Y0,Z0,X1,Y1,Z1")
      ->delimiter(',')
      ->allow_extra_args(false);
  extract
      .add_option("--points", options.points, "Put all fields on this grid over the whole domain")
      ->type_name("N|NX,NY,NZ")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(in_range(Index{2}, most_points));
  add_choice<FilterKind>(
      extract, "--filter", options.filter.kind,
      {{"gaussian", FilterKind::gaussian}, {"box", FilterKind::box}, {"sharp", FilterKind::sharp}},
      "Filter the fields first");
  CLI::Option* const filter = extract.get_option("--filter");
  filter->needs(
      extract.add_option("--width", options.filter.width, "The filter's width, as a length")
          ->needs(filter));
  extract.add_flag("--subgrid", options.subgrid, "Add the terms that the filter leaves unclosed")
      ->needs(filter);
  extract.add_flag("--allow-aliasing", options.allow_aliasing,
                   "Take the values on a coarser grid even if they alias");
  extract.add_option("--cubes", options.cubes, "Write this many cubes, from random places")
      ->check(in_range(1, 1'000'000));
  extract
      .add_option("--cube-points", options.cube_points,
                  "The points along a cube's side; default 32")
      ->check(in_range(Index{1}, most_points))
      ->needs("--cubes");
  extract.add_option("--seed", options.seed, "The seed of the cubes' places; default 1")
      ->check(in_range(Index{0}, Index{1} << 53))
      ->needs("--cubes");
  add_device_option(extract, options.device);
  extract.add_flag("--overwrite", options.overwrite, "Replace the new file if it exists");
  extract.callback([&, filter] {
    options.filter_name = filter->as<std::string>();
    extract_file(world, options);
  });
}

void add_verify_command(CLI::App& app, const World& world, std::string& file) {
  CLI::App& verify = *app.add_subcommand("verify", "Check a checkpoint's checksums");
  verify.add_option("FILE", file, "The checkpoint")->required();
  verify.callback([&] { verify_command(world, file); });
}

void add_selftest_command(CLI::App& app, const World& world, SelftestOptions& options) {
  CLI::App& selftest =
      *app.add_subcommand("selftest", "Check this machine's GPU, transports and HDF5");
  selftest.add_option("--output", options.output, "Where to try HDF5; by default here")
      ->type_name("DIR");
  add_device_option(selftest, options.device);
  add_staging_option(selftest, options.staging);
  selftest.callback([&] { selftest_command(world, options); });
}

void add_bench_command(CLI::App& app, const World& world, BenchOptions& options) {
  constexpr int most_points = 16384;
  BenchCase& common = options.common;
  CLI::App& bench = *app.add_subcommand("bench", "Time the solver beside its baselines");
  bench.add_option("--points", options.points, "The points along a side of the scalar's cube")
      ->type_name("N,...")
      ->delimiter(',')
      ->check(in_range(4, most_points));
  bench.add_option("--refine", options.refines, "Scalar points per flow point; default 8")
      ->type_name("N,...")
      ->delimiter(',')
      ->check(in_range(1, most_points));
  bench.add_option("--precision", options.precisions, "The scalar's precision")
      ->delimiter(',')
      ->check(CLI::IsMember({"double", "single"}));
  bench.add_option("--flow-precision", options.flow_precisions, "The flow's precision")
      ->delimiter(',')
      ->check(CLI::IsMember({"double", "single"}));
  bench.add_option("--cubes", common.cubes, "Make the box from this many cubes along each axis")
      ->type_name("X,Y,Z")
      ->delimiter(',')
      ->check(in_range(1, 64));
  bench.add_option("--machine", options.machine, "The model's figures; default: an H100")
      ->type_name("FILE");
  add_device_option(bench, common.device);
  bench
      .add_option("--loopback", options.loopback,
                  "Also send these axes' faces and transposes to this rank")
      ->check(CLI::IsMember({"x", "y", "z", "xy", "xz", "yz", "xyz"}));
  add_choice<TransportChoice>(bench, "--transport", common.parallel.transport,
                              {{"auto", TransportChoice::automatic},
                               {"nccl", TransportChoice::nccl},
                               {"mpi", TransportChoice::mpi}},
                              "What carries the loopback");
  add_staging_option(bench, common.parallel.staging);
  add_choice<TransformChoice>(bench, "--transforms", common.parallel.transforms,
                              {{"auto", TransformChoice::automatic},
                               {"fused", TransformChoice::fused},
                               {"library", TransformChoice::library}},
                              "How the flow is transformed");
  bench.add_option("--repeats", common.repeats, "Timings of which the median is taken; default 5")
      ->check(in_range(1, std::numeric_limits<int>::max()));
  bench.add_flag("--diagnostics", common.diagnostics, "Also time the budgets and the statistics");
  bench.add_flag("--couplings", common.couplings,
                 "Also time buoyancy, sources, particles and more");
  bench.add_flag("--long-steps", common.long_steps,
                 "Also time a long step, and a unit of time under each scheme");
  bench
      .add_option("--link-rate", options.link_rate,
                  "Limit the loopback to this many GB/s, and time only a long step on it")
      ->check(in_range(1e-3, 1e6))
      ->needs("--long-steps", "--loopback")
      ->excludes("--diagnostics", "--couplings");
  bench
      .add_flag("--tiles", options.tiles, "Time only a blob of dye, in tiles and in a dense array")
      ->excludes("--loopback", "--diagnostics", "--couplings", "--long-steps");
  bench.add_flag("--calibrate", options.calibrate, "Print the model's figures for this machine")
      ->excludes("--refine", "--precision", "--flow-precision", "--cubes", "--machine",
                 "--loopback", "--diagnostics", "--couplings", "--long-steps", "--transforms",
                 "--tiles");
  bench.add_flag("--json", options.json, "Print the results as JSON");
  bench.callback([&] { bench_command(world, options); });
}

}  // namespace

Outcome obey_command_line(const World& world, int argc, const char* const* argv) {
  CLI::App app("Direct numerical simulation of turbulent mixing at high Schmidt number",
               "batchelor");
  app.set_version_flag("--version", "batchelor " + code_version());
  app.require_subcommand(0, 1);
  Outcome outcome = Outcome::finished;
  NewOptions request;
  RunOptions run;
  CheckOptions check;
  DescribeOptions describe;
  AnalyzeOptions analyze;
  ExtractOptions extract{.command = quoted_command(argc, argv)};
  std::string verified;
  SelftestOptions selftest;
  BenchOptions bench;
  add_new_command(app, world, request);
  add_run_command(app, world, run, outcome);
  add_check_command(app, world, check);
  add_describe_command(app, world, describe);
  add_analyze_command(app, world, analyze);
  add_extract_command(app, world, extract);
  add_verify_command(app, world, verified);
  add_selftest_command(app, world, selftest);
  add_bench_command(app, world, bench);
  for (const char* command : {"run", "analyze", "extract", "verify", "selftest", "bench"}) {
    app.get_subcommand(command)->preparse_callback(
        [&](std::size_t /*arguments*/) { check_launcher(world); });
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {  // --help or --version
    if (world.is_root()) app.exit(help);
    return outcome;
  } catch (const CLI::ExtrasError&) {  // CLI11's own message lists the arguments backwards
    throw InputError(
        fmt::format("unexpected: {} (see --help)", fmt::join(app.remaining(true), " ")));
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (see --help)", error.what()));
  }
  if (app.get_subcommands().empty()) {
    throw InputError(
        "a command is required: new, run, check, describe, analyze, extract, verify, selftest or "
        "bench (see --help)");
  }
  return outcome;
}

}  // namespace batchelor
