// An order of work for kernels that read many neighbours of each point. A block of the GPU's
// threads takes one small brick of the box, a plane at a time, so that most of what it reads is
// already in its cache.
#pragma once

#include <type_traits>

#include "batchelor/device/reduce.hpp"

namespace batchelor {

// Wraps a kernel of the points of a box. It is launched over `items`, the columns of the bricks.
template <class Kernel>
struct InBricks {
  static constexpr int width = 32;
  static constexpr int height = launch::block_threads / width;
  static constexpr int depth = 8;
  using Result = std::invoke_result_t<Kernel, Index3>;

  Box box;
  Kernel kernel;

  Box items() const {
    return {{},
            {ceil_div(box.count[0], width) * launch::block_threads, 1,
             ceil_div(box.count[1], height) * ceil_div(box.count[2], depth)}};
  }

  BATCHELOR_PORTABLE Result operator()(const Index3& item) const {
    const Index column = item[0] % launch::block_threads;
    const Index rows = ceil_div(box.count[1], height);
    Index3 i{box.first[0] + item[0] / launch::block_threads * width + column % width,
             box.first[1] + item[2] % rows * height + column / width,
             box.first[2] + item[2] / rows * depth};
    const bool is_inside = i[0] < box.end(0) && i[1] < box.end(1);
    const Index end = is_inside ? std::min(i[2] + depth, box.end(2)) : i[2];
    if constexpr (std::is_void_v<Result>) {
      BATCHELOR_DO_NOT_UNROLL
      for (; i[2] < end; ++i[2]) kernel(i);
    } else {
      Result result;
      BATCHELOR_DO_NOT_UNROLL
      for (; i[2] < end; ++i[2]) result.merge(kernel(i));
      return result;
    }
  }
};

template <class Kernel>
void for_each_in_bricks(Stream& stream, const Box& box, const Kernel& kernel) {
  const InBricks<Kernel> bricks{box, kernel};
  for_each(stream, bricks.items(), bricks);
}

template <class Kernel>
auto reduce_in_bricks(Stream& stream, const Box& box, const Kernel& kernel) {
  const InBricks<Kernel> bricks{box, kernel};
  return reduce(stream, bricks.items(), bricks);
}

}  // namespace batchelor
