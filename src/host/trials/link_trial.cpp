// A version number does not say whether a linker can read what the assembler writes, or whether Python can load the
// result. So a tiny library is compiled, linked and loaded, with the tools and flags that the build would use.
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/knowledge/rows.hpp"
#include "host/binary/binary.hpp"
#include "host/machine/probes.hpp"
#include "host/trials/trials.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The trial library, which records the C++ ABI that it was compiled with. With USES_LIBRARY it needs the same
/// libstdc++ symbols as torch's headers. IS_PYTORCH adds the symbols that PyTorch's thread pools need.
constexpr std::string_view k_library_source = R"(#include <cstddef>
#define TEXT(x) #x
#define VALUE(x) TEXT(x)
#ifdef _LIBCPP_VERSION
const char* abi = "trial abi libc++";
#else
const char* abi = "trial abi " VALUE(_GLIBCXX_USE_CXX11_ABI);
#endif
const char* trial() { return abi; }
#ifdef USES_LIBRARY
#include <iostream>
#include <vector>
void grow(std::vector<std::exception_ptr>& errors) { errors.push_back(std::current_exception()); }
#ifdef IS_PYTORCH
#include <condition_variable>
void idle(std::condition_variable& woken, std::unique_lock<std::mutex>& lock) { woken.wait(lock); }
#endif
#endif
)";

constexpr std::string_view k_load_libraries =
    "import ctypes, sys\n"
    "try:\n"
    "    for path in sys.argv[1:]: ctypes.CDLL(path)\n"
    "except OSError as error:\n"
    "    sys.exit(str(error) if path == sys.argv[-1] else 0)";

/// The user's flags that choose tools, libraries or an ABI. Other flags may name files that only the project has.
Strings toolchain_flags(const Variables& environment, std::initializer_list<const char*> names) {
  static const LazyRE2 k_chooses = {
      R"(-(?:fuse-ld=|-ld-path=/|B/|L/|-sysroot=/|-gcc-[\w-]+=/|stdlib=|static-lib|g|flto|Wa,|Wl,-rpath[,=]/|D_GLIBCXX_USE_CXX11_ABI=)[^'"\\]*)"};
  Strings flags;
  for (const char* name : names) {
    for (const auto& word : split(variable(environment, name).value_or(""), " \t")) {
      if (RE2::FullMatch(word, *k_chooses)) flags.push_back(word);
    }
  }
  return flags;
}

/// The static libraries that PyTorch's CMake would find, in the places where it looks.
Strings static_libraries(const Facts& facts, const Variables& environment) {
  Strings libraries;
  if (!facts.is("project.kind", "pytorch") || !facts.is("cuda.used", "true")) return libraries;
  for (const auto& row : embedded_rows("data/tables/checkout.toml", "cuda_library")) {
    if (parse_switch(variable(environment, row.text("switch")).value_or("")) == false) continue;
    Strings homes = split(variable(environment, "CMAKE_PREFIX_PATH").value_or(""), ":;");
    append(homes, {variable(environment, row.text("variable")).value_or(row.text("home")), row.text("home")});
    for (const auto& home : homes) {
      const auto files = glob(home, "lib/lib" + row.text("name") + ".{a,so}");
      if (files.empty()) continue;
      if (files.back().extension() == ".a") libraries.push_back(fs::absolute(files.back()));
      break;
    }
  }
  return libraries;
}

/// With conda's Python, setuptools uses conda's own linker, unless CC, CXX or LDSHARED is set.
std::optional<std::string> python_linker_flag(const Facts& facts, const Variables& environment) {
  const auto is_set = [&](const char* name) { return variable(environment, name).has_value(); };
  const auto folder = facts.get("python.linker_folder");
  if (!folder || std::ranges::any_of(std::array{"CC", "CXX", "LDSHARED"}, is_set)) return std::nullopt;
  return "-B" + *folder;
}

Strings library_command(const Facts& facts, const Variables& environment) {
  Strings words = {*facts.get("cxx.path"), "-std=c++11", "-fPIC", "-shared", "library.cpp", "-o", "library.so"};
  const auto add = [&](const Strings& more) { append(words, more); };
  if (facts.is("project.backend", "setuptools")) {
    // torch compiles C++ with the C flags that Python was built with, unless CFLAGS replaces them.
    if (!variable(environment, "CFLAGS")) add(split(facts.text("python.debug_flags"), " "));
    if (const auto flag = python_linker_flag(facts, environment)) add({*flag});
    add(toolchain_flags(environment, {"CXX", "CFLAGS", "CPPFLAGS", "LDFLAGS"}));
  } else {
    add(toolchain_flags(environment, {"CXX", "CXXFLAGS", "CMAKE_CXX_FLAGS", "LDFLAGS", "CMAKE_SHARED_LINKER_FLAGS"}));
    const std::string type = lower_case(variable(environment, "CMAKE_LINKER_TYPE").value_or(""));
    if (type == "mold" || type == "lld" || type == "gold" || type == "bfd") add({"-fuse-ld=" + type});
  }
  if (const auto abi = facts.get("torch.abi"); abi && !facts.is("project.kind", "pytorch")) {
    const fs::path helper = fs::path(facts.text("torch.path")) / "utils/cpp_extension.py";
    if (contains(read_file(helper).value_or(""), "-D_GLIBCXX_USE_CXX11_ABI")) add({"-D_GLIBCXX_USE_CXX11_ABI=" + *abi});
  }
  for (const auto& library : static_libraries(facts, environment)) {
    add(flags_to_pull_members(library));
    add({library});
  }
  return words;
}

}  // namespace

Facts try_library(const Facts& facts, const Variables& environment, const fs::path& folder, const RunTrial& run) {
  if (!facts.has("cxx.path") || !facts.has("project.kind")) return {};
  write_file(folder / "library.cpp", k_library_source);
  Strings words = library_command(facts, environment);
  // The load trial's headers take half a second to compile, so skip it if libstdc++ is known to be new enough.
  const auto runtime_suffices = [&](const std::string& family) {
    const auto needed = facts.version("cxx." + family);
    return needed && needed <= facts.version("libstdcxx." + family);
  };
  const bool tries_load = facts.has("python.path") && !(runtime_suffices("glibcxx") && runtime_suffices("cxxabi"));
  if (tries_load) words.emplace_back("-DUSES_LIBRARY");
  if (facts.is("project.kind", "pytorch")) words.emplace_back("-DIS_PYTORCH");
  Facts results = run("link", words);
  if (!results.is("trial.link", "passed")) return results;
  // Until scikit-build-core, the very last step of PyTorch's build is setuptools' link of torch._C.
  const bool ends_in_setuptools =
      facts.is("project.kind", "pytorch") && !contains(facts.text("project.build_packages"), "scikit");
  if (const auto flag = python_linker_flag(facts, environment); flag && ends_in_setuptools) {
    Facts last = run("link", {*facts.get("cxx.path"), *flag, "-fPIC", "-shared", "library.cpp", "-o", "module.so"});
    if (last.is("trial.link", "failed")) return last;
  }
  results.set("cxx.abi", match_in_file(folder / "library.so", R"(trial abi ([01]|libc\+\+))"), shell_join(words));
  if (!tries_load) return results;

  // An extension uses the libstdc++ that torch has already loaded, so load torch's library first.
  Strings load = {*facts.get("python.path"), "-I", "-S", "-c", std::string(k_load_libraries)};
  if (const auto torch = facts.get("torch.path"); torch && is_file(*torch + "/lib/libc10.so"))
    load.push_back(*torch + "/lib/libc10.so");
  load.emplace_back("./library.so");
  results.fill(run("load", load));
  return results;
}

}  // namespace torchmake
