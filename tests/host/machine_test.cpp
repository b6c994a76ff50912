// Machines that are not here, described by their /proc and /sys and by stand-ins for their programs.
#include "host/machine/machine.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "host/machine/probes.hpp"

namespace torchmake {
namespace {

class DescribedMachine : public testing::Test {
 protected:
  DescribedMachine() {
    m_request.root = m_folder.path();
    m_request.environment["PATH"] = path("bin");
  }

  std::string path(const std::string& name) const { return m_folder.path() / name; }
  void file(const std::string& name, std::string_view text) const { write_file(path(name), text); }
  void program(const std::string& name, const std::string& script) const {
    write_file(path(name), "#!/bin/sh\n" + script + "\n", true);
  }

  void pci_device(const std::string& slot, const char* vendor, const char* device, const char* kind) const {
    file("sys/bus/pci/devices/" + slot + "/vendor", vendor);
    file("sys/bus/pci/devices/" + slot + "/device", device);
    file("sys/bus/pci/devices/" + slot + "/class", kind);
  }

  void toolkit(const std::string& home, const char* release) const {
    program(home + "/bin/nvcc", fmt::format(R"(case $1 in
      --version) echo "Cuda compilation tools, release {0}, V{0}.89" ;;
      --help) echo "Allowed values for this option:  'compute_30','sm_30','sm_35','sm_75'." ;;
      *) exit 1 ;;
    esac)",
                                            release));
  }

  /// Takes "key=value", where an empty value means unknown.
  void expect(std::initializer_list<std::string> wanted) const {
    const Facts facts = probe_machine(m_request);
    for (const auto& pair : wanted) {
      const std::string key = pair.substr(0, pair.find('='));
      EXPECT_EQ(key + "=" + facts.get(key).value_or(""), pair);
    }
  }

  TemporaryFolder m_folder;
  ProbeRequest m_request;
};

TEST_F(DescribedMachine, NothingSeenIsNothingKnown) {
  expect({"gpu.count=", "memory.total=", "python.version=", "cuda.version=", "cxx.id=", "cxx.missing=c++"});
}

TEST_F(DescribedMachine, ANewerCMakeMayBeNamedCmake3) {
  program("bin/cmake", "echo cmake version 2.8.12.2");
  program("bin/cmake3", "echo cmake3 version 3.17.5");
  expect({"cmake.version=3.17.5", "cmake.path=" + path("bin/cmake3")});
  program("bin/cmake", "echo cmake version 3.31.0");
  expect({"cmake.version=3.31.0"});
}

TEST_F(DescribedMachine, NvccsHostCompilerIsTheLastOneNamedInAVariableThatItReads) {
  toolkit("cuda", "12.4");
  m_request.environment["CUDACXX"] = path("cuda/bin/nvcc") + " -std=c++17";
  m_request.environment["NVCC_CCBIN"] = "by-ccbin";
  expect({"cuda.version=12.4.89", "cuda.misnamed=", "nvcc.host.missing=by-ccbin"});
  write_file(path("cuda/bin/nvcc"), "\177ELF NVCC_PREPEND_FLAGS", true);
  expect({"nvcc.host.missing=gcc"});
  m_request.environment["NVCC_PREPEND_FLAGS"] = "-ccbin=first --compiler-bindir 'the last'";
  expect({"nvcc.host.missing=the last"});
  m_request.environment["CUDAFLAGS"] = "-O2 -ccbin by-flags";
  expect({"nvcc.host.missing=by-flags"});
}

TEST_F(DescribedMachine, AnOuterControlGroupLimitsMemoryAndCores) {
  file("proc/meminfo", "MemTotal:       67108864 kB\nMemAvailable:   33554432 kB\n");
  file("proc/self/cgroup", "0::/job/step\n");
  file("sys/fs/cgroup/job/memory.max", "4294967296\n");
  file("sys/fs/cgroup/job/memory.current", "2147483648\n");
  file("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 1073741824\n");
  file("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  file("sys/fs/cgroup/job/step/memory.max", "max\n");
  file("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  expect({"memory.total=4096", "memory.available=3072", "cpu.cores=1"});
}

TEST_F(DescribedMachine, AContainerSeesItsOldStyleGroupAtTheTop) {
  file("proc/meminfo", "MemTotal:       67108864 kB\nMemAvailable:   33554432 kB\n");
  file("proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n");
  file("sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n");
  file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  expect({"memory.total=2048", "cpu.cores=1"});
}

TEST_F(DescribedMachine, VisibleDevicesChooseAmongGpus) {
  program("bin/nvidia-smi", R"(case $1 in
    --query*) echo "Tesla T4, 7.5, 550.54.14, GPU-aa11"; echo "NVIDIA L4, 8.9, 550.54.14, GPU-bb22" ;;
    *) echo "| NVIDIA-SMI 550.54.14   Driver Version: 550.54.14   CUDA Version: 12.4 |" ;;
  esac)");
  expect({"gpu.count=2", "gpu.1.capability=8.9", "driver.version=550.54.14", "driver.cuda=12.4", "cuda.version="});
  for (const char* list : {"1", "GPU-bb", "1,-1,0"}) {
    m_request.environment["CUDA_VISIBLE_DEVICES"] = list;
    expect({"gpu.count=1", "gpu.0.name=NVIDIA L4"});
  }
  m_request.environment["CUDA_VISIBLE_DEVICES"] = "";
  expect({"gpu.count=0", "gpu.hidden_by=CUDA_VISIBLE_DEVICES"});
}

TEST_F(DescribedMachine, AnOldNvidiaSmiStillGivesNames) {
  program("bin/nvidia-smi", R"(case $1 in
    *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2 ;;
    --query*) echo "Tesla K80, 470.82.01, GPU-aa11" ;;
  esac)");
  expect({"gpu.0.name=Tesla K80", "gpu.0.capability=", "driver.version=470.82.01"});
}

TEST_F(DescribedMachine, TheKernelModuleAnswersWhenNvidiaSmiFails) {
  program("bin/nvidia-smi", "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18");
  file("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.10  Release\n");
  file("proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t NVIDIA GeForce RTX 3060\nIRQ: 1\n");
  expect({"gpu.count=1", "gpu.0.name=NVIDIA GeForce RTX 3060", "driver.version=570.86.10"});
}

TEST_F(DescribedMachine, ThePciBusAnswersWithoutADriver) {
  pci_device("0000:00:02.0", "0x8086\n", "0x3e92\n", "0x030000\n");
  expect({"gpu.count=0"});
  pci_device("0000:04:00.0", "0x10de\n", "0x11b4\n", "0x030000\n");
  pci_device("0000:04:00.1", "0x10de\n", "0x0e0a\n", "0x040300\n");
  file("usr/share/hwdata/pci.ids",
       "10dd  Other\n\t11b4  Wrong\n10de  NVIDIA\n\t0008  NV1\n\t11b4  GK104GL [Quadro K4200]\n");
  expect({"gpu.count=1", "gpu.0.name=GK104GL [Quadro K4200]", "gpu.0.pci=10de:11b4"});
}

TEST_F(DescribedMachine, AHungProgramLeavesItsFactsUnknown) {
  pci_device("0000:00:02.0", "0x8086\n", "0x3e92\n", "0x030000\n");
  file("etc/os-release", "ID=ubuntu\nVERSION_ID=\"22.04\"\n");
  program("bin/nvidia-smi", "exec /bin/sleep 600");
  program("bin/python3", "exec /bin/sleep 600");
  m_request.limit = std::chrono::milliseconds(100);
  expect({"gpu.count=", "gpu.unanswered=timeout", "python.version=", "os.version=22.04"});
}

TEST_F(DescribedMachine, AJetsonIsKnownByItsDeviceTree) {
  using std::string_view_literals::operator""sv;
  file("proc/device-tree/compatible", "nvidia,p3737-0000\0nvidia,tegra234\0"sv);
  file("etc/nv_tegra_release", "# R36 (release), REVISION: 4.4, GCID: 1, BOARD: generic\n");
  expect({"gpu.0.capability=8.7", "l4t.version=36.4.4", "jetpack.version=6"});
}

TEST_F(DescribedMachine, WslHidesItsGpuFromTheBus) {
  file("proc/sys/kernel/osrelease", "5.15.153.1-microsoft-standard-WSL2\n");
  file("dev/dxg", "");
  pci_device("c0de:00:00.0", "0x1414\n", "0x008e\n", "0x030200\n");
  expect({"os.wsl=true", "gpu.count=", "gpu.unanswered="});
  program("usr/lib/wsl/lib/nvidia-smi", "echo 'Failed to initialize NVML: GPU access blocked'; exit 17");
  expect({"gpu.count=", "gpu.unanswered=error"});
  program("usr/lib/wsl/lib/nvidia-smi", "echo 'NVIDIA GeForce RTX 4070, 8.9, 560.94, GPU-aa11'");
  expect({"gpu.0.capability=8.9", "driver.version=560.94"});
}

TEST_F(DescribedMachine, AmdGpusGiveTheirTargets) {
  file("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 16\ngfx_target_version 0\n");
  file("sys/class/kfd/kfd/topology/nodes/1/properties", "gfx_target_version 90010\n");
  file("sys/class/kfd/kfd/topology/nodes/2/properties", "gfx_target_version 110000\n");
  file("opt/rocm/.info/version", "6.2.4-139\n");
  expect({"gpu.count=2", "gpu.0.target=gfx90a", "gpu.1.target=gfx1100", "rocm.version=6.2.4"});
  m_request.environment["ROCR_VISIBLE_DEVICES"] = "1,0";
  m_request.environment["HIP_VISIBLE_DEVICES"] = "0";
  expect({"gpu.count=1", "gpu.0.target=gfx1100"});
  m_request.environment["ROCR_VISIBLE_DEVICES"] = "";
  expect({"gpu.count=0", "gpu.hidden_by=ROCR_VISIBLE_DEVICES"});
}

TEST_F(DescribedMachine, PipsRocmComesBeforeTheSystems) {
  file("opt/rocm/.info/version", "6.2.4-139\n");
  file("site/_rocm_sdk_core/.info/version", "7.14.0\n");
  Facts python;
  python.set("python.site", path("site"), "");
  EXPECT_EQ(probe_toolkits(m_request, python).get("rocm.version"), "7.14.0");
  file("site/_rocm_sdk_devel/.info/version", "7.14.0\n");
  EXPECT_EQ(probe_toolkits(m_request, python).get("rocm.home"), path("site/_rocm_sdk_devel"));
}

TEST_F(DescribedMachine, EveryToolkitIsListedOnceAndTheNamedOneLeads) {
  toolkit("usr/local/cuda-11.8", "11.8");
  toolkit("old cuda", "10.2");
  fs::create_directory_symlink("cuda-11.8", path("usr/local/cuda"));
  file("usr/local/cuda/include/cuda_runtime_api.h", "#define CUDART_VERSION  11080\n");
  program("bin/nvcc", "exec " + path("usr/local/cuda-11.8/bin/nvcc") + " \"$@\"");
  file("old cuda/include/crt/host_config.h", "#if __GNUC__ > 8\n#if (__clang_major__ >= 9) || (__clang_major__ < 3)\n");
  file("old cuda/include/cudnn.h", "#define CUDNN_MAJOR 7\n#define CUDNN_MINOR 6\n#define CUDNN_PATCHLEVEL 5\n");
  m_request.environment["CUDA_HOME"] = path("old cuda/");
  expect({"toolkit.count=2", "cuda.home=" + path("old cuda"), "cuda.version=10.2.89", "cuda.arch_min=3.0",
          "cuda.arch_max=7.5", "cuda.gcc_max=8", "cuda.clang_max=8", "cudnn.version=7.6.5",
          "toolkit.1.version=11.8.89"});
  EXPECT_THAT(probe_machine(m_request).find("toolkit.0.home")->from, testing::StartsWith("CUDA_HOME"));

  m_request.environment["CUDA_HOME"] = path("nowhere");
  expect({"cuda.misnamed=CUDA_HOME", "cuda.home=" + path("usr/local/cuda-11.8"), "cuda.headers.version=11.8"});
}

TEST_F(DescribedMachine, NvccsHostCompilerFollowsItsVariables) {
  toolkit("opt/cuda", "12.4");
  program("bin/gcc", "echo 'gcc (GCC) 14.2.1 20240910'");
  program("bin/g++-13", "echo 'g++-13 (Ubuntu 13.2.0-23ubuntu4) 13.2.0'");
  expect({"nvcc.host.id=gcc", "nvcc.host.version=14.2.1"});
  m_request.environment["NVCC_PREPEND_FLAGS"] = "-O2 -ccbin g++-13";
  expect({"nvcc.host.version=13.2.0"});
}

TEST_F(DescribedMachine, OnlyBuildVariablesWithoutSecretsAreKept) {
  m_request.environment.insert({{"USE_CUDA", "OFF"},
                                {"MAX_JOBS", "4"},
                                {"HF_TOKEN", "x"},
                                {"BUILD_API_KEY", "x"},
                                {"CMAKE_ARGS", "-DURL=https://me:word@example.org"},
                                {"CPATH", "/src/tokenizers"}});
  expect({"env.USE_CUDA=0", "env.MAX_JOBS=4",
          "env.HF_TOKEN=", "env.BUILD_API_KEY=", "env.CMAKE_ARGS=", "env.CPATH=/src/tokenizers"});
}

}  // namespace
}  // namespace torchmake
