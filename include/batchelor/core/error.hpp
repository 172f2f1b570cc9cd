// The three kinds of exception. They differ in which ranks raise them, and in how the job ends.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace batchelor {

// A failure on this rank alone (a library call, an allocation, a time-out). Nothing catches it:
// unwinding would run collective destructors that the other ranks never join. Exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A failure that every rank raises at the same place, so that it is printed once. Exit status 1.
class SharedError : public Error {
 public:
  using Error::Error;
};

// Bad input. `key` is the dotted deck key at fault, if any, from which the application finds the
// file and line. Exit status 2.
class InputError : public SharedError {
 public:
  explicit InputError(const std::string& cause) : SharedError(cause) {}
  InputError(std::string key, const std::string& cause)
      : SharedError(cause), key_(std::move(key)) {}

  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace batchelor
