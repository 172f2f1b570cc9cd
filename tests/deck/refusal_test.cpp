// Bad decks: each gets one line with file, line, key and cause.
#include <fmt/format.h>

#include "deck/deck_file.hpp"

namespace batchelor::testing {
namespace {

// Pairs of an input and how its message begins.
using Cases = std::vector<std::pair<std::string, std::string>>;

void expect_start(const std::string& message, const std::string& start) {
  EXPECT_EQ(message.substr(0, start.size()), start) << message;
  EXPECT_EQ(message.find('\n'), std::string::npos) << message;
}

std::string edited(const std::string& from, const std::string& to) {
  return std::string(least_deck).replace(least_deck.find(from), from.size(), to);
}

class BadDeck : public DeckFile {
 protected:
  void expect_in_file(const Cases& cases) {
    for (const auto& [text, start] : cases) expect_start(refusal(text), "case.toml" + start);
  }

  // The message must name the override's key, followed by the cause.
  void expect_in_override(const Cases& cases) {
    for (const auto& [assignment, cause] : cases) {
      const std::string key = assignment.substr(0, assignment.find('='));
      expect_start(refusal(least_deck + "[scalars.a]\nschmidt = 1", {assignment}),
                   fmt::format("--set: {}: {}", key, cause));
    }
  }
};

TEST_F(BadDeck, UnknownKeys) {
  const std::string nearest = "unknown key; the nearest valid one is ";
  expect_in_file({
      {edited("viscosity", "viscocity"), ":6: flow.viscocity: " + nearest + "`viscosity`"},
      {edited("viscosity", "Viscosity"), ":6: flow.Viscosity: unknown key; keys are lower case"},
      {edited("[grid]", "[gird]"), ":3: gird: " + nearest + "`grid`"},
      {edited("kind", "knd"), ":7: flow.initial.knd: " + nearest + "`kind`"},
      {edited("seed", "peak"), ":7: flow.initial.peak: " + nearest + "`peak_wavenumber` (kind"},
      {least_deck + "[scalar.dye]", ":8: scalar: " + nearest + "`scalars`"},
      {least_deck + "nu = 1", ":8: flow.nu: " + nearest + "`drag` (of viscosity, dealias,"},
      {least_deck + "DEALIAS = 1", ":8: flow.DEALIAS: unknown key; keys are lower case"},
      {least_deck + "cfl = 1",
       ":8: flow.cfl: unknown key in this table; the nearest valid one is `time.cfl`"},
      {least_deck + R"("a\nb" = 1)", R"(:8: flow."a\nb": unknown key)"},
  });
  expect_in_override({{"time.max_step=1", nearest + "`max_steps`"}});
  expect_start(refusal(least_deck, {"flow.initial.seed=1", "flow.initial.kind=rest"}),
               "--set: flow.initial.seed: unknown key");
  expect_start(refusal(edited("seed", "sead"), {"flow.initial.kind=random"}),
               "case.toml:7: flow.initial.sead: unknown key");
}

TEST_F(BadDeck, MissingKeys) {
  expect_in_file({
      {"", ": grid: required"},
      {edited("points = 16", ""), ":3: grid.points: required"},
      {edited("end = 1", "dt = 1"), ":1: time.end: required"},
      {edited("viscosity = 0.1", ""), ":5: flow.viscosity: required"},
      {edited("initial", "forcing"), ":5: flow.initial: required"},
      {edited("random", "file"), ":7: flow.initial.path: required"},
      {least_deck + "forcing = { power = 1 }", ":8: flow.forcing.kind: required"},
      {least_deck + "[scalars.dye]", ":8: scalars.dye.schmidt: required"},
  });
  expect_in_override({{"flow.initial.kind=file", "this kind requires flow.initial.path"}});
}

TEST_F(BadDeck, Syntax) {
  expect_in_file({
      {edited("0.1", "1d-3"), ":6: flow.viscosity: a Fortran exponent"},
      {edited("0.1", "1.5D0"), ":6: flow.viscosity: a Fortran exponent"},
      {edited("0.1", "0,1"), ":6: flow.viscosity: a decimal comma"},
      {edited("0.1", ".1"), ":6: flow.viscosity: a decimal point needs a digit"},
      {edited("seed = 7", "energy = 0,5"), ":7: flow.initial: a decimal comma"},
      {least_deck + "viscosity = 1  # was 1d-3", ":8: flow.viscosity: Error while parsing"},
      {edited("\"random\"", "random"), ":7: flow.initial: a word needs \"quotes\""},
      {least_deck + "[output", ":8: Error while parsing"},
      {"\x89HDF\r\n\x1a\n", ":1: "},
  });
  expect_in_override({{"flow.viscosity=1d-3", "a Fortran exponent"},
                      {"flow.viscosity=0,1", "a decimal comma"},
                      {"grid.points=[8, 8", "Error while parsing"},
                      {"time.end=", "no value"},
                      {"time.end=1\nx=2", "a value is one line"},
                      {"time.end.x=1", "time.end is not a table"}});
  for (const char* assignment : {"time.end", "=1", "time..end=1"}) {
    expect_start(refusal(least_deck, {assignment}),
                 fmt::format("--set: \"{}\": expected KEY=VALUE", assignment));
  }
}

TEST_F(BadDeck, WrongTypes) {
  expect_in_file({{edited("0.1", "\"0.1\""),
                   ":6: flow.viscosity: expected a number, found the string \"0.1\""}});
  expect_in_override({{"grid.points=16.5", "expected a whole number, found 16.5"},
                      {"flow.viscosity=low", "expected a number, found the string \"low\""},
                      {"grid.points=true", "expected a whole number, found true"},
                      {"grid.points=[8, 8]", "expected three numbers [x, y, z], found a list of 2"},
                      {"scalars.a.mean_gradient=[0,5, 0, 1]",
                       "expected three numbers [x, y, z] with no decimal comma"},
                      {"scalars.a.mean_gradient=1", "expected three numbers"},
                      {"scalars.b=1", "expected a table"},
                      {"flow.forcing=none", "expected a table such as { kind = "},
                      {"parallel.overlap=1", "expected true or false"},
                      {"parallel.timeout=10:00", "expected \"HH:MM:SS\""},
                      {"checkpoint.wall_interval=1:60:00", "expected \"HH:MM:SS\""},
                      {"checkpoint.mpi_hints.a=[1]", "expected a string, a whole number"},
                      {"output.directory=3", "expected a string"}});
}

TEST_F(BadDeck, ImpossibleValues) {
  expect_in_file({
      {edited("end = 1", "end = 1\ncfl = 1\ndt = 1"), ":4: time.dt: give either"},
  });
  expect_in_override({
      {"grid.points=[8, 9, 8]", "must be even, not 9"},
      {"grid.points=2", "must be at least 4, not 2"},
      {"grid.length=0", "must be greater than 0"},
      {"flow.viscosity=-1e-3", "must be at least 0, not -0.001"},
      {"flow.viscosity=nan", "expected a finite number"},
      {"time.end=inf", "expected a finite number"},
      {"time.max_steps=1e300", "must be at most"},
      {"time.dt=0", "must be greater than 0"},
      {"flow.initial.kind=vortex",
       "\"vortex\" is not one of rest, taylor-green, abc, random, file"},
      {"parallel.transport=MPI", "\"MPI\" is not one of auto, nccl, mpi; words are lower case"},
      {"scalars.a.schmidt=0", "must be greater than 0"},
      {"scalars.a.refine=0", "must be at least 1"},
      {"output.directory=''", "must not be empty"},
      {"output.directory=caf\xE9", "TOML cannot hold this text"},
      {"output.directory='a\tb'", R"("a\tb" has a control character)"},
      {"output.series_every=0", "must be greater than 0"},
      {"output.statistics_interval=0", "must be greater than 0"},
      {"output.statistics=['pdfs', 'spectrum']",
       "unknown group \"spectrum\"; the nearest valid one is `spectra`"},
      {"output.statistics=[]", "name at least one of spectra, "},
      {"output.statistics=spectra", "expected a list"},
      {"output.statistics=[1]", "expected a string"},
      {"checkpoint.keep=0", "must be greater than 0"},
      {"checkpoint.wall_interval=00:00:00", "must be greater than 0"},
      {"parallel.layout=[1, 0, 1]", "must be at least 1"},
      {"parallel.layout=[2048, 1024, 1024]", "MPI allows at most"},
      {"parallel.flow_ranks=-1", "must be at least 0"},
      {"parallel.flow_ranks=4294967296", "must be at most 2147483647"},
  });
}

TEST_F(BadDeck, Copies) {
  const auto copies = [](const char* a_of, const char* b) {
    return fmt::format(
        "{}[scalars]\na = {{ schmidt = 1, initial = {{ kind = 'copy', of = '{}' }} }}\n"
        "b = {{ schmidt = 1, {} }}",
        least_deck, a_of, b);
  };
  EXPECT_EQ(refusal(copies("b", "start_time = 0")), "accepted");
  expect_in_file({
      {copies("c", "refine = 1"), ":9: scalars.a.initial.of: there is no scalar named \"c\""},
      {copies("b", "start_time = 2"), ":9: scalars.a.initial.of: b starts at time 2"},
      {copies("a", "refine = 1"), ":9: scalars.a.initial.of: the copies form a cycle: a -> a"},
      {copies("b", "initial = { kind = 'copy', of = 'a' }"),
       ":10: scalars.b.initial.of: the copies form a cycle: a -> b -> a"},
  });
}

TEST_F(BadDeck, NamesThatCouldBreakAFile) {
  for (const char* name : {"", "..", "a/b", "a,b", "a.b", "<a>", "a b", "a\\n", "é"}) {
    expect_start(refusal(fmt::format("{}[scalars.\"{}\"]\nschmidt = 1", least_deck, name)),
                 fmt::format("case.toml:8: scalars.\"{}\": a scalar's name is", name));
  }
  expect_in_override({{"scalars.-a={}", "a scalar's name is"},
                      {"scalars." + std::string(65, 'a') + "={}", "a scalar's name is"}});
}

TEST_F(BadDeck, Limits) {
  EXPECT_EQ(refusal(least_deck, {"grid.points=4096", "scalars.a={schmidt=1, refine=16}"}),
            "accepted");
  expect_in_override({{"grid.points=65538", "a grid of 65538 x 65538 x 65538 exceeds"},
                      {"grid.points=[4, 4, 1048578]", "must be at most 1048576"},
                      {"scalars.a.refine=1048576", "a grid of 16777216 x"},
                      {"scalars.a.refine=9223372036854775807", "must be at most"}});
  std::string crowd = least_deck + "[scalars]\n";
  for (int index = 0; index < 1000; ++index) crowd += fmt::format("s{}.schmidt = 1\n", index);
  EXPECT_EQ(refusal(read(crowd).text), "accepted");
  expect_in_file({{crowd + "last.schmidt = 1", ":1009: scalars.last: a deck may have at most 1000"},
                  {least_deck + std::string(1 << 20, '\n'), ": cannot read the deck: it has"},
                  {least_deck + std::string(8193, '#'), ":8: a line may have at most 8192"}});
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST_F(BadDeck, Nesting) {
  const std::string brackets = "Error while parsing value: exceeded maximum nested value depth";
  const std::string dots = "a dotted key may have at most 16 parts";
  const std::string long_key = repeated("a.", 4000) + "a";
  expect_in_file({
      {"x=" + repeated("[\n{" + long_key + "=", 120) + "[\n1" + repeated("]}\n", 120) + "]",
       ":2: " + dots},
      {"x=" + repeated("[\n", 9000), ":257: " + brackets},
      {"x=" + repeated("{a=", 300), ":1: x: " + brackets},
      {"x={b=1.5," + long_key + "=1}", ":1: " + dots},
      {"x=1\n[" + long_key + "]", ":2: " + dots},
      {"[[" + repeated("'a'.", 16) + "a]]", ":1: " + dots},
      {repeated(R"("\",=" . '#\' . )", 8) + "a=1", ":1: " + dots},
      // The deepest tables that the parser is given.
      {"x=" + repeated("{" + repeated("a.", 15) + "a=", 120) + "1" + repeated("}", 120),
       ":1: a key, with its tables' names, may have"},
  });
  expect_in_override({
      {"time.end=" + repeated("[", 4000), brackets},
      {"time.end={" + long_key + "=1}", dots},
  });
  expect_start(refusal(least_deck, {"a.a.a.a.a.a.a.a.a=1"}), "--set: a: unknown key");
  EXPECT_NE(refusal(least_deck, {long_key + "=1"}).find("at most 512 bytes"), std::string::npos);
  const std::string harmless = repeated("[{.", 20);
  EXPECT_EQ(
      refusal(fmt::format("{}# {}\n[output]\ndirectory = '{}'", least_deck, harmless, harmless)),
      "accepted");
  EXPECT_EQ(refusal(least_deck, {"output.directory=a" + harmless}), "accepted");
}

TEST_F(BadDeck, Crowds) {
  std::string reactions = least_deck + "[reactions]\n";
  for (int index = 0; index <= 4000; ++index) {
    reactions += fmt::format("r{} = {{ kind = 'decay', scalar = 'a', rate = 1 }}\n", index);
  }
  std::string hints = least_deck + "[checkpoint.mpi_hints]\n";
  for (int index = 0; index < 1000; ++index) hints += fmt::format("hint{} = 1\n", index);
  std::string keys;
  for (int index = 0; index <= 50'000; ++index) keys += fmt::format("k{}=1\n", index);
  expect_in_file({{reactions, ":4009: reactions.r4000: a deck may have at most 4000"},
                  {hints, ":8: checkpoint.mpi_hints: must fit on one line"},
                  {least_deck + keys, ":8: flow.k0: unknown key"},
                  {std::string(513, 'a') + "=1", ":1: a key, with its tables' names, may have"}});
  expect_in_override({{"checkpoint.mpi_hints={" + std::string(255, 'a') + "=1}", "a hint may"}});
  expect_start(refusal(least_deck, Overrides(2001, "time.end=1")), "--set: a command may have");
}

TEST_F(BadDeck, ADurationWithoutQuotes) {
  const auto limit = [](const char* text) {
    return edited("end = 1", fmt::format("end = 1\nwall_limit = {}", text));
  };
  const std::string start = ":3: time.wall_limit: a duration needs quotes: write ";
  expect_in_file({{limit("48:00:00"), start + "\"48:00:00\""},
                  {limit("1:30:00"), start + "\"1:30:00\""},
                  {limit("2-00:00:00"), start + "\"2-00:00:00\""},
                  {limit("90:00"), start + "\"HH:MM:SS\""}});
  EXPECT_EQ(refusal(limit("01:00:00")), "accepted");
}

TEST_F(BadDeck, NoFile) {
  const auto directory = write("", "directory/case.toml").parent_path();
  expect_start(refusal_of(folder / "none.toml"), "none.toml: cannot read the deck: No such file");
  expect_start(refusal_of(directory), "directory: cannot read the deck: Is a directory");
}

TEST_F(BadDeck, AGridThatAdapts) {
  const auto why = [&](const std::string& keys) {
    return refusal(least_deck + "[scalars.a]\nschmidt = 1\n" + keys);
  };
  expect_start(why("refine = 'Auto'"),
               "case.toml:10: scalars.a.refine: expected a whole number or");
  expect_start(why("refine = 'auto'\nmin_refine = 3\nmax_refine = 2"),
               "case.toml:12: scalars.a.max_refine: must be at least 3");
  expect_start(why("refine = 'auto'\nmax_refine = 2\ninitial_refine = 3"),
               "case.toml:12: scalars.a.initial_refine: must be at most 2");
}

}  // namespace
}  // namespace batchelor::testing
