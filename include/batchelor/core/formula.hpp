// A formula of the deck, as a tree of arithmetic. The deck's parser makes it. The CPU walks the
// tree, and the GPU runs code that is written from it. Nothing of the user's text is ever run.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "batchelor/core/operation.hpp"

namespace batchelor {

struct Formula {
  // These limits keep a formula quick to parse, to bound and to compile.
  static constexpr std::size_t most_characters = 2000;
  static constexpr int most_operations = 200;
  static constexpr int most_parentheses = 32;  // within each other
  static constexpr int most_scalars = 8;

  struct Node {
    Operation operation = Operation::number;
    int a = 0;  // the first argument's node; or a coordinate's axis, or a place in `scalars`
    int b = 0;
    double number = 0;
  };

  std::string key;  // in the deck
  std::string text;
  std::vector<Node> nodes{Node{}};   // each comes after its arguments, and the last is the whole
  std::vector<std::string> scalars;  // that it reads; a source's own scalar is the first

  bool reads(Operation leaf) const { return std::ranges::count(nodes, leaf, &Node::operation) > 0; }
};

}  // namespace batchelor
