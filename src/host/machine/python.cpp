// Importing torch takes seconds, and fails when the installation is broken. So its facts are read from its files.
#include <fmt/core.h>
#include <re2/re2.h>

#include "core/knowledge/embedded.hpp"
#include "core/log/tool_output.hpp"
#include "core/model/error.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

std::optional<fs::path> python_in(const fs::path& folder) {
  for (const char* name : {"bin/python", "bin/python3", "python", "python3"}) {
    if (is_executable(folder / name)) return fs::absolute(folder / name).lexically_normal();
  }
  return std::nullopt;
}

/// With the current folder on PYTHONPATH, the probe would run a checkout's code and report its torch/ as installed.
Variables without_current_folder(Variables environment) {
  Strings entries = split(variable(environment, "PYTHONPATH").value_or(""), ":");
  std::erase_if(entries, [](const std::string& entry) { return real_path(entry) == real_path("."); });
  environment["PYTHONPATH"] = join(entries, ":");
  return environment;
}

std::optional<fs::path> first_file(const std::vector<fs::path>& folders, const fs::path& name) {
  for (const auto& folder : folders) {
    if (is_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

void read_torch_version(Facts& facts, const fs::path& file) {
  const std::string text = read_file(file).value_or("");
  const auto value = [&](const char* name) {
    return first_match(text, fmt::format(R"(^{}\b[^=\n]*= *['"]([^'"]+))", name));
  };
  facts.set("torch.version", value("__version__"), file.string());
  if (!facts.has("torch.version")) return;
  for (const char* toolkit : {"cuda", "hip"}) {
    const std::string version = value(toolkit);
    facts.set(fmt::format("torch.{}", toolkit), version.empty() ? "none" : version, file.string());
  }
}

/// What this torch's extension builder accepts in TORCH_CUDA_ARCH_LIST.
void read_arch_parser(Facts& facts, const fs::path& builder) {
  static const LazyRE2 k_name = {R"(\(['"]([\w+]+)['"], ['"]([\w.;+]+)['"]\))"};
  const std::string text = read_file(builder).value_or("");
  const std::string table = first_match(text, R"(^\s*named_arches = [^\[\n]*\[([^\]]*))");
  Strings names;
  re2::StringPiece rest(table);
  for (std::string name, archs; RE2::FindAndConsume(&rest, *k_name, &name, &archs);)
    names.push_back(fmt::format("{}={}", name, archs));
  facts.set("torch.arch_names", join(names, " "), builder.string());
  if (const std::string list = first_match(text, R"(^\s*supported_arches = \[([^\]]*))"); !list.empty())
    facts.set("torch.family_archs", first_match(list, R"((\df)\b)").empty() ? "false" : "true", builder.string());
}

void read_torch(Facts& facts) {
  std::vector<fs::path> folders;
  while (const auto folder = facts.get(fmt::format("torch.folder.{}", folders.size()))) {
    facts.erase(fmt::format("torch.folder.{}", folders.size()));
    folders.emplace_back(*folder);
  }
  if (folders.empty()) return;
  const auto built = first_file(folders, "lib/libc10.so");
  facts.set("torch.path", (built ? built->parent_path().parent_path() : folders.front()).string(), "importlib");
  if (const auto file = first_file(folders, "version.py")) read_torch_version(facts, *file);

  if (const auto builder = first_file(folders, "utils/cpp_extension.py")) {
    facts.set("torch.cxx_standard", match_in_file(*builder, R"(^\s*common_cflags \+= \['-std=c\+\+(\d+)')"),
              builder->string());
    read_arch_parser(facts, *builder);
  }
  for (const auto& runtime : glob(*facts.get("torch.path"), "lib/lib{gomp,iomp5,omp}{,-*}.so*"))
    facts.fill("torch.openmp", split(runtime.filename().string(), "-.").front(), runtime.string());

  // conda-forge keeps the libraries and headers in the environment's own lib/ and include/.
  folders.emplace_back(facts.text("python.prefix"));
  if (const auto library = first_file(folders, "lib/libc10.so"))
    facts.fill("torch.abi", abi_of_c10(read_file(*library).value_or("")).value_or(""), library->string());
  const auto config = first_file(folders, "include/ATen/cuda/CUDAConfig.h");
  if (config && !facts.is("torch.cuda", "none")) {
    const std::string flags = match_in_file(*config, "^#define NVCC_FLAGS_EXTRA (.*)");
    facts.set("torch.archs", arch_list(gencode_archs(flags)), config->string());
  }
}

}  // namespace

std::optional<std::string> abi_of_c10(std::string_view library) {
  // c10::demangle returns a std::string, so its symbol is tagged under the C++11 ABI.
  if (contains(library, "_ZN3c108demangleB5cxx11EPKc")) return "1";
  if (contains(library, "_ZN3c108demangleEPKc")) return "0";
  return std::nullopt;
}

std::optional<fs::path> choose_python(const ProbeRequest& request) {
  if (!request.python.empty()) {
    if (auto program = python_in(request.python)) return program;
    if (auto program = find_program(request.python, request.environment)) return program;
    throw InputError(fmt::format("--python {}: no such program, and no environment with a bin/python", request.python));
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const auto folder = variable(request.environment, name);
    if (auto program = folder ? python_in(*folder) : std::nullopt) return program;
  }
  if (const auto venv = own_venv_with_torch()) return python_in(*venv);
  const auto python3 = find_program("python3", request.environment);
  return python3 ? python3 : find_program("python", request.environment);
}

Facts probe_python(const ProbeRequest& request) {
  const auto python = choose_python(request);
  if (!python) return {};
  const Output output =
      capture({.arguments = {*python, "-B", "-c", std::string(embedded_text("src/host/machine/python.py"))},
               .environment = without_current_folder(request.environment)},
              request.limit);
  Facts facts = script_facts(output.out);
  if (!facts.has("python.version") && !request.python.empty() && !output.timed_out) {
    const std::string complaint = first_match(output.err, R"((\S.*))");
    throw InputError(fmt::format("--python {}: {} is not a working Python{}{}", request.python, python->string(),
                                 complaint.empty() ? "" : ": ", complaint));
  }
  read_torch(facts);
  return facts;
}

}  // namespace torchmake
