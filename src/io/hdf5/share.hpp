// Gives every rank the root's copy of a value. All of these are collective.
#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "batchelor/comm/world.hpp"

namespace batchelor {

template <class T>
  requires std::is_trivially_copyable_v<T>
void share(const World& world, T& value) {
  const std::string bytes = world.broadcast({reinterpret_cast<const char*>(&value), sizeof(T)});
  std::memcpy(&value, bytes.data(), sizeof(T));
}

inline void share(const World& world, std::string& text) { text = world.broadcast(text); }

template <class T>
void share(const World& world, std::vector<T>& values) {
  std::size_t size = values.size();
  share(world, size);
  values.resize(size);
  for (T& value : values) share(world, value);
}

}  // namespace batchelor
