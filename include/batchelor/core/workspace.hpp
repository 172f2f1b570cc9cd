// Large scratch arrays serve several purposes in turn, to save memory. A loan makes each turn
// explicit, so that two users of the same memory raise an error instead of corrupting each other.
#pragma once

#include <string>
#include <utility>

#include "batchelor/core/error.hpp"

namespace batchelor {

// Records who is using a piece of scratch memory.
class Lender {
 public:
  // Raises an Error if the memory is on loan. `purpose` says what it is now wanted for.
  void require_free(const char* purpose) const {
    if (purpose_ == nullptr) return;
    throw Error(std::string("a workspace is wanted for ") + purpose + " while it holds " +
                purpose_);
  }

 private:
  template <class Views>
  friend class Loan;

  const char* purpose_ = nullptr;
};

// Gives access to views of borrowed scratch memory, and returns the memory to its Lender when it
// goes out of scope.
template <class Views>
class [[nodiscard]] Loan {
 public:
  Loan(Lender& lender, const char* purpose, Views views)
      : lender_(&lender), views_(std::move(views)) {
    lender.require_free(purpose);
    lender.purpose_ = purpose;
  }
  Loan(Loan&& other) noexcept
      : lender_(std::exchange(other.lender_, nullptr)), views_(std::move(other.views_)) {}
  Loan& operator=(Loan&&) = delete;
  ~Loan() {
    if (lender_ != nullptr) lender_->purpose_ = nullptr;
  }

  const Views& operator*() const { return views_; }
  const Views* operator->() const { return &views_; }

 private:
  Lender* lender_;
  Views views_;
};

}  // namespace batchelor
