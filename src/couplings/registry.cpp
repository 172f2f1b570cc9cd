#include "registry.hpp"

namespace batchelor {

std::vector<MakeCoupling> registered_couplings() {
#define BATCHELOR_MAKER(name) make_##name,
  return {BATCHELOR_COUPLINGS(BATCHELOR_MAKER)};
#undef BATCHELOR_MAKER
}

}  // namespace batchelor
