#include "cores.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "batchelor/device/cpu_threads.hpp"

namespace batchelor {
namespace {

// A core on which several ranks may run counts as an equal share for each of them.
double cores_of_this_rank(const World& node) {
  const std::vector<int> allowed = allowed_cores();
  std::vector<double> users(std::size_t(node.combined(allowed.back(), Combine::maximum)) + 1);
  for (const int core : allowed) users[core] = 1;
  node.all_reduce(users, Combine::sum);
  double cores = 0;
  for (const int core : allowed) cores += 1 / users[core];
  return cores;
}

}  // namespace

std::string warning_of_few_cores(const World& world, int threads) {
  if (world.size() == 1) return "";
  const double cores = cores_of_this_rank(world.node());
  if (cores > threads - 1e-6) return world.first_text("");
  return world.first_text(fmt::format(
      "too few cores: rank {} has {:.2g}, for {} busy thread{}, so the job may be far slower than "
      "it could be. Give each rank more cores, and check the launcher's binding",
      world.rank(), cores, threads, threads == 1 ? "" : "s"));
}

}  // namespace batchelor
