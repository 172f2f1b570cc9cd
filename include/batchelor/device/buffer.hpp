// Arrays that own their memory on a device.
#pragma once

#include <utility>

#include "batchelor/core/precision.hpp"
#include "batchelor/device/device.hpp"

namespace batchelor {

// Owns `size` values, not initialised, in a device's memory.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, Index size, Memory where = Memory::device)
      : device_(&device),
        size_(size),
        where_(where),
        data_(static_cast<T*>(device.allocate(bytes(), where))) {}
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (device_ != nullptr) device_->release(static_cast<void*>(data_), bytes(), where_);
  }

  T* data() const { return data_; }
  Index size() const { return size_; }
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the values may be pointers
  Index bytes() const { return size_ * Index{sizeof(T)}; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(size_, other.size_);
    std::swap(where_, other.where_);
    std::swap(data_, other.data_);
  }

  Device* device_ = nullptr;
  Index size_ = 0;
  Memory where_ = Memory::device;
  T* data_ = nullptr;
};

// Owns a dense box of a global array.
template <class T>
class Field {
 public:
  Field() = default;
  Field(Device& device, const Box& box) : box_(box), buffer_(device, box.volume()) {}

  const Box& box() const { return box_; }
  T* data() const { return buffer_.data(); }
  View<T> view() const { return {data(), box_}; }
  void zero(Stream& stream) const { stream.zero(data(), buffer_.bytes()); }

 private:
  Box box_;
  Buffer<T> buffer_;
};

// Owns a dense box of real numbers, whose precision is chosen at run time.
class RealField {
 public:
  RealField() = default;
  RealField(Device& device, const Box& box, Precision precision)
      : buffer_(device, box.volume() * word_bytes(precision)),
        view_(buffer_.data(), box, precision) {}

  const Box& box() const { return view_.box; }
  void* data() const { return view_.data; }
  const RealView& view() const { return view_; }

 private:
  Buffer<char> buffer_;
  RealView view_;
};

// Views a dense box of structs of doubles as plain doubles. The x axis grows by a factor of the
// number of members.
template <class T>
View<double> as_doubles(const View<T>& records) {
  return {reinterpret_cast<double*>(records.data),
          records.box.scaled({sizeof(T) / sizeof(double), 1, 1})};
}

}  // namespace batchelor
