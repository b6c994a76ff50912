#include <ATen/core/Tensor.h>
#include <torch/library.h>

#ifdef WITH_CUDA
#include <c10/cuda/CUDAGuard.h>

// The .cu file includes none of torch's headers, which would take nvcc minutes.
void launch_axpy(float a, const float* x, float* y, int64_t size, cudaStream_t stream);
#endif

namespace {

at::Tensor axpy(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must have one shape and one device");
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  const float* from = input.data_ptr<float>();
  float* to = result.data_ptr<float>();
#ifdef WITH_CUDA
  if (x.is_cuda()) {
    const c10::cuda::CUDAGuard guard(x.device());
    launch_axpy(static_cast<float>(a), from, to, x.numel(), c10::cuda::getCurrentCUDAStream());
    return result;
  }
#endif
  TORCH_CHECK(x.device().is_cpu(), "axpy was not built for ", x.device());
  for (int64_t i = 0; i < x.numel(); ++i) to[i] += static_cast<float>(a) * from[i];
  return result;
}

}  // namespace

TORCH_LIBRARY(axpy, library) { library.def("axpy", axpy); }
