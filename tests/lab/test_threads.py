"""The five forum threads. Their tools cannot be had, so each is judged from a snapshot of its machine, with nothing of
its log, and none counts in the lab's figures. The stories tell their faults again with tools of today."""

import json

import pytest

LINUX = {"project.kind": "pytorch", "os.name": "linux", "cpu.arch": "x86_64"}
THREADS = {
    # The thread does not give the linker's version. This is Ubuntu 14.04's; any that refuses relocation 0x2a would do.
    "old linker": (
        {**LINUX, "torch.version": "1.2.0", "cuda.version": "10.0", "linker.id": "bfd", "linker.version": "2.24"},
        {"linker-too-old"},
    ),
    "Fermi and NCCL": (
        {**LINUX, "torch.version": "1.0.0", "cuda.version": "8.0", "gpu.0.capability": "2.1"},
        {"fermi-gpu"},
    ),
    "four faults": (
        {
            **LINUX,
            "torch.version": "1.5.0",
            "cuda.version": "10.1.243",
            "gpu.0.name": "GeForce MX130",
            "env.TORCH_CUDA_ARCH_LIST": "3.5;3.7;5.0;5.2;5.3;6.0;6.1;7.0;7.5",
            "checkout.can_fetch": "true",
            "checkout.submodules_moved": "1",
            "tree.other_toolkit": "10.0",
        },
        {"nccl-cannot-build-for-tegra", "submodules-at-other-commits", "build-folder-of-other-toolkit"},
    ),
    "traceback only": (
        {**LINUX, "torch.version": "1.5.0", "cuda.version": "10.1.105", "gpu.0.name": "Quadro K4200"},
        {"gpu-too-old-for-torch", "kepler-3-0-gpu"},
    ),
    "macOS and Scalar": (
        {"project.kind": "pytorch", "os.name": "macos", "torch.version": "1.8.0a0", "cuda.version": "10.1"},
        {"macos-cuda-revision"},
    ),
}


@pytest.mark.parametrize("thread", THREADS)
def test_check_foresees_the_thread(torchmake, thread):
    facts, causes = THREADS[thread]
    snapshot = {"format": 1, "facts": {key: {"value": value} for key, value in facts.items()}}
    findings = json.loads(torchmake("check", "--json", "--from", "-", input=json.dumps(snapshot)).stdout)["findings"]
    assert causes <= {finding["id"] for finding in findings}
