// Preloaded into a server that has no option for its address, to make it listen only on loopback.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int bind(int socket, sockaddr const* address, socklen_t size) noexcept {
  if (address->sa_family == AF_INET) {
    auto own = *reinterpret_cast<sockaddr_in const*>(address);
    own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &own, sizeof own);
  }
  if (address->sa_family == AF_INET6) {
    auto own = *reinterpret_cast<sockaddr_in6 const*>(address);
    // This is 127.0.0.1 for a socket that takes both kinds of address.
    own.sin6_addr = {{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}}};
    return syscall(SYS_bind, socket, &own, sizeof own);
  }
  return syscall(SYS_bind, socket, address, size);
}
