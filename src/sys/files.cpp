#include "sys/files.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/model/error.hpp"
#include "core/model/text.hpp"
#include "sys/interrupt.hpp"

namespace torchmake {
namespace {

std::optional<std::int64_t> file_time(const fs::path& path, timespec stat::* which, bool follow_links = false) {
  struct stat status{};
  if ((follow_links ? stat : lstat)(path.c_str(), &status) != 0) return std::nullopt;
  return std::int64_t{(status.*which).tv_sec} * 1'000'000'000 + (status.*which).tv_nsec;
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file || is_folder(path)) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

void write_file(const fs::path& path, std::string_view text, bool executable) {
  if (read_file(path) == text && (!executable || is_executable(path))) return;
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  if (!error) {
    std::ofstream file(draft, std::ios::binary);
    file << text;
    file.close();
    if (!file) error.assign(errno, std::generic_category());
  }
  constexpr auto k_run = fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
  if (!error && executable) fs::permissions(draft, k_run, fs::perm_options::add, error);
  if (!error) fs::rename(draft, path, error);
  if (error) {
    unlink(draft.c_str());
    throw SystemError(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_executable(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }

bool is_writable(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

std::optional<std::int64_t> changed_at(const fs::path& path) { return file_time(path, &stat::st_mtim); }

std::optional<std::int64_t> placed_at(const fs::path& path) { return file_time(path, &stat::st_ctim); }

std::optional<std::int64_t> content_changed_at(const fs::path& path) { return file_time(path, &stat::st_ctim, true); }

bool can_be_written(fs::path folder) {
  while (!is_folder(folder) && folder.has_relative_path()) folder = folder.parent_path();
  return folder.empty() || is_writable(folder);
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const auto resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

bool is_below(const fs::path& path, const std::vector<fs::path>& folders) {
  return std::ranges::any_of(folders,
                             [&](const fs::path& folder) { return path.string().starts_with((folder / "").string()); });
}

std::vector<fs::path> glob(const fs::path& folder, std::string_view pattern) {
  std::string literal = folder.string();
  for (const std::string special : {"\\", "*", "?", "[", "{"}) literal = replace_all(literal, special, "\\" + special);
  glob_t found{};
  ::glob((fs::path(literal) / pattern).c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

fs::path temporary_parent(std::size_t longest) {
  const char* own = std::getenv("TMPDIR");
  for (const char* name : {own != nullptr ? own : "", "/tmp", "/var/tmp"}) {
    if (!is_folder(name) || !is_writable(name)) continue;
    std::string folder = fs::absolute(name);
    if (folder.size() <= longest && shell_quote(folder) == folder) return folder;
  }
  throw SystemError(
      "there is no temporary folder that can be written: set TMPDIR to a folder with a short, plain name");
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = parent / "torchmake-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw SystemError(fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  m_path = name;
  remove_on_interrupt(m_path.c_str());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(m_path, ignored);
  forget_on_interrupt(m_path.c_str());
}

std::string content_hash(const fs::path& file) {
  std::ifstream input(file, std::ios::binary);
  if (!input) throw InputError(fmt::format("cannot read {}", file.string()));
  XXH64_hash_t hash = 0;
  std::string block(1 << 20, '\0');
  while (input.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash = XXH64(block.data(), static_cast<std::size_t>(input.gcount()), hash);
  }
  return fmt::format("{:016x}", hash);
}

std::string text_hash(std::string_view text) { return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0)); }

}  // namespace torchmake
