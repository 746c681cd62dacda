/* Preloaded, holds a dump of QPs after its first full datagram for as long as
 * the file $PAUSE_DUMP exists, and writes to that file to say so. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Longer than any datagram that ends a dump of a few QPs. */
#define FULL_DATAGRAM 16384

static void pause_while(const char *path) {
  int fd = open(path, O_WRONLY | O_CLOEXEC);
  if (fd < 0)
    return;
  if (write(fd, "paused", 6) < 0)
    abort();
  close(fd);
  while (access(path, F_OK) == 0)
    usleep(10000);
}

__attribute__((visibility("default"))) ssize_t
recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG sender,
         socklen_t *sender_size) {
  static _Thread_local int was_dumping;
  __typeof__(recvfrom) *real = dlsym(RTLD_NEXT, "recvfrom");
  ssize_t length = real(fd, buffer, size, flags, sender, sender_size);
  const struct nlmsghdr *message = buffer;
  int is_dumping =
      length >= FULL_DATAGRAM &&
      message->nlmsg_type ==
          RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);
  if (is_dumping && !was_dumping)
    pause_while(getenv("PAUSE_DUMP"));
  was_dumping = is_dumping;
  return length;
}
