// glibc looks up users through shared modules, and a static program crashes on the modules of another system. libuv
// calls getpwuid_r in a function that torchmake never uses. The static link redirects that call to this stub.
#include <pwd.h>

extern "C" int __wrap_getpwuid_r(uid_t, passwd*, char*, size_t, passwd** result) {
  *result = nullptr;
  return 0;
}
