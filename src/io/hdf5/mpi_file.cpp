#include "batchelor/io/hdf5/mpi_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "batchelor/io/hdf5/hdf5.hpp"

namespace batchelor {
namespace {

std::string describe(const std::string& failure, int status) {
  std::string cause = mpi_error_text(status);
  std::ranges::replace(cause, '\n', ' ');
  return fmt::format("{} ({})", failure, cause);
}

void check_io(int status, const std::string& failure) {
  if (status != MPI_SUCCESS) throw hdf5::Failure(describe(failure, status));
}

// Before 4.1.6, Open MPI's own MPI-IO knows the hints for striping only by names of its own. ROMIO,
// which it also carries, knows only the standard ones. Each ignores the other's.
MpiHints with_both_names(MpiHints hints) {
  for (const auto& [standard, own] :
       {std::pair{"striping_factor", "stripe_width"}, {"striping_unit", "stripe_size"}}) {
    if (hints.contains(standard)) hints.emplace(own, hints.at(standard));
    if (hints.contains(own)) hints.emplace(standard, hints.at(own));
  }
  return hints;
}

MPI_Offset place_of(const MpiArray& array, const Index3& i) {
  return array.offset + array.word_bytes * (i[0] + array.shape[0] * (i[1] + array.shape[1] * i[2]));
}

// Makes the transfer's part all that this rank sees of the file.
void view_part(const MpiArray& array, const Transfer& transfer) {
  const Index3 count = transfer.part.empty() ? Index3{1, 1, 1} : transfer.part.count;
  const MPI_Aint row = array.shape[0] * array.word_bytes;
  MPI_Datatype plane = MPI_DATATYPE_NULL;
  MPI_Datatype box = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_create_hvector(int(count[1]), int(count[0] * array.word_bytes), row, MPI_BYTE,
                                    &plane),
            "MPI_Type_create_hvector");
  check_mpi(MPI_Type_create_hvector(int(count[2]), 1, row * array.shape[1], plane, &box),
            "MPI_Type_create_hvector");
  check_mpi(MPI_Type_commit(&box), "MPI_Type_commit");
  const Index3& first =
      transfer.part.empty() ? transfer.stretch.value().first : transfer.part.first;
  check_io(
      MPI_File_set_view(array.file, place_of(array, first), MPI_BYTE, box, "native", MPI_INFO_NULL),
      array.failure);
  check_mpi(MPI_Type_free(&box), "MPI_Type_free");
  check_mpi(MPI_Type_free(&plane), "MPI_Type_free");
}

template <class Values, class Call>
void move(const MpiArray& array, const Transfer& transfer, Values values, Call together,
          Call alone) {
  const int bytes = int(transfer.part.volume() * array.word_bytes);
  MPI_Status status{};
  if (transfer.stretch) {
    view_part(array, transfer);
    const int result = together(array.file, 0, values, bytes, MPI_BYTE, &status);
    // The other ranks may never leave the call, so this failure is not one to agree on.
    if (result != MPI_SUCCESS) throw Error(describe(array.failure, result));
    // HDF5, and the independent transfers, expect to see the whole file.
    check_io(MPI_File_set_view(array.file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL),
             array.failure);
  } else if (bytes > 0) {
    check_io(
        alone(array.file, place_of(array, transfer.part.first), values, bytes, MPI_BYTE, &status),
        array.failure);
  }
  if (bytes == 0) return;
  int moved = 0;
  check_mpi(MPI_Get_count(&status, MPI_BYTE, &moved), "MPI_Get_count");
  if (moved == bytes) return;
  throw hdf5::Failure(fmt::format("{} (MPI-IO moved {} of {} bytes)", array.failure, moved, bytes));
}

}  // namespace

MpiInfo::MpiInfo(const MpiHints& hints) {
  check_mpi(MPI_Info_create(&info_), "MPI_Info_create");
  for (const auto& [name, value] : with_both_names(hints)) {
    check_mpi(MPI_Info_set(info_, name.c_str(), value.c_str()), "MPI_Info_set");
  }
}

MpiFile::MpiFile(const World& world, const std::filesystem::path& path, const MpiHints& hints) {
  check_io(MPI_File_open(world.communicator(), path.c_str(), MPI_MODE_RDONLY, MpiInfo(hints).get(),
                         &file_),
           "MPI-IO cannot open it");
}

MpiFile::~MpiFile() {
  if (MPI_File_close(&file_) != MPI_SUCCESS) std::fputs("warning: MPI_File_close failed\n", stderr);
}

void MpiArray::write(const Transfer& transfer, const void* values) const {
  move(*this, transfer, values, MPI_File_write_at_all, MPI_File_write_at);
}

void MpiArray::read(const Transfer& transfer, void* values) const {
  move(*this, transfer, values, MPI_File_read_at_all, MPI_File_read_at);
}

}  // namespace batchelor
