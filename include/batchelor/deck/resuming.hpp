// A run that resumes keeps what it began with, even if a default has changed since.
#pragma once

#include <string>

#include "batchelor/deck/deck.hpp"

namespace batchelor {

// Returns the deck under which a run resumes from a checkpoint that holds the deck `stored`.
Deck as_begun(const Deck& deck, const std::string& stored);

}  // namespace batchelor
