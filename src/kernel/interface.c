#include "kernel/interface.h"

#include "kernel/sysfs.h"

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define TEXT_SIZE 64

static int ask(const char *name, char index[TEXT_SIZE],
               char address[TEXT_SIZE]) {
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (fd < 0)
    return -errno;
  struct ifreq request = {0};
  text_copy(request.ifr_name, sizeof(request.ifr_name), name);
  int status = ioctl(fd, SIOCGIFINDEX, &request) == 0 ? 0 : -errno;
  text_format(index, TEXT_SIZE, "%d", request.ifr_ifindex);
  if (status == 0 && ioctl(fd, SIOCGIFHWADDR, &request) != 0)
    status = -errno;
  const unsigned char *byte = (const void *)request.ifr_hwaddr.sa_data;
  text_format(address, TEXT_SIZE, "%02x:%02x:%02x:%02x:%02x:%02x", byte[0],
              byte[1], byte[2], byte[3], byte[4], byte[5]);
  close(fd);
  return status == -ENODEV ? -EXDEV : status;
}

/* Each namespace numbers its own interfaces, so the index alone is no proof. */
int interface_is_ours(const char *folder, const char *name) {
  char index[TEXT_SIZE], address[TEXT_SIZE];
  char our_index[TEXT_SIZE], our_address[TEXT_SIZE];
  int status = sysfs_read(folder, "ifindex", index, sizeof(index));
  if (status == 0)
    status = sysfs_read(folder, "address", address, sizeof(address));
  if (status == 0)
    status = ask(name, our_index, our_address);
  if (status != 0)
    return status;
  return strcmp(index, our_index) == 0 && text_starts_with(address, our_address)
             ? 0
             : -EXDEV;
}
