// glibc looks users up through shared modules, and a static program crashes on another system's. libuv holds such a
// call, in a function that torchmake never uses. The static link sends it here, where no user is known.
#include <pwd.h>

extern "C" int __wrap_getpwuid_r(uid_t, passwd*, char*, size_t, passwd** result) {
  *result = nullptr;
  return 0;
}
