// The only program of ours that runs in a container. It is the way into a pod that has no network: it reads requests
// from standard input, makes a system call or two for each, and writes the replies to standard output. It never blocks
// on a socket and keeps no data, so all the logic is in relay.ts. It ends when its input does.
//
// It uses no C library, so that it needs nothing from an image. `npm run relay` builds it.

#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum { MOST_BYTES = 65536, MOST_WAITS = 1000 };

// In the same order as in relay.ts.
enum operation { CONNECT, LISTEN, ACCEPT, OPEN, READ, SEND, SHUT_DOWN, CLOSE, WAIT_TO_READ, WAIT_TO_SEND, FREE_MIB, LIST };

// Each is followed by `length` bytes. A result is that of the system call: a negative one is an errno.
struct request { uint32_t tag, operation; int32_t fd; uint32_t length; };
struct reply { uint32_t tag; int32_t result; uint32_t length; };

static char data[MOST_BYTES];
// Entry 0 is standard input.
static struct pollfd waits[MOST_WAITS];
static uint32_t tags[MOST_WAITS];
static int waiting;

// No call here needs a sixth argument other than 0.
static long call(long number, long a, long b, long c, long d, long e) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = 0;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}

static void end(int code) { call(SYS_exit_group, code, 0, 0, 0, 0); }

// Reads or writes exactly `length` bytes.
static void transfer(long number, int fd, void *bytes, long length) {
  for (long done = 0; done < length;) {
    long moved = call(number, fd, (long)bytes + done, length - done, 0, 0);
    if (moved <= 0) end(0);
    done += moved;
  }
}

static void answer(uint32_t tag, long result, long length) {
  struct reply reply = {tag, (int32_t)result, (uint32_t)length};
  transfer(SYS_write, 1, &reply, sizeof reply);
  transfer(SYS_write, 1, data, length);
}

// `data` is a socket address, which starts with its family. A connection's failure shows when it is first used.
static long open_socket(int listens, long length) {
  static const int on = 1;
  long fd = call(SYS_socket, data[0], SOCK_STREAM | SOCK_NONBLOCK, 0, 0, 0);
  if (fd < 0) return fd;
  call(SYS_setsockopt, fd, SOL_SOCKET, SO_REUSEADDR, (long)&on, sizeof on);
  long result = call(listens ? SYS_bind : SYS_connect, fd, (long)data, length, 0, 0);
  if (!listens || (result == 0 && (result = call(SYS_listen, fd, 128, 0, 0, 0)) == 0)) return fd;
  call(SYS_close, fd, 0, 0, 0, 0);
  return result;
}

static long perform(const struct request *request) {
  static struct statfs volume;
  long fd = request->fd, result;
  switch (request->operation) {
  case CONNECT:
  case LISTEN: return open_socket(request->operation == LISTEN, request->length);
  case ACCEPT: return call(SYS_accept4, fd, 0, 0, SOCK_NONBLOCK, 0);
  case OPEN: return call(SYS_openat, AT_FDCWD, (long)data, O_RDONLY | O_NONBLOCK, 0, 0);
  case READ: return call(SYS_read, fd, (long)data, MOST_BYTES, 0, 0);
  case SEND: return call(SYS_sendto, fd, (long)data, request->length, MSG_NOSIGNAL, 0);
  case SHUT_DOWN: return call(SYS_shutdown, fd, SHUT_WR, 0, 0, 0);
  case CLOSE: return call(SYS_close, fd, 0, 0, 0, 0);
  case LIST: return call(SYS_getdents64, fd, (long)data, MOST_BYTES, 0, 0);
  case FREE_MIB:
    result = call(SYS_statfs, (long)data, (long)&volume, 0, 0, 0);
    return result < 0 ? result : (long)(volume.f_bavail * volume.f_bsize >> 20) & INT32_MAX;
  default: return -1;
  }
}

static void serve_request(void) {
  static struct request request;
  transfer(SYS_read, 0, &request, sizeof request);
  if (request.length > MOST_BYTES || waiting == MOST_WAITS) end(1);
  transfer(SYS_read, 0, data, request.length);
  if (request.operation == WAIT_TO_READ || request.operation == WAIT_TO_SEND) {
    waits[waiting] = (struct pollfd){request.fd, request.operation == WAIT_TO_READ ? POLLIN : POLLOUT, 0};
    tags[waiting++] = request.tag;
  } else {
    long result = perform(&request);
    int has_data = (request.operation == READ || request.operation == LIST) && result > 0;
    answer(request.tag, result, has_data ? result : 0);
  }
}

void _start(void) {
  waits[waiting++].events = POLLIN;
  for (;;) {
    if (call(SYS_ppoll, (long)waits, waiting, 0, 0, 0) < 0) continue;
    // Waits come first, so that one on a closed descriptor ends before a request can reuse its number.
    for (int at = waiting - 1; at > 0; at--) {
      if (!waits[at].revents) continue;
      answer(tags[at], 0, 0);
      waits[at] = waits[--waiting];
      tags[at] = tags[waiting];
    }
    if (waits[0].revents) serve_request();
  }
}
