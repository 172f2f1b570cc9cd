#include <cstdio>
#include <utility>

#include "batchelor/device/cuda_check.hpp"
#include "cuda_graph.hpp"

namespace batchelor {
namespace {

class Graph final : public LaunchGraph {
 public:
  Graph(Stream& stream, const Buffer<char>& fft_work_area, const std::function<void()>& work)
      : LaunchGraph(work), stream_(cuda_stream(stream)), fft_work_area_(fft_work_area) {}
  ~Graph() override { discard(); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void launch() override {
    // The first launch runs the work directly, which loads its kernels. The graph is recorded again
    // whenever a later FFT plan has reallocated the work area that it refers to.
    if (!std::exchange(loaded_, true)) {
      run_work();
      return;
    }
    if (graph_ == nullptr || recorded_work_area_ != fft_work_area_.data()) record();
    check_cuda(cudaGraphLaunch(graph_, stream_), "cudaGraphLaunch");
  }

 private:
  void record() {
    discard();
    check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal),
               "cudaStreamBeginCapture");
    run_work();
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

std::unique_ptr<LaunchGraph> make_cuda_graph(Stream& stream, const Buffer<char>& fft_work_area,
                                             const std::function<void()>& work) {
  return std::make_unique<Graph>(stream, fft_work_area, work);
}

}  // namespace batchelor
