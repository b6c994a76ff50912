#include "sys/interrupt.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <span>

#include "core/model/error.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_most_folders = 128;

std::array<std::atomic<const char*>, k_most_folders> live_folders;
/// The handler cannot format a number, so this process's id is formatted beforehand.
std::array<char, 16> owner_text;
const pid_t k_folders_owner = [] {
  fmt::format_to_n(owner_text.data(), owner_text.size() - 1, "{}", getpid());
  return getpid();
}();

void replace_live_folder(const char* from, const char* to) {
  for (auto& slot : live_folders) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

void remove_on_interrupt(const char* folder) { replace_live_folder(nullptr, folder); }

void forget_on_interrupt(const char* folder) { replace_live_folder(folder, nullptr); }

void end_after_interrupt(int /*signal*/) {
  constexpr std::size_t k_fixed = 3;
  // The literal behind k_interrupted_argument ends in a null character.
  std::array<const char*, k_fixed + k_most_folders + 1> arguments = {"torchmake", &k_interrupted_argument.front(),
                                                                     owner_text.data()};
  std::size_t count = k_fixed;
  for (const auto& slot : live_folders) {
    if (const char* folder = slot.load()) arguments[count++] = folder;
  }
  // A forked daemon has a copy of the list, but the folders are not its own.
  if (count > k_fixed && getpid() == k_folders_owner)
    execve("/proc/self/exe", const_cast<char* const*>(arguments.data()), environ);
  _exit(128 + SIGINT);
}

int remove_interrupted_folders(const Strings& arguments) {
  // exec keeps the process id, so this shows that the list comes from the handler.
  if (arguments.empty() || arguments.front() != owner_text.data())
    throw InputError("--interrupted is for torchmake's own use");
  std::error_code ignored;
  for (const auto& folder : std::span(arguments).subspan(1)) fs::remove_all(folder, ignored);
  return 128 + SIGINT;
}

}  // namespace torchmake
