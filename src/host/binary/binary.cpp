#include "host/binary/binary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>

#include "core/model/error.hpp"
#include "host/binary/formats.hpp"
#include "sys/files.hpp"
#include "sys/input.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_zip_magic = "PK\3\4";

/// The first bytes of unsupported formats that users may mistake for supported formats.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> k_other_formats = {{
    {"MZ\x90", "a Windows binary"},
    {"\xcf\xfa\xed\xfe", "a macOS binary"},
    {"\xca\xfe\xba\xbe", "a macOS binary"},
    {"BC\xc0\xde", "LLVM bitcode"},
    {"!<thin>", "a thin archive, which only names its objects"},
    {"version https://git-lfs", "a Git LFS pointer, whose file was never fetched"},
    {k_elf_magic, "a bare cubin"},
}};

std::optional<std::string_view> other_format(std::string_view start) {
  for (const auto& [magic, format] : k_other_formats) {
    if (start.starts_with(magic)) return format;
  }
  return std::nullopt;
}

bool is_compiled(std::string_view start) {
  return start.starts_with(k_elf_magic) || start.starts_with(k_archive_magic) || start.starts_with(k_fatbin_magic);
}

class OpenFile {
 public:
  OpenFile(const fs::path& path, const std::string& name) {
    // Opening a pipe would wait for its writer.
    if (std::error_code ignored; fs::exists(path, ignored) && !is_file(path)) {
      throw InputError(
          fmt::format("{} is {}", name, is_folder(path) ? "a folder: name the files in it" : "not a file"));
    }
    m_stream.reset(std::fopen(path.c_str(), "rb"));
    if (!m_stream) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
    m_bytes = {.name = name, .descriptor = fileno(m_stream.get()), .size = fs::file_size(path)};
  }

  const Extent& bytes() const { return m_bytes; }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> m_stream{nullptr, std::fclose};
  Extent m_bytes;
};

std::optional<Binary> read_compiled(const Extent& file) {
  if (file.head(k_fatbin_magic.size()) != k_fatbin_magic) return read_elf_or_archive(file);
  Binary binary{.kind = "fatbin"};
  read_fatbins(file, binary);
  return binary;
}

/// Reading ELF needs random access, but a zip member can only be streamed. So it is copied to a temporary file.
void unpack(Input& wheel, std::string_view chunk, const fs::path& path) {
  std::ofstream copy(path, std::ios::binary);
  for (; !chunk.empty() && copy; chunk = wheel.next_chunk()) copy << chunk;
  copy.close();
  if (!copy)
    throw SystemError(fmt::format("cannot unpack to {}: {} (set TMPDIR)", path.string(), std::strerror(errno)));
}

Binary read_wheel(const fs::path& path, const Extent& file) {
  // A zip ends with a 22-byte record and a comment. An incomplete download lacks this record.
  const std::uint64_t tail = std::min<std::uint64_t>(file.size, 22 + 65535);
  const auto record = file.read(file.size - tail, tail, "its end").rfind("PK\5\6");
  if (record == std::string::npos || tail - record < 22) file.damaged("the zip's table of contents is missing");

  Binary wheel{.kind = "wheel"};
  const TemporaryFolder folder;
  Input input(path == "-" ? "./-" : path);
  while (const auto name = input.next_file()) {
    const std::string inner_name = name->substr(std::min(name->size(), input.name().size() + 1));
    const std::string_view start = input.next_chunk();
    std::optional<Binary> member;
    const bool is_foreign = other_format(start).has_value();
    if (is_compiled(start)) {
      unpack(input, start, folder.path() / "member");
      member = read_compiled(OpenFile(folder.path() / "member", *name).bytes());
    }
    if (member) {
      member->name = inner_name;
      wheel.absorb(*member);
      wheel.members.push_back(std::move(*member));
    } else if (is_foreign) {
      wheel.unread.push_back(inner_name);
    }
  }
  std::erase_if(wheel.libraries, [&](const std::string& library) {
    return std::ranges::any_of(wheel.members,
                               [&](const Binary& own) { return fs::path(own.name).filename() == library; });
  });
  return wheel;
}

}  // namespace

Binary read_binary(const fs::path& path) {
  const OpenFile file(path, path);
  const std::string start = file.bytes().head(32);
  if (start.empty()) throw InputError(fmt::format("{} is empty", path.string()));
  std::optional<Binary> binary;
  if (start.starts_with(k_zip_magic)) binary = read_wheel(path, file.bytes());
  if (is_compiled(start)) binary = read_compiled(file.bytes());
  if (!binary) {
    throw InputError(fmt::format("{} is {}; torchmake reads Linux objects, archives, libraries and wheels",
                                 path.string(), other_format(start).value_or("not a binary of a known kind")));
  }
  binary->name = path;
  return *binary;
}

}  // namespace torchmake
