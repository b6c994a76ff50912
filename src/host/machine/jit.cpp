// cpp_extension.load, Triton and torch.compile each search for their tools in a different way, and only once a program
// is running. These probes repeat those searches in advance.
#include "host/machine/jit.hpp"

#include <fmt/core.h>

#include <set>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The build folders in torch's extension cache that this Python and this torch would use.
std::vector<fs::path> jit_build_folders(const Variables& environment, const Facts& machine, fs::path& root) {
  if (const auto named = variable(environment, "TORCH_EXTENSIONS_DIR")) return glob(root = fs::absolute(*named), "*");
  root = variable(environment, "XDG_CACHE_HOME").value_or(variable(environment, "HOME").value_or("") + "/.cache");
  root /= "torch_extensions";
  const auto digits = [](const Version& version) { return replace_all(version.text(2), ".", ""); };
  const auto cuda = machine.version("torch.cuda");
  // Old releases of torch keep the build folders directly in the cache's root.
  return glob(root, fmt::format("{{py{}{{,[a-z]*}}_{}/,}}*", digits(*machine.version("python.version")),
                                cuda ? "cu" + digits(*cuda) : "{cpu,rocm*}"));
}

std::set<fs::path> files_held_open(const fs::path& root) {
  std::set<fs::path> files;
  for (const auto& descriptor : glob(root, "proc/[0-9]*/fd/*")) {
    std::error_code gone;
    files.insert(fs::read_symlink(descriptor, gone));
  }
  return files;
}

/// In releases of torch that use FileBaton, a lock is a file that its owner keeps open and deletes when it is done.
std::vector<fs::path> unheld_locks(const std::vector<fs::path>& folders, const fs::path& torch, const fs::path& root) {
  std::vector<fs::path> locks;
  for (const auto& folder : folders) {
    if (is_file(folder / "lock")) locks.push_back(folder / "lock");
  }
  if (locks.empty() || !contains(read_file(torch / "utils/cpp_extension.py").value_or(""), "FileBaton(")) return {};
  const auto held = files_held_open(root);
  std::erase_if(locks, [&](const fs::path& lock) { return held.contains(real_path(lock)) || !is_file(lock); });
  return locks;
}

/// torch's headers are included as system headers, so Ninja does not notice when they change. Ninja does notice a torch
/// at another path, because the compile commands change.
std::vector<fs::path> stale_jit_builds(const std::vector<fs::path>& folders, const fs::path& torch) {
  const auto installed = placed_at(torch / "include");
  std::vector<fs::path> stale;
  for (const auto& folder : folders) {
    const bool is_older =
        std::ranges::any_of(glob(folder, "*.o"), [&](const fs::path& object) { return placed_at(object) < installed; });
    if (is_older && contains(read_file(folder / "build.ninja").value_or(""), (torch / "include").string())) {
      stale.push_back(folder);
    }
  }
  return stale;
}

void probe_extension_cache(Facts& facts, const ProbeRequest& request, const Facts& machine, const fs::path& torch) {
  fs::path root;
  const auto folders = jit_build_folders(request.environment, machine, root);
  const auto report = [&](const std::string& key, const std::vector<fs::path>& paths, const char* origin) {
    if (paths.empty()) return;
    facts.set("jit.cache", root.string(), "torch's extension cache");
    facts.set(key + ".count", std::to_string(paths.size()), origin);
    facts.set(key + ".path", paths.front().string(), origin);
  };
  report("jit.stale_lock", unheld_locks(folders, torch, request.root), "no process here has it open");
  report("jit.stale_build", stale_jit_builds(folders, torch), "its objects are older than the installed torch");
}

void probe_jit_compiler(Facts& facts, const Variables& environment, const std::string& key, const char* name,
                        const Strings& usual) {
  const auto named = variable(environment, name);
  const auto exists = [&](const std::string& command) {
    const Strings words = split(command, " ");
    return find_program(command, environment) || (!words.empty() && find_program(words.front(), environment));
  };
  const Strings wanted = named ? Strings{*named} : usual;
  if (std::ranges::none_of(wanted, exists)) facts.set(key, join(wanted, " or "), named ? name : "PATH");
}

/// Triton asks ldconfig first, then LD_LIBRARY_PATH. Older releases link with -lcuda, which also needs libcuda.so.
void probe_triton_libcuda(Facts& facts, const ProbeRequest& request, const fs::path& backend) {
  const auto setting = [&](const char* name) { return split(variable(request.environment, name).value_or(""), ":"); };
  Strings folders = setting("TRITON_LIBCUDA_PATH");
  if (folders.empty()) {
    const Output cache = run_probe(request, {request.root / "sbin/ldconfig", "-p"});
    if (!cache.ok()) return;
    for (const auto& line : split(cache.out, "\n")) {
      if (contains(line, "libcuda.so.1")) folders.push_back(fs::path(split(line, " ").back()).parent_path());
    }
  }
  if (folders.empty()) folders = setting("LD_LIBRARY_PATH");
  const auto lacks = [&](const char* name) {
    return std::ranges::none_of(folders, [&](const fs::path& folder) { return is_file(folder / name); });
  };
  if (lacks("libcuda.so.1")) return facts.set("jit.libcuda.missing", "libcuda.so.1", "ldconfig and LD_LIBRARY_PATH");
  if (!contains(read_file(backend / "driver.py").value_or(""), "libraries = ['cuda']")) return;
  const std::string searched = join(folders, ", ");
  append(folders, setting("LIBRARY_PATH"));
  for (const auto& folder : glob(request.root, "usr/{lib,lib64,lib/*-linux-gnu,local/lib}")) folders.push_back(folder);
  if (lacks("libcuda.so")) facts.set("jit.libcuda.missing", "libcuda.so", searched);
}

void probe_triton_ptxas(Facts& facts, const ProbeRequest& request, const Arch& gpu, const fs::path& backend,
                        const fs::path& torch) {
  const fs::path blackwell = backend / "bin/ptxas-blackwell";
  const bool uses_blackwell = gpu.major >= 10 && is_file(blackwell);
  const std::string name = uses_blackwell ? "TRITON_PTXAS_BLACKWELL_PATH" : "TRITON_PTXAS_PATH";
  // torch.compile points the variable at torch's own ptxas, if torch has that file.
  const fs::path named = variable(request.environment, name).value_or(uses_blackwell ? blackwell : torch / "bin/ptxas");
  const fs::path ptxas = is_file(named) ? named : (uses_blackwell ? blackwell : backend / "bin/ptxas");
  const std::string help = run_probe(request, {ptxas, "--help"}).out;
  if (!contains(help, "'sm_") || contains(help, fmt::format("'sm_{}'", gpu.code()))) return;
  facts.set("jit.ptxas.missing", "sm_" + gpu.code(), ptxas.string() + " --help");
  facts.set("jit.ptxas.variable", name, "Triton's choice for this GPU");
}

}  // namespace

std::vector<fs::path> stale_jit_locks(const ProbeRequest& request, const Facts& machine) {
  fs::path root;
  return unheld_locks(jit_build_folders(request.environment, machine, root), machine.text("torch.path"), request.root);
}

Facts probe_jit(const ProbeRequest& request, const Facts& machine) {
  Facts facts;
  const auto torch_path = machine.get("torch.path");
  if (!torch_path || !machine.version("python.version")) return facts;
  const fs::path torch = *torch_path;
  probe_extension_cache(facts, request, machine, torch);
  if (!is_folder(torch / "_inductor")) return facts;

  probe_jit_compiler(facts, request.environment, "jit.cxx.missing", "CXX", {"g++"});
  if (!machine.has("python.headers")) facts.set("jit.headers.missing", "Python.h", "sysconfig");

  const fs::path backend = torch.parent_path() / "triton/backends/nvidia";
  Archs gpus = gpu_archs(derive_facts(machine));
  std::erase_if(gpus, [](const Arch& gpu) { return gpu.major < 7; });  // torch.compile refuses these.
  if (gpus.empty() || !machine.version("torch.cuda") || !is_folder(backend)) return facts;
  probe_jit_compiler(facts, request.environment, "jit.cc.missing", "CC", {"gcc", "clang"});
  probe_triton_libcuda(facts, request, backend);
  for (const auto& gpu : gpus) probe_triton_ptxas(facts, request, gpu, backend, torch);
  return facts;
}

}  // namespace torchmake
