#include "batchelor/io/fields/field_file.hpp"

#include <hdf5_hl.h>

#include <cmath>
#include <fstream>

#include "batchelor/io/fields/checksum.hpp"
#include "batchelor/io/files.hpp"
#include "batchelor/io/hdf5/transfers.hpp"
#include "io/scratch.hpp"

namespace batchelor::testing {
namespace {

namespace fs = std::filesystem;
using hdf5::Handle;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr Index3 shape{7, 5, 4};
constexpr Box whole{{}, shape};
const std::string theta = "/scalars/dye/theta";

double pattern(const Index3& i) { return double(i[0] + 10 * i[1] + 100 * i[2]) + 0.25; }

template <class Visit>
void visit(const Box& box, const Visit& at) {
  for (Index z = box.first[2]; z < box.end(2); ++z) {
    for (Index y = box.first[1]; y < box.end(1); ++y) {
      for (Index x = box.first[0]; x < box.end(0); ++x) at(Index3{x, y, z});
    }
  }
}

void fill_pattern(const View<double>& piece) {
  visit(piece.box, [&](const Index3& i) { piece[i] = pattern(i); });
}

void ignore(const View<const double>&) {}

Box share(int axis) { return whole.part(axis, world().rank(), world().size()); }
Box only_on_last_rank() { return world().rank() == world().size() - 1 ? whole : Box{}; }

class FieldFile : public InScratch {
 protected:
  fs::path path() const { return shared / "field.h5"; }

  void write_checkpoint(const Box& local, const FieldFileOptions& options = {}) {
    FieldFileWriter writer(world(), path(), options);
    writer.write_integer("/restart", "count", Index{1} << 40);
    writer.write_array(theta, shape, local, fill_pattern);
    writer.commit();
  }

  void expect_pattern(const Box& local, const FieldFileOptions& options = {}) {
    Index next_plane = local.first[2];
    Index wrong = 0;
    FieldFileReader(world(), path(), "key", options)
        .read_array(theta, shape, local, [&](const View<const double>& piece) {
          EXPECT_EQ(piece.box, local.with(2, next_plane, piece.box.count[2]));
          EXPECT_TRUE(piece.box.volume() <= world().size() * options.piece_points ||
                      piece.box.count[2] == 1);
          next_plane = piece.box.end(2);
          visit(piece.box, [&](const Index3& i) { wrong += piece[i] != pattern(i) ? 1 : 0; });
        });
    EXPECT_EQ(next_plane, local.empty() ? local.first[2] : local.end(2));
    EXPECT_EQ(wrong, 0);
  }

  std::string refusal_to_read(const Index3& wanted = shape) {
    return refusal([&] {
      const Box local = Box{{}, wanted}.part(2, world().rank(), world().size());
      FieldFileReader(world(), path(), "key").read_array(theta, wanted, local, ignore);
    });
  }

  template <class Action>
  static void alone(const Action& action) {
    world().barrier();
    if (world().is_root()) action();
    world().barrier();
  }

  Handle open_serially() const {
    return {H5Fopen(path().c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open"};
  }

  void set_root_attribute(const char* name, int value) const {
    alone([&] { EXPECT_GE(H5LTset_attribute_int(open_serially(), "/", name, &value, 1), 0); });
  }
};

TEST(Transfers, CoverAHugeBoxWithinTheLimit) {
  constexpr Index limit = Index{1} << 27;
  const Box box = Box{{}, {32768, 32768, 32768}}.part(2, 8191, 8192);
  Index covered = 0;
  Index pieces = 0;
  for (const Transfer& transfer : plan_transfers(box, limit)) {
    EXPECT_LE(transfer.part.volume(), limit);
    EXPECT_EQ(intersect(transfer.part, transfer.piece), transfer.part);
    const Index3& first = transfer.part.first;
    EXPECT_EQ(((first[2] - box.first[2]) * 32768 + first[1]) * 32768, covered);
    covered += transfer.part.volume();
    pieces += transfer.ends_piece() ? 1 : 0;
  }
  EXPECT_EQ(covered, Index{1} << 32);
  EXPECT_EQ(pieces, 4);
}

TEST(Transfers, SplitALongRow) {
  const std::vector<Transfer> transfers = plan_transfers({{5, 0, 0}, {25, 1, 1}}, 10);
  ASSERT_EQ(transfers.size(), 3);
  for (Index n = 0; n < 3; ++n) {
    EXPECT_EQ(transfers[n].part, (Box{{5 + 10 * n, 0, 0}, {n < 2 ? 10 : 5, 1, 1}}));
    EXPECT_EQ(transfers[n].starts_piece(), n == 0);
    EXPECT_EQ(transfers[n].ends_piece(), n == 2);
  }
}

std::uint64_t checksum_of(const Index3& array, const Box& box, const std::vector<double>& values) {
  Checksum checksum(array);
  if (world().is_root()) checksum.add({values.data(), box});
  return checksum.total(world());
}

// The terms of an array of zeros are the outputs of SplitMix64 from seed 0.
TEST(Checksum, OfZerosIsTheSumOfSplitMix64) {
  const std::uint64_t sum = 0xe220a8397b1dcdaf + 0x6e789e6aa1b965f4 + 0x06c45d188009454f;
  EXPECT_EQ(checksum_of({3, 1, 1}, {{}, {3, 1, 1}}, {0, 0, 0}), sum);
  EXPECT_EQ(checksum_of({1, 1, 3}, {{}, {1, 1, 3}}, {0, 0, 0}), sum);
}

TEST(Checksum, TellsApartPositionsThatAgreeIn32Bits) {
  const Index3 array{2048, 2048, 2048};
  EXPECT_NE(checksum_of(array, {{0, 0, 0}, {1, 1, 1}}, {1}),
            checksum_of(array, {{0, 0, 1024}, {1, 1, 1}}, {1}));
}

TEST_F(FieldFile, ComesBackWholeUnderAnyDecompositionAndLimit) {
  write_checkpoint(share(0), {.piece_points = 6});
  expect_pattern(share(1));
  expect_pattern(only_on_last_rank(), {.piece_points = 70});
  write_checkpoint(share(2), {.mpi_hints = {{"cb_buffer_size", "65536"}}, .piece_points = 35});
  expect_pattern(share(0), {.piece_points = 8});
  write_checkpoint(only_on_last_rank(), {.piece_points = 105});
  expect_pattern(share(2));
}

TEST_F(FieldFile, SinglePrecisionIsStoredAsSuchAndPassesItsChecksum) {
  FieldFileWriter writer(world(), path(), {.piece_points = 10});
  writer.write_integer("/restart", "count", 1);
  writer.write_array(theta, shape, share(1), [](const View<float>& piece) {
    visit(piece.box, [&](const Index3& i) { piece[i] = float(pattern(i)); });
  });
  writer.commit();
  expect_pattern(share(0));
  alone([&] {
    std::array<hsize_t, 3> extents{};
    H5T_class_t kind{};
    std::size_t bytes = 0;
    EXPECT_GE(H5LTget_dataset_info(open_serially(), theta.c_str(), extents.data(), &kind, &bytes),
              0);
    EXPECT_EQ(bytes, sizeof(float));
  });
}

TEST_F(FieldFile, MayBeReadInBoxesThatOverlapOrLeaveGaps) {
  write_checkpoint(share(2));
  expect_pattern(whole);
  expect_pattern({{1, 2, 1}, {3, 2, 2}});
}

TEST_F(FieldFile, KeepsAttributesAndStoresArraysAsZYX) {
  const std::string text = std::string(100000, 'a') + "é";  // too large for an object's header
  FieldFileWriter writer(world(), path());
  writer.write_real("/", "time", 0.1);
  writer.write_integer("/a/b", "count", -(Index{1} << 40));
  writer.write_string("/a", "text", text);
  writer.write_array(theta, shape, share(1), fill_pattern);
  writer.attach_coordinates(theta, {shape, {14, 5, 2}});
  writer.commit();
  alone([&] {
    std::array<double, 140> values{};
    ASSERT_GE(H5LTread_dataset_double(open_serially(), theta.c_str(), values.data()), 0);
    EXPECT_EQ(values[(3 * 5 + 2) * 7 + 1], 321.25);
    ASSERT_GE(H5LTread_dataset_double(open_serially(), "/scalars/dye/z", values.data()), 0);
    EXPECT_EQ(values[3], 1.5);
  });
  FieldFileReader reader(world(), path(), "key");
  EXPECT_EQ(reader.read_real("/", "time"), 0.1);
  EXPECT_EQ(reader.read_integer("/a/b", "count"), -(Index{1} << 40));
  EXPECT_EQ(reader.read_string("/a", "text"), text);
  EXPECT_THAT(refusal([&] { reader.read_real("/a", "other"); }), HasSubstr("'other' of /a"));
  EXPECT_THAT(refusal([&] { reader.read_real("/a", "text"); }), HasSubstr("not a number"));
}

TEST_F(FieldFile, BearsItsNameOnlyOnceCommitted) {
  {
    FieldFileWriter writer(world(), path());
    writer.write_array(theta, shape, share(2), fill_pattern);
    EXPECT_FALSE(fs::exists(path()));
    EXPECT_THROW(writer.write_array("/gaps", shape, Box{}, fill_pattern), SharedError);
  }
  world().barrier();
  EXPECT_FALSE(fs::exists(path()));
  EXPECT_FALSE(fs::exists(partial_name(path())));
}

TEST_F(FieldFile, ReachesPointsBeyond2To32) {
  const Index3 huge{2048, 2048, 2048};
  const Box corner{{2040, 2043, 2045}, {8, 5, 3}};
  alone([&] {
    const Handle file(H5Fcreate(path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create");
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE), "create");
    const std::array<hsize_t, 3> chunk{8, 8, 8};  // so that only the corner takes room
    ASSERT_GE(H5Pset_chunk(creation, 3, chunk.data()), 0);
    const hdf5::Selection selection(huge, corner);
    const Handle dataset(
        H5Dcreate2(file, "u", H5T_IEEE_F32BE, selection.file, H5P_DEFAULT, creation, H5P_DEFAULT),
        "create");
    std::vector<double> values(corner.volume());
    fill_pattern({values.data(), corner});
    ASSERT_GE(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, selection.memory, selection.file, H5P_DEFAULT,
                       values.data()),
              0);
  });
  const Box local = corner.part(0, world().rank(), world().size());
  Index right = 0;
  FieldFileReader(world(), path(), "key")
      .read_array("/u", huge, local, [&](const View<const double>& piece) {
        visit(piece.box, [&](const Index3& i) { right += piece[i] == pattern(i) ? 1 : 0; });
      });
  EXPECT_EQ(right, local.volume());
}

TEST_F(FieldFile, DamageToACheckpointIsCaught) {
  write_checkpoint(share(2));
  const std::string good = read_text(path());
  const std::array<double, 2> first_values{0.25, 1.25};
  const std::size_t start = good.find({reinterpret_cast<const char*>(first_values.data()), 16});
  ASSERT_NE(start, std::string::npos);
  const auto refusal_of = [&](const std::string& bytes) {
    alone([&] { write_text(path(), bytes); });
    return refusal_to_read();
  };
  const auto names_the_field = AllOf(HasSubstr("field.h5: " + theta), HasSubstr("checksum"));

  std::string flipped = good;
  flipped[start + 1000] ^= 1;
  EXPECT_THAT(refusal_of(flipped), names_the_field);

  std::string swapped = good;
  constexpr Index plane = shape[0] * shape[1] * 8;
  std::swap_ranges(&swapped[start], &swapped[start + plane], &swapped[start + plane]);
  EXPECT_THAT(refusal_of(swapped), names_the_field);

  EXPECT_THAT(refusal_of(good.substr(0, good.size() - 100)), HasSubstr("truncated"));
  EXPECT_EQ(refusal_of(good), "accepted");
}

TEST_F(FieldFile, BadFilesAreRefusedOnEveryRank) {
  EXPECT_THAT(refusal_to_read(), AllOf(StartsWith("key: "), HasSubstr("No such file")));
  alone([&] { std::ofstream(path()) << "x,y,z\n"; });
  EXPECT_THAT(refusal_to_read(), HasSubstr("not a readable HDF5 file"));
  FieldFileWriter(world(), path()).commit();
  EXPECT_THAT(refusal_to_read(), HasSubstr("there is no dataset " + theta));

  write_checkpoint(share(2));
  EXPECT_THAT(refusal_to_read({8, 5, 4}), ::testing::EndsWith("the grid needs (4, 5, 8)"));
  EXPECT_THAT(refusal_to_read({4, 5, 7}), HasSubstr("reversed"));
  set_root_attribute("stride", 2);
  EXPECT_THAT(refusal_to_read(), HasSubstr("stride is 2"));
  set_root_attribute("format_version", 3);
  EXPECT_THAT(refusal_to_read(), HasSubstr("format_version is 3"));
}

TEST_F(FieldFile, AValueThatIsNotFiniteIsLocatedForEveryRank) {
  FieldFileWriter writer(world(), path());
  writer.write_array(theta, shape, share(2), [](const View<double>& piece) {
    fill_pattern(piece);
    if (piece.box.contains({1, 2, 3})) piece[{1, 2, 3}] = std::nan("");
  });
  writer.commit();
  EXPECT_THAT(refusal_to_read(), HasSubstr(theta + "[3][2][1] is nan"));
}

}  // namespace
}  // namespace batchelor::testing
