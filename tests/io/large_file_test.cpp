// What matters once files are large and ranks are many. This program stands between the libraries
// and the system, to count the calls that MPI-IO makes.
#include <dlfcn.h>
#include <fmt/format.h>

#include "batchelor/comm/decomposition.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "batchelor/io/hdf5/mpi_file.hpp"
#include "io/scratch.hpp"

namespace {

struct Calls {
  double all_to_alls = 0;
  double written_bytes = 0;
  double reads = 0;
} calls;

// The layouts of the directories of a pretended Lustre. An empty one stands for none.
std::map<std::string, std::string> lustre;

template <class Result, class... Arguments>
Result pass_on(const char* call, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, call))(arguments...);
}

}  // namespace

extern "C" {

ssize_t getxattr(const char* path, const char* name, void* value, size_t size) {
  const bool on_lustre = std::string(name) == "lustre.lov" && lustre.contains(path);
  errno = on_lustre ? ENODATA : EOPNOTSUPP;
  if (!on_lustre || lustre[path].empty()) return -1;
  return ssize_t(lustre[path].copy(static_cast<char*>(value), size));
}

int PMPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  ++calls.all_to_alls;
  return pass_on<int>("PMPI_Alltoall", sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype,
                      comm);
}

ssize_t counted_pwrite(int file, const void* data, size_t size, off_t at) asm("pwrite");
ssize_t counted_pwrite(int file, const void* data, size_t size, off_t at) {
  calls.written_bytes += double(size);
  return pass_on<ssize_t>("pwrite", file, data, size, at);
}

ssize_t counted_pread(int file, void* data, size_t size, off_t at) asm("pread");
ssize_t counted_pread(int file, void* data, size_t size, off_t at) {
  ++calls.reads;
  return pass_on<ssize_t>("pread", file, data, size, at);
}

}  // extern "C"

namespace batchelor::testing {
namespace {

Index offset_of(const Index3& i, const Index3& shape) {
  return i[0] + shape[0] * (i[1] + shape[1] * i[2]);
}

// The ranks' parts fill the span from the first of their points to the last.
void expect_stretches_in_order(const Index3& shape, const Box& box, Index limit) {
  double done = 0;
  for (const auto& [piece, part, stretch] : plan_transfers(world(), shape, box, limit)) {
    EXPECT_TRUE(stretch);
    EXPECT_LE(part.volume(), most_pieces_in_a_call * limit);
    const Index3 last{part.end(0) - 1, part.end(1) - 1, part.end(2) - 1};
    std::array<double, 2> ends{-1e300, -1e300};
    if (!part.empty())
      ends = {-double(offset_of(part.first, shape)), double(offset_of(last, shape))};
    world().all_reduce(ends, Combine::maximum);
    std::array points{double(part.volume())};
    world().all_reduce(points, Combine::sum);
    EXPECT_EQ(-ends[0], done);
    done += points[0];
    EXPECT_EQ(ends[1], done - 1);
  }
  EXPECT_EQ(done, double(Box{{}, shape}.volume()));
}

TEST(CollectiveTransfers, EachMoveOneStretchOfTheFile) {
  if (world().size() != 4) GTEST_SKIP() << "needs four ranks";
  for (const Index3& layout : {Index3{2, 2, 1}, {1, 2, 2}, {2, 1, 2}, {4, 1, 1}}) {
    const Box box = Decomposition({9, 5, 7}, 4, {.layout = layout}).block(world().rank());
    for (const Index limit : {1, 5, 30, 1000}) expect_stretches_in_order({9, 5, 7}, box, limit);
  }
  const Index3 huge{8192, 8192, 8192};
  expect_stretches_in_order(
      huge, Decomposition(huge, 4, {.layout = {{1, 2, 2}}}).block(world().rank()), Index{1} << 32);
}

class LargeFile : public InScratch {
 protected:
  static constexpr Index3 shape{64, 64, 64};
  static constexpr Index bytes = shape[0] * shape[1] * shape[2] * 8;

  std::filesystem::path path() const { return shared / "field.h5"; }

  // Four aggregators, whose buffers take 16 rounds for the array.
  Calls write(const Index3& layout, Index pieces, Index expected_bytes = 0) {
    const Box box = Decomposition(shape, world().size(), {.layout = layout}).block(world().rank());
    const MpiHints hints{{"cb_nodes", "4"},
                         {"cb_config_list", "*:4"},
                         {"cb_buffer_size", std::to_string(bytes / 4 / 16)}};
    FieldFileWriter writer(world(), path(), {hints, expected_bytes, box.volume() / pieces});
    writer.write_integer("/restart", "count", 1);
    calls = {};
    writer.write_array("/theta", shape, box, [](const View<double>& piece) {
      std::fill_n(piece.data, piece.box.volume(), 1.5);
    });
    const Calls made = calls;
    writer.commit();
    return made;
  }
};

TEST_F(LargeFile, PiecesKeepEveryAggregatorAtWorkAndAddFewAllToAlls) {
  if (world().size() != 4) GTEST_SKIP() << "needs four ranks";
  if (!mpi_version().starts_with("MPICH")) GTEST_SKIP() << "counts the calls of MPICH's ROMIO";
  for (const Index3& layout : {Index3{2, 2, 1}, {1, 2, 2}, {1, 1, 4}}) {
    const Calls whole = write(layout, 1);
    const Calls in_pieces = write(layout, 16);
    EXPECT_EQ(in_pieces.written_bytes, bytes / 4);
    EXPECT_LE(in_pieces.all_to_alls, 2 * whole.all_to_alls);
    EXPECT_EQ(whole.all_to_alls > 0, layout[2] < 4);  // each slab is one stretch already
    if (!world().is_root()) continue;
    fmt::print("all-to-alls in one piece and in 16: {} and {}\n", whole.all_to_alls,
               in_pieces.all_to_alls);
  }
}

TEST_F(LargeFile, OnlyTheRootReadsMetadata) {
  write({1, 1, world().size()}, 1);
  calls = {};
  FieldFileReader reader(world(), path(), "key");
  EXPECT_EQ(reader.read_integer("/restart", "count"), 1);
  EXPECT_EQ(reader.shape_of("/theta"), shape);
  reader.read_array("/theta", shape, world().is_root() ? Box{{}, shape} : Box{},
                    [](const View<const double>&) {});
  EXPECT_EQ(calls.reads > 0, world().is_root());
}

TEST_F(LargeFile, AlignsItsArraysToStripes) {
  const Index3 wide{2048, 1024, 1};  // as large as a stripe
  FieldFileWriter writer(world(), path(), {.expected_bytes = Index{1} << 40});
  writer.write_array(
      "/u", wide, Box{{}, wide}.part(1, world().rank(), world().size()),
      [](const View<double>& piece) { std::fill_n(piece.data, piece.box.volume(), 1); });
  writer.commit();
  const hdf5::Handle file(H5Fopen(path().c_str(), H5F_ACC_RDONLY, hdf5::serial_access()), "open");
  EXPECT_EQ(H5Dget_offset(hdf5::Handle(H5Dopen2(file, "/u", H5P_DEFAULT), "open")), 16 << 20);
}

TEST(Striping, FollowsTheSizeAndGivesWayToTheUser) {
  using ::testing::Pair;
  using ::testing::UnorderedElementsAre;
  constexpr Index gibibyte = Index{1} << 30;
  EXPECT_TRUE(default_hints(world(), {}, ".", gibibyte - 1).empty());
  EXPECT_EQ(array_alignment({}, gibibyte - 1), 1);
  for (const auto& [size, stripes] : {std::pair{1, "8"}, {20, "32"}, {4096, "64"}}) {
    EXPECT_THAT(
        default_hints(world(), {{"romio_cb_write", "enable"}}, ".", size * gibibyte),
        UnorderedElementsAre(Pair("striping_factor", stripes), Pair("striping_unit", "16777216")));
  }
  EXPECT_TRUE(default_hints(world(), {{"striping_factor", "0"}}, ".", 100 * gibibyte).empty());
  EXPECT_EQ(array_alignment({{"striping_unit", "1048576"}}, gibibyte), 1 << 20);
}

TEST(Striping, ReachesMpiUnderBothKindsOfName) {
  const MpiInfo info({{"striping_factor", "8"}, {"stripe_size", "1048576"}});
  for (const auto& [name, expected] : {std::pair{"striping_factor", "8"},
                                       {"stripe_width", "8"},
                                       {"striping_unit", "1048576"},
                                       {"stripe_size", "1048576"}}) {
    std::array<char, 32> value{};
    int found = 0;
    check_mpi(MPI_Info_get(info.get(), name, int(value.size()) - 1, value.data(), &found),
              "MPI_Info_get");
    EXPECT_STREQ(value.data(), expected) << name;
  }
}

using StripedDirectory = InScratch;

TEST_F(StripedDirectory, KeepsALayoutThatIsNotTheFileSystemsDefault) {
  const auto directory = std::filesystem::canonical(own);
  const auto has_defaults = [&](const char* of_root, const char* of_directory) {
    lustre = {{directory.parent_path(), of_root}, {directory, of_directory}};
    return !default_hints(world(), {}, directory, Index{1} << 30).empty();
  };
  EXPECT_TRUE(has_defaults("", ""));
  EXPECT_TRUE(has_defaults("1 stripe", ""));
  EXPECT_TRUE(has_defaults("1 stripe", "1 stripe"));
  EXPECT_FALSE(has_defaults("1 stripe", "256 stripes"));
  EXPECT_FALSE(has_defaults("", "256 stripes"));
  lustre.clear();
}

}  // namespace
}  // namespace batchelor::testing
