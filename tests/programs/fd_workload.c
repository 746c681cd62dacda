/* Makes known descriptor calls. Tests run a copy under a name of their own.
 *
 *   fd_workload wait           says "ready", and waits for its input to end
 *   fd_workload mix FOLDER     every form of call, with some that fail
 *   fd_workload block          a read that blocks for 200 ms; prints its ns
 *   fd_workload poke FILE...   opens them; once its input ends, makes 3 writes
 *                              and 2 ioctls on each, and 1 write from a child
 *   fd_workload rename COUNT   takes that many names
 *   fd_workload time COUNT     prints the ns of a 4 KiB pread, and of a getppid
 */
#include "base/clock.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) must((long)(call), #call)
#define MUST_FAIL(call) must((call) < 0 ? 0 : -1, "failure of " #call)

static char buffer[4096];
static struct iovec parts[] = {{buffer, 10}, {buffer + 10, 23}};

static int must(long result, const char *call) {
  if (result < 0) {
    perror(call);
    exit(EXIT_FAILURE);
  }
  return (int)result;
}

static void await_input(void) {
  MUST(write(STDOUT_FILENO, "ready\n", 6));
  while (MUST(read(STDIN_FILENO, buffer, 1)) > 0)
    continue;
}

static void *use_file(void *argument) {
  int fd = *(int *)argument;
  for (int i = 0; i < 20; i++) {
    MUST(pwrite(fd, buffer, sizeof(buffer), 0));
    MUST(pread(fd, buffer, 2048, 0));
  }
  MUST(write(fd, buffer, 100));
  MUST(writev(fd, parts, 2));
  MUST(pwritev(fd, parts, 2, 0));
  MUST(pwritev2(fd, parts, 1, 0, 0));
  MUST(read(fd, buffer, 7));
  MUST(readv(fd, parts, 2));
  MUST(preadv(fd, parts, 2, 0));
  MUST(preadv2(fd, parts, 1, 0, 0));
  return NULL;
}

static void transfer(int file) {
  int other = MUST(creat("copy", 0600)), first[2], second[2];
  off_t offset = 0;
  MUST(pipe(first));
  MUST(pipe(second));
  MUST(sendfile(other, file, &offset, 300));
  MUST(copy_file_range(file, &offset, other, NULL, 400, 0));
  MUST(splice(file, &offset, first[1], NULL, 500, 0));
  MUST(tee(first[0], second[1], 50, 0));
  MUST(vmsplice(second[1], parts, 2, 0));
}

static void use_sockets(void) {
  int pair[2];
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
  struct mmsghdr messages[] = {{message, 0}, {message, 0}, {message, 0}};
  MUST(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair));
  MUST(send(pair[0], buffer, 11, 0));
  MUST(recv(pair[1], buffer, 100, 0));
  MUST(sendmsg(pair[0], &message, 0));
  MUST(recvmsg(pair[1], &message, 0));
  MUST(sendmmsg(pair[0], messages, 3, 0));
  MUST(recvmmsg(pair[1], messages, 3, 0, NULL));
  MUST_FAIL(recv(pair[1], buffer, 100, 0));

  int unbound = MUST(socket(AF_INET, SOCK_STREAM, 0));
  MUST_FAIL(accept(unbound, NULL, NULL));
  MUST_FAIL(accept4(unbound, NULL, NULL, 0));
}

static void mix(const char *folder) {
  MUST(chdir(folder));
  int fd = MUST(open("data", O_RDWR | O_CREAT, 0600)), waiting;
  pthread_t thread;
  use_file(&fd);
  MUST(-pthread_create(&thread, NULL, use_file, &fd));
  pthread_join(thread, NULL);
  if (MUST(fork()) == 0)
    _exit(use_file(&fd) != NULL);
  MUST(wait(NULL));
  transfer(fd);
  use_sockets();

  struct open_how how = {.flags = O_RDONLY};
  MUST(close(MUST(syscall(SYS_openat2, AT_FDCWD, "data", &how, sizeof(how)))));
  MUST(close(MUST(dup(fd))));
  MUST(close(MUST(dup2(fd, 100))));
  MUST(close(MUST(dup3(fd, 101, O_CLOEXEC))));
  MUST(close(MUST(fcntl(fd, F_DUPFD, 0))));
  MUST(close(MUST(fcntl(fd, F_DUPFD_CLOEXEC, 0))));
  MUST(fcntl(fd, F_GETFL));
  MUST(ioctl(fd, FIONREAD, &waiting));
  MUST_FAIL(open("missing", O_RDONLY));
  MUST_FAIL(read(999, buffer, 1));
  MUST_FAIL(write(-1, buffer, 1));
  MUST_FAIL(close(999));
}

/* The delay begins only once the first thread is inside its read. */
static void *write_late(void *argument) {
  char path[64], text[16] = "", wanted[16];
  snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", getpid());
  int length = snprintf(wanted, sizeof(wanted), "%d ", SYS_read);
  int state = MUST(open(path, O_RDONLY));
  while (strncmp(text, wanted, (size_t)length) != 0)
    MUST(pread(state, text, sizeof(text), 0));
  clock_sleep_until(clock_now() + 200 * MILLISECOND);
  MUST(write(*(int *)argument, "", 1));
  return NULL;
}

static void block(void) {
  int ends[2];
  pthread_t thread;
  MUST(pipe(ends));
  MUST(-pthread_create(&thread, NULL, write_late, &ends[1]));
  uint64_t start = clock_now();
  MUST(read(ends[0], buffer, 1));
  printf("%ju\n", (uintmax_t)(clock_now() - start));
  pthread_join(thread, NULL);
}

/* A device may refuse these; they count all the same. */
static void poke(char **paths, int count) {
  int fds[8];
  count = count < 8 ? count : 8;
  for (int i = 0; i < count; i++)
    fds[i] = MUST(open(paths[i], O_RDWR));
  await_input();
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < 3; j++)
      syscall(SYS_write, fds[i], buffer, 1);
    for (int j = 0; j < 2; j++)
      ioctl(fds[i], FIONREAD, buffer);
    if (MUST(fork()) == 0)
      _exit(syscall(SYS_write, fds[i], buffer, 1) < 0);
    MUST(wait(NULL));
  }
}

static void rename_often(long count) {
  for (long i = 0; i < count; i++) {
    snprintf(buffer, sizeof(buffer), "name%ld", i);
    MUST(prctl(PR_SET_NAME, buffer));
  }
}

/* The best of many batches, so that a busy machine matters less. */
static double best_time(long count, int fd) {
  const long batch = 200;
  uint64_t best = UINT64_MAX;
  for (long done = 0; done < count; done += batch) {
    uint64_t start = clock_now();
    for (long i = 0; i < batch; i++)
      MUST(fd >= 0 ? pread(fd, buffer, sizeof(buffer), 0) : getppid());
    uint64_t time = clock_now() - start;
    best = time < best ? time : best;
  }
  return (double)best / (double)batch;
}

static void time_calls(long count) {
  int fd = MUST(memfd_create("data", 0));
  MUST(write(fd, buffer, sizeof(buffer)));
  double read_time = best_time(count, fd);
  printf("%.1f %.1f\n", read_time, best_time(count, -1));
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "wait") == 0)
    await_input();
  else if (strcmp(mode, "block") == 0)
    block();
  else if (strcmp(mode, "mix") == 0 && argc == 3)
    mix(argv[2]);
  else if (strcmp(mode, "poke") == 0)
    poke(argv + 2, argc - 2);
  else if (strcmp(mode, "rename") == 0 && argc == 3)
    rename_often(strtol(argv[2], NULL, 10));
  else if (strcmp(mode, "time") == 0 && argc == 3)
    time_calls(strtol(argv[2], NULL, 10));
  else
    return 2;
  return 0;
}
