#include <hdf5_hl.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "batchelor/device/host_memory.hpp"
#include "batchelor/io/checkpoints.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/host_copy.hpp"
#include "batchelor/io/io_thread.hpp"
#include "batchelor/io/series_file.hpp"
#include "batchelor/io/statistics_file.hpp"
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

TEST_F(Output, SeriesRowsHave17DigitsAndAreFlushed) {
  SeriesFile series(own / "series.csv", columns, 0);
  series.append({Index{1} << 33, 1.0 / 3, 0.5, columns});
  EXPECT_EQ(read_text(own / "series.csv"),
            header +
                "8589934592,3.3333333333333331e-01,5.0000000000000000e-01,"
                "1.0000000000000001e-01\n");
}

TEST_F(Output, SeriesIsCutBackToWholeRows) {
  const fs::path path = own / "series.csv";
  const std::string rows = header + "0,0,0,1\n10,1,1,1\n";
  const auto cut = [&](const std::string& text, Index keep_through) {
    write_text(path, text);
    const SeriesFile series(path, columns, keep_through);
    return read_text(path);
  };
  EXPECT_EQ(cut(rows + "20,2,1,1\n30,3,1,1\n", 19), rows);
  EXPECT_EQ(cut(rows + "20,2,1,1", 20), rows);
  EXPECT_EQ(cut(rows + "2", 10), rows);  // the start of step 20, and no row of step 2
  EXPECT_EQ(cut(rows + std::string(40, '\0') + "1,1\n", 10), rows);
  EXPECT_EQ(cut(header, 10), header);

  write_text(path, rows);
  SeriesFile(path, columns, 10).append({10, 1, 1, columns});
  EXPECT_EQ(read_text(path), rows);
}

TEST_F(Output, SeriesKeepsEveryColumnThatItHasHad) {
  const fs::path path = own / "series.csv";
  write_text(path, "step,time,dt,old,energy\n0,0,0,1,2\n10,1,1,3,4\n20,2,1,5,6\n");
  const std::vector<Column> now{{"new", -NAN}, {"energy", 1}};
  SeriesFile series(path, now, 10);
  series.append({20, 2, 1, now});
  series.append({30, 3, 1, {{"newer", 2}}});
  EXPECT_EQ(
      read_text(path),
      "step,time,dt,old,energy,new,newer\n0,0,0,1,2,nan,nan\n10,1,1,3,4,nan,nan\n"
      "20,2.0000000000000000e+00,1.0000000000000000e+00,nan,1.0000000000000000e+00,nan,nan\n"
      "30,3.0000000000000000e+00,1.0000000000000000e+00,nan,nan,nan,2.0000000000000000e+00\n");
}

TEST_F(Output, ASeriesThatNoRunWroteIsLeftAlone) {
  for (const std::string other :
       {"step;time;dt\n0;0;0\n", "step,time,dt,energy\r\n5,0,0,1\r\n", "step,time,dtmax\n", ""}) {
    write_text(own / "series.csv", other);
    EXPECT_THAT(refusal([&] { SeriesFile(own / "series.csv", columns, 0); }), HasSubstr("header"));
    EXPECT_EQ(read_text(own / "series.csv"), other);
  }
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
