// Decides which arrays of a file are extracted and at which points, and refuses what is impossible.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "batchelor/extraction/extract.hpp"
#include "batchelor/io/fields/field_file.hpp"
#include "filtering.hpp"

namespace batchelor::extraction {

// A component of the velocity, or a scalar.
struct StoredField {
  std::string name;    // as --fields gives it
  std::string group;   // such as "/velocity" or "/scalars/dye"
  std::string member;  // its array's name in that group
  std::string source;  // the array that is read, which a checkpoint may hold under /restart
  double addend = 0;   // is added to that array's values
  Index3 points{};
  Precision precision{};  // of that array

  bool is_scalar() const { return member == "theta"; }
  // A float could not hold both a large addend and the digits of the array.
  Precision output_precision() const { return addend == 0 ? precision : Precision::fp64; }
};

// A box of the target's points, which is written under a group of its own.
struct Window {
  std::string prefix;  // of the paths of its groups
  Box box;
};

struct Selection {
  // Collective. `length` is that of the file's domain.
  Selection(FieldFileReader& file, const ExtractOptions& options, const Real3& length);

  Target target_of(const StoredField& field) const;
  std::vector<Window> windows_of(const Target& target) const;
  bool covers_domain() const;

  std::vector<StoredField> chosen;
  std::vector<StoredField> velocity;  // the components that the file has, chosen or not

 private:
  void check_box() const;
  void check_filter() const;
  void check_cubes() const;
  Index3 finest_points() const;

  const ExtractOptions& options_;
  Real3 length_;
  std::optional<Index3> common_points_;
};

}  // namespace batchelor::extraction
