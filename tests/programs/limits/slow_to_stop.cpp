// Cannot be stopped until `argv[1]` milliseconds after a tracer attaches: it waits in `vfork`.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

bool is_traced(int status) {
  char text[4096] = {};
  return pread(status, text, sizeof text - 1, 0) > 0 && !strstr(text, "TracerPid:\t0\n");
}

int main(int, char** arguments) {
  int status = open("/proc/self/status", O_RDONLY);
  if (vfork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) _exit(1);
    while (!is_traced(status)) usleep(1000);
    usleep(1000 * atoi(arguments[1]));
    _exit(0);
  }
  return getchar();
}
