#pragma once

#include "selection.hpp"

namespace batchelor::extraction {

// Returns the path of the XDMF file through which viewers open the output.
std::filesystem::path xdmf_path(const ExtractOptions& options);

// Writes the output: each array in each of its windows, and the attributes that tell its origin.
// Every member is collective. Unless it is committed, it leaves no file behind.
class ExtractWriter {
 public:
  ExtractWriter(const Site& site, FieldFileReader& input, const ExtractOptions& options,
                const Selection& selection);

  // Copies a field's stored values, for a target whose points are all points of the field's grid.
  // It reads only the rows that it needs, and holds no more than a few planes at a time.
  void copy(const StoredField& field);
  // Writes values at the field's target, as the array `member` of the field's group.
  void write(const StoredField& field, const std::string& member, const Slabs& values);
  void commit();

 private:
  // Fills the points of `piece`, whose box has the indices of the target's grid.
  using Fill = std::function<void(const RealView& piece)>;
  // `local` gives the part of a window that this rank writes.
  void write_windows(const StoredField& field, const std::string& member,
                     const std::function<Box(const Box&)>& local, const Fill& fill);
  void record_origin();

  const Site& site_;
  FieldFileReader& input_;
  const ExtractOptions& options_;
  const Selection& selection_;
  FieldFileWriter output_;
};

}  // namespace batchelor::extraction
