"""Pruned compiles of torch's real headers. tests/engine/prune_test.cpp has the cases of the language."""

import shutil

import pytest
from pruning_differential import compare
from sandbox import ROOT, needs_nvcc

# Each line would compile, and mean something else, if torch's headers were only cut down by name.
TRAPS = """#include <torch/extension.h>
#include <cmath>
struct Double : torch::autograd::Function<Double> {
  static torch::Tensor forward(torch::autograd::AutogradContext*, torch::Tensor x) { return x * 2; }
  static torch::autograd::tensor_list backward(torch::autograd::AutogradContext*, torch::autograd::tensor_list g) {
    return {g[0] * 3};
  }
};
TORCH_LIBRARY(tiny, m) { m.def("twice", [](torch::Tensor x) { return Double::apply(x); }); }
PYBIND11_MODULE(_C, m) {
  m.def("answer", [](torch::Tensor x) {
    int major = 0;
#if TORCH_VERSION_MAJOR >= 2
    major = 2;
#endif
    return std::tuple(torch::zeros({1}, torch::requires_grad()).requires_grad(), major, sizeof(sqrt(2.f)), x + 1);
  });
}
"""

KERNELS = """#include <ATen/Dispatch.h>
#include <c10/util/Half.h>
#if __CUDA_ARCH__ == 890
#include "only_for_89.h"
#endif
template <class F> __global__ void apply(F f) { f(); }
template <class T> __global__ void scale(T* x) { *x = *x * T(2); }
void launch(at::ScalarType type, void* x) {
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(type, "scale", [&] { scale<<<1, 1>>>(static_cast<scalar_t*>(x)); });
  apply<<<1, 1>>>([=] __device__() { *static_cast<c10::Half*>(x) += 1; });
}
"""


def test_random_programs_mean_the_same_when_pruned(torchmake, tmp_path):
    results = [compare(torchmake.path, seed, tmp_path) for seed in range(15)]
    assert set(results) <= {"same", "invalid"} and results.count("same") >= 5


def test_a_pruned_extension_keeps_its_meaning(extension):
    (extension.root / "module.cpp").write_text(TRAPS)
    time = extension.build(USE_CUDA="0", CFLAGS="-O0", CXXFLAGS="-O0")["build"]["time"]
    assert (time["pruned"], time["failed_pruned"]) == (1, 0) and time["pruned_lines"] > 100_000
    assert extension.evaluate("torch, tiny", "tiny.answer(torch.ones(1))") == "(True, 2, 4, tensor([2.]))"
    gradient = "torch.autograd.grad(torch.ops.tiny.twice(x := torch.ones(1, requires_grad=True)), x)"
    assert extension.evaluate("torch, tiny", gradient) == "(tensor([3.]),)"


def test_the_example_is_pruned_although_it_has_no_pybind11(sandbox):
    shutil.copytree(ROOT / "examples/axpy", sandbox.root, ignore=shutil.ignore_patterns("build", "dist"))
    time = sandbox.build(USE_CUDA="0", CFLAGS="-O0", CXXFLAGS="-O0")["build"]["time"]
    assert (time["pruned"], time["failed_pruned"]) == (1, 0)
    assert sandbox.evaluate("torch, axpy", "torch.ops.axpy.axpy(2, torch.ones(1), torch.ones(1))") == "tensor([3.])"


@needs_nvcc
@pytest.mark.parametrize(
    "flag, section", [("-rdc=false", ".nv_fatbin"), pytest.param("-rdc=true", "__nv_relfatbin", marks=pytest.mark.slow)]
)
def test_nvccs_passes_make_the_same_gpu_code_and_list_every_header(sandbox, flag, section):
    sandbox.root.mkdir()
    include = sandbox.evaluate("torch", "torch.__path__[0]") + "/include"
    (sandbox.root / "a.cu").write_text(KERNELS)
    (sandbox.root / "only_for_89.h").touch()
    flags = f"-I{include} -std=c++20 {flag} --expt-relaxed-constexpr --extended-lambda -MD -MF a.d"
    flags += " -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_89,code=sm_89"
    rule = f"rule cuda\n  command = {shutil.which('nvcc')} {flags} -c $in -o $out\nbuild a.o: cuda a.cu\n"
    (sandbox.root / "build.ninja").write_text(rule)

    def gpu_code(*command):
        sandbox.run(*command, cwd=sandbox.root, USE_CCACHE="0")
        sandbox.run("objcopy", "-O", "binary", "-j", section, "a.o", "a.fatbin", cwd=sandbox.root)
        (sandbox.root / "a.o").unlink()
        return (sandbox.root / "a.fatbin").read_bytes()

    pruned = gpu_code(sandbox.torchmake.path, "run", "--python", sandbox.python, "--trace", "trace", "--", "ninja")
    assert "only_for_89.h" in (sandbox.root / "a.d").read_text()
    assert pruned == gpu_code("ninja") != b""
    assert "a.o#4" in (sandbox.root / "trace").read_text()


def test_a_failing_compile_runs_once_and_names_the_users_file(extension):
    calls = extension.folder / "calls"
    extension.program("c++", f'case "$*" in *" -c "*module.cpp*) echo >>"{calls}";; esac; exec g++ "$@"')
    extension.edit("setup.py", "use_ninja=False", "use_ninja=True")
    extension.edit("module.cpp", "ANSWER)", "UNDECLARED)")
    extension.build(status=1, USE_CUDA="0", CXX="c++")
    assert calls.read_text() == "\n"
    assert f"{extension.root}/module.cpp:4:" in (extension.root / "build/.torchmake/build.log").read_text()
