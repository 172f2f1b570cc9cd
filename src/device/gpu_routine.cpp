#include <cstdio>
#include <utility>

#include "batchelor/device/cuda_check.hpp"
#include "gpu_routine.hpp"

namespace batchelor {
namespace {

class Graph final : public Routine {
 public:
  Graph(Stream& stream, const Buffer<char>& fft_work_area)
      : stream_(cuda_stream(stream)), fft_work_area_(fft_work_area) {}
  ~Graph() override { discard(); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void run(const std::function<void()>& work) override {
    // The first run loads the kernels. A later plan may move the work area that the graph names.
    if (!std::exchange(loaded_, true)) {
      work();
      return;
    }
    if (graph_ == nullptr || recorded_work_area_ != fft_work_area_.data()) record(work);
    check_cuda(cudaGraphLaunch(graph_, stream_), "cudaGraphLaunch");
  }

 private:
  void record(const std::function<void()>& work) {
    discard();
    check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal),
               "cudaStreamBeginCapture");
    work();
    cudaGraph_t captured = nullptr;
    check_cuda(cudaStreamEndCapture(stream_, &captured), "cudaStreamEndCapture");
    check_cuda(
        cudaGraphInstantiateWithFlags(&graph_, captured, cudaGraphInstantiateFlagUseNodePriority),
        "cudaGraphInstantiateWithFlags");
    check_cuda(cudaGraphDestroy(captured), "cudaGraphDestroy");
    recorded_work_area_ = fft_work_area_.data();
  }

  void discard() noexcept {
    if (graph_ != nullptr && cudaGraphExecDestroy(std::exchange(graph_, nullptr)) != cudaSuccess) {
      std::fputs("warning: cudaGraphExecDestroy failed\n", stderr);
    }
  }

  cudaStream_t stream_;
  const Buffer<char>& fft_work_area_;
  const char* recorded_work_area_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  bool loaded_ = false;
};

}  // namespace

std::unique_ptr<Routine> make_graph(Stream& stream, const Buffer<char>& fft_work_area) {
  return std::make_unique<Graph>(stream, fft_work_area);
}

}  // namespace batchelor
