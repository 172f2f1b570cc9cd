#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "batchelor/comm/world.hpp"

namespace batchelor {

// Writes files while the solver goes on. All ranks submit the same tasks in the same order, so a
// task may be collective over the World that it is given. HDF5 is not thread-safe: the main thread
// calls `drain` before it makes an HDF5 call of its own. An exception in a task ends the job.
class IoThread {
 public:
  using Task = std::function<void(const World&)>;

  // Tasks own their data, so this bounds the host memory that a slow disk can tie up.
  static constexpr std::size_t capacity = 3;

  explicit IoThread(const World& world);  // collective
  ~IoThread();                            // finishes the tasks that are left
  IoThread(const IoThread&) = delete;
  IoThread& operator=(const IoThread&) = delete;

  // Waits while `capacity` tasks are unfinished.
  void submit(Task task);
  // Returns once every task has finished.
  void drain();

 private:
  void serve();

  World world_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> unfinished_;  // the first is running
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace batchelor
