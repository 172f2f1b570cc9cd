add_layer(
  deck
  SOURCES deck.cpp keys.cpp kinds.cpp nesting.cpp source.cpp spelling.cpp table.cpp values.cpp)
target_link_libraries(batchelor_deck PRIVATE tomlplusplus::tomlplusplus)
leave_unoptimised(deck.cpp keys.cpp kinds.cpp table.cpp values.cpp)
