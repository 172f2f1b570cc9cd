#include <fmt/format.h>
#include <hdf5_hl.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "batchelor/device/host_memory.hpp"
#include "batchelor/io/fields/checkpoints.hpp"
#include "batchelor/io/fields/host_copy.hpp"
#include "batchelor/io/fields/statistics_file.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/io_thread.hpp"
#include "batchelor/io/text/series_file.hpp"
#include "io/scratch.hpp"

namespace batchelor::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Output = InScratch;

const std::vector<Column> columns{{"energy", 0.1}};
const std::string header = "step,time,dt,energy\n";

void touch(const fs::path& path) {
  fs::create_directories(path.parent_path());
  write_text(path, path.filename().string());
}

void no_warning(const std::string& text) { ADD_FAILURE() << text; }

// A row as a run writes it, at a time of a tenth of its step.
std::string row(Index step, const std::string& values = ",1.0000000000000000e+00") {
  return fmt::format("{},{:.16e},{:.16e}{}\n", step, double(step) / 10, 1.0, values);
}

TEST_F(Output, SeriesRowsHave17DigitsAndAreFlushed) {
  SeriesFile series(own / "series.csv", columns, {}, no_warning);
  series.append({Index{1} << 33, 1.0 / 3, 0.5, columns});
  EXPECT_EQ(read_text(own / "series.csv"),
            header +
                "8589934592,3.3333333333333331e-01,5.0000000000000000e-01,"
                "1.0000000000000001e-01\n");
}

TEST_F(Output, SeriesIsCutBackToWholeRows) {
  const fs::path path = own / "series.csv";
  const std::string rows = header + row(0, ",-inf") + row(10, ",-4.9406564584124654e-324");
  const auto cut = [&](const std::string& text, const SeriesMark& mark) {
    write_text(path, text);
    const SeriesFile series(path, columns, mark, no_warning);
    return read_text(path);
  };
  EXPECT_EQ(cut(rows + row(20) + row(30), {19, 1.9}), rows);
  EXPECT_EQ(cut(rows + row(20), {.step = 20, .time = 2, .keeps_row = false}), rows);
  EXPECT_EQ(cut(header + row(20), {.step = 20, .time = 2, .keeps_row = false}), header + row(20));
  EXPECT_EQ(cut(rows + "20,2.00", {20, 2}), rows);
  EXPECT_EQ(cut(rows + "2", {10, 1}), rows);  // the start of step 20, and no row of step 2
  EXPECT_EQ(cut(rows + std::string(40, '\0'), {10, 1}), rows);
  EXPECT_EQ(cut(header, {10, 1}), header);

  write_text(path, rows);
  SeriesFile(path, columns, {10, 1}, no_warning).append({10, 1, 1, columns});
  EXPECT_EQ(read_text(path), rows);
}

TEST_F(Output, SeriesKeepsEveryColumnThatItHasHad) {
  const fs::path path = own / "series.csv";
  const std::string one = ",1.0000000000000000e+00";
  const std::string two = ",2.0000000000000000e+00";
  write_text(path, "step,time,dt,old,energy\n" + row(10, one + two) + row(20, two + two));
  const std::vector<Column> now{{"new", -NAN}, {"energy", 1}};
  SeriesFile series(path, now, {10, 1}, no_warning);
  series.append({20, 2, 1, now});
  series.append({30, 3, 1, {{"newer", 2}}});
  EXPECT_EQ(read_text(path),
            "step,time,dt,old,energy,new,newer\n" + row(10, one + two + ",nan,nan") +
                row(20, ",nan" + one + ",nan,nan") + row(30, ",nan,nan,nan" + two));
}

TEST_F(Output, ASeriesThatNoRunWroteIsKeptWhole) {
  int number = 0;
  for (const std::string& other : std::vector<std::string>{
           "step;time;dt\n0;0;0\n", "step,time,dt,energy\r\n", "step,time,dtmax\n", "",
           "step,time,dt,a,a\n", header + row(5, ",1"), header + row(5, ","), header + row(5, ""),
           header + "\n", header + "5,", header + row(20) + row(20)}) {
    write_text(own / "series.csv", other);
    std::string warning;
    const SeriesFile file(own / "series.csv", columns, {10, 1},
                          [&](const auto& text) { warning = text; });
    const std::string copy = fmt::format("series-{}.csv", ++number);
    EXPECT_THAT(warning, HasSubstr(copy));
    EXPECT_EQ(read_text(own / copy), other);
    EXPECT_EQ(read_text(own / "series.csv"), header);
  }
}

TEST_F(Output, ASeriesThatChangesBetweenRowsIsKeptWholeAndGoesOn) {
  const fs::path path = own / "series.csv";
  const std::vector<Column> one{{"energy", 1}};
  int warnings = 0;
  SeriesFile series(path, one, {}, [&](const auto& /*text*/) { ++warnings; });
  series.append({0, 0, 1, one});
  series.append({10, 1, 1, one});
  write_text(path, header + row(0));
  series.append({20, 2, 1, one});
  const std::string with_gap = header + row(0) + row(20);
  write_text(path, with_gap + row(50));
  series.append({30, 3, 1, one});
  EXPECT_EQ(warnings, 2);
  EXPECT_EQ(read_text(own / "series-1.csv"), header + row(0));
  EXPECT_EQ(read_text(own / "series-2.csv"), with_gap + row(50));
  EXPECT_EQ(read_text(path), with_gap + row(30));
}

TEST(IoThread, RunsTasksInOrderOnItsOwnThreadAndCommunicator) {
  std::vector<double> sums;
  const auto task = [&sums, main = std::this_thread::get_id()](double value) {
    return [&sums, main, value](const World& own) {
      EXPECT_NE(std::this_thread::get_id(), main);
      std::array sum{value};
      own.all_reduce(sum, Combine::sum);
      sums.push_back(sum[0] / own.size());
    };
  };
  {
    IoThread io(world());
    for (const double value : {1, 2, 3, 4, 5}) {
      io.submit(task(value));
      world().barrier();
    }
    io.drain();
    EXPECT_THAT(sums, ElementsAre(1, 2, 3, 4, 5));
    io.submit(task(6));
  }
  EXPECT_EQ(sums.back(), 6);
}

TEST(IoThread, HoldsABoundedNumberOfTasks) {
  std::atomic<std::size_t> finished = 0;
  IoThread io(world());
  for (std::size_t submitted = 1; submitted <= 3 * IoThread::capacity; ++submitted) {
    io.submit([&](const World&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ++finished;
    });
    EXPECT_LE(submitted - finished, IoThread::capacity);
  }
}

TEST_F(Output, AHostCopyIsWrittenAsItWasTakenWhileTheFieldMovesOn) {
  const Box whole{{}, {5, 4, 3}};
  const Box local = whole.part(1, world().rank(), world().size());
  int state = 0;
  const Save save = [&](ArchiveWriter& archive) {
    archive.write_integer("/restart", "state", state);
    archive.write_array("/field", whole.count, local, [&](const View<double>& piece) {
      EXPECT_GT(state, 0);  // allocating asks for no values
      std::fill_n(piece.data, piece.box.volume(), state);
    });
  };
  const OutputDirectory directory(shared / "run");
  const Checkpoints checkpoints(world(), directory, "deck", 3, {});
  HostCopy copy(runtime().device(), save);
  IoThread io(world());
  for (state = 1; state <= 3; ++state) {
    io.drain();
    copy.take(save);
    io.submit([&, step = state](const World& own) {
      checkpoints.write(own, step, Retention::rolling,
                        [&](ArchiveWriter& archive) { copy.replay(archive); });
    });
  }
  io.drain();
  for (const int step : {1, 2, 3}) {
    FieldFileReader reader(world(), directory.checkpoint(step), "");
    EXPECT_EQ(reader.read_integer("/restart", "state"), step);
    reader.read_array("/field", whole.count, whole, [&](const View<const double>& piece) {
      EXPECT_EQ(std::count(piece.data, piece.data + whole.volume(), step), whole.volume());
    });
  }
}

TEST_F(Output, HostMemoryIsBoundedByEveryControlGroupAbove) {
  const auto put = [&](const fs::path& path, const std::string& text) {
    fs::create_directories((own / path).parent_path());
    write_text(own / path, text);
  };
  put("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 100 kB\n");
  EXPECT_EQ(available_host_bytes(own), 102400);
  put("proc/self/cgroup", "0::/job/task\n");
  put("sys/fs/cgroup/job/task/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "50000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 8000\nfile 40000\nshmem 2000\n");
  EXPECT_EQ(available_host_bytes(own), 40000);
  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "30000\n");
  put("sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_cache 9000\ntotal_rss 5000\n");
  EXPECT_EQ(available_host_bytes(own), 25000);
}

TEST_F(Output, StatisticsOfEveryDimensionAreGatheredFromTheRanks) {
  const std::array<Index3, 5> shapes{{{1, 1, 1}, {7, 1, 1}, {2, 5, 1}, {300, 250, 1}, {4, 3, 2}}};
  const std::array dimensions{0, 1, 2, 2, 3};
  Sample sample{.step = 12};
  for (std::size_t n = 0; n < shapes.size(); ++n) {
    const Box whole{{}, shapes[n]};
    const Box local = whole.part(0, world().rank(), world().size());
    const HostField<double> values(local, [&](const Index3& i) {
      return double(i[0] + whole.count[0] * (i[1] + whole.count[1] * i[2]));
    });
    sample.datasets.push_back(
        {"/group/" + std::to_string(n), dimensions[n], whole.count, local, values.values});
  }
  write_statistics(world(), shared / "sample.h5", sample, {.piece_points = 97});

  const hdf5::Handle file(
      H5Fopen((shared / "sample.h5").c_str(), H5F_ACC_RDONLY, hdf5::serial_access()), "open");
  for (const Dataset& dataset : sample.datasets) {
    std::vector<hsize_t> extents(dataset.dimensions);
    int found_dimensions = -1;
    ASSERT_GE(H5LTget_dataset_ndims(file, dataset.path.c_str(), &found_dimensions), 0);
    ASSERT_EQ(found_dimensions, dataset.dimensions);
    ASSERT_GE(H5LTget_dataset_info(file, dataset.path.c_str(), extents.data(), nullptr, nullptr),
              0);
    ASSERT_TRUE(std::equal(extents.rbegin(), extents.rend(), dataset.shape.begin()));
    std::vector<double> expected(Box{{}, dataset.shape}.volume());
    std::iota(expected.begin(), expected.end(), 0);
    std::vector<double> found(expected.size());
    ASSERT_GE(H5LTread_dataset_double(file, dataset.path.c_str(), found.data()), 0);
    EXPECT_EQ(found, expected) << dataset.path;
  }
}

TEST_F(Output, OnlyTheRunsOwnFilesAreListedAndRemoved) {
  const OutputDirectory directory(own);
  fs::create_directories(own / "checkpoints");
  EXPECT_TRUE(directory.holds_nothing());
  const std::vector<fs::path> others{own / "notes.partial", own / "checkpoints/step-12.h5",
                                     own / "checkpoints/step-00000012-copy.h5",
                                     own / "timing/plot.json"};
  for (const fs::path& path : others) touch(path);
  EXPECT_TRUE(directory.holds_nothing());
  for (const Index step : {100000000, 99999999, 120}) touch(directory.checkpoint(step));
  EXPECT_FALSE(directory.holds_nothing());
  touch(partial_name(directory.checkpoint(100000001)));
  touch(directory.series());
  touch(directory.statistics(7));
  touch(partial_name(directory.statistics(8)));
  EXPECT_THAT(directory.checkpoints(), ElementsAre(own / "checkpoints/step-00000120.h5",
                                                   own / "checkpoints/step-99999999.h5",
                                                   own / "checkpoints/step-100000000.h5"));
  directory.remove_results();
  directory.remove_partial_files();
  std::vector<fs::path> left;
  for (const auto& entry : fs::recursive_directory_iterator(own)) {
    if (entry.is_regular_file()) left.push_back(entry);
  }
  EXPECT_THAT(left, ::testing::UnorderedElementsAreArray(others));
}

TEST_F(Output, EarlierTimingsAreShelvedInOrder) {
  const OutputDirectory directory(own);
  for (const char* text : {"first", "second", "third"}) {
    directory.shelve_timing();
    write_text(directory.timing(), text);
  }
  EXPECT_EQ(read_text(own / "timing/job-0001.json"), "first");
  EXPECT_EQ(read_text(own / "timing/job-0002.json"), "second");
  EXPECT_EQ(read_text(own / "timing.json"), "third");
}

TEST_F(Output, OnlySurplusRollingCheckpointsAreRemovedAcrossJobs) {
  const OutputDirectory directory(shared / "run");
  const auto nothing = [](ArchiveWriter&) {};
  Checkpoints first_job(world(), directory, "first deck", 2, {});
  if (world().is_root()) touch(directory.checkpoint(0));  // unreadable
  first_job.write(world(), 1, Retention::rolling, nothing);
  first_job.write(world(), 2, Retention::permanent, nothing);
  first_job.write(world(), 3, Retention::rolling, nothing);
  Checkpoints second_job(world(), directory, "second deck", 2, {});
  second_job.write(world(), 4, Retention::rolling,
                   [&](ArchiveWriter&) { EXPECT_TRUE(fs::exists(directory.checkpoint(1))); });
  EXPECT_THAT(directory.checkpoints(),
              ElementsAre(directory.checkpoint(0), directory.checkpoint(2), directory.checkpoint(3),
                          directory.checkpoint(4)));
  FieldFileReader reader(world(), directory.checkpoint(4), "");
  EXPECT_EQ(stored_deck(reader), "second deck");
}

}  // namespace
}  // namespace batchelor::testing
