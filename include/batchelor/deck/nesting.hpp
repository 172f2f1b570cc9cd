#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace batchelor::deck {

inline constexpr int max_key_parts = 8;

struct Excess {
  std::size_t line = 0;  // counted from 1
  std::string cause;
};

// Finds where TOML text is nested too deeply or has too many keys. It must be asked before the text
// is parsed, because toml++ recurses once for each level, and would overflow the stack.
std::optional<Excess> find_excess(std::string_view text);

}  // namespace batchelor::deck
