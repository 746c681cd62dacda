#include "syscalls/call_table.h"

#include "base/util.h"

#include <string.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define ON_BOTH(name) #name, SYS_##name
#define ON_X86(name) #name, SYS_##name
#elif defined(__aarch64__)
#define ON_BOTH(name) #name, SYS_##name
#define ON_X86(name) IN_TRACES(name)
#else
#define ON_BOTH(name) IN_TRACES(name)
#define ON_X86(name) IN_TRACES(name)
#endif
#define IN_TRACES(name) #name, CALL_NO_NUMBER

const struct call_type call_types[] = {
    {ON_X86(open), {CALL_OPEN, ROLE_OPEN_PATH, 0}},
    {ON_X86(creat), {CALL_OPEN, ROLE_OPEN_PATH, 0}},
    {ON_BOTH(openat), {CALL_OPEN, ROLE_OPEN_PATH, 0}},
    {ON_BOTH(openat2), {CALL_OPEN, ROLE_OPEN_PATH, 0}},
    {ON_BOTH(open_by_handle_at), {CALL_OPEN, ROLE_OPEN_PATH, 0}},
    {ON_BOTH(socket), {CALL_OPEN, ROLE_SOCKET, 0}},
    {ON_BOTH(socketpair), {CALL_OPEN, ROLE_SOCKET_PAIR, 0}},
    {ON_BOTH(accept), {CALL_OPEN, ROLE_ACCEPT, 0}},
    {ON_BOTH(accept4), {CALL_OPEN, ROLE_ACCEPT, 0}},
    {ON_BOTH(dup), {CALL_OPEN, ROLE_DUP, 0}},
    {ON_X86(dup2), {CALL_OPEN, ROLE_DUP, 0}},
    {ON_BOTH(dup3), {CALL_OPEN, ROLE_DUP, 0}},
    {ON_BOTH(fcntl), {CALL_OPEN, ROLE_FCNTL, 0}},
    {IN_TRACES(fcntl64), {CALL_OPEN, ROLE_FCNTL, 0}},

    {ON_BOTH(close), {CALL_CLOSE, ROLE_CLOSE, 0}},

    {ON_BOTH(read), {CALL_READ, ROLE_BYTES, 0}},
    {ON_BOTH(pread64), {CALL_READ, ROLE_BYTES, 0}},
    {ON_BOTH(readv), {CALL_READ, ROLE_BYTES, 0}},
    {ON_BOTH(preadv), {CALL_READ, ROLE_BYTES, 0}},
    {ON_BOTH(preadv2), {CALL_READ, ROLE_BYTES, 0}},
    {IN_TRACES(recv), {CALL_READ, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(recvfrom), {CALL_READ, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(recvmsg), {CALL_READ, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(recvmmsg), {CALL_READ, ROLE_MESSAGES, 0}},

    {ON_BOTH(write), {CALL_WRITE, ROLE_BYTES, 0}},
    {ON_BOTH(pwrite64), {CALL_WRITE, ROLE_BYTES, 0}},
    {ON_BOTH(writev), {CALL_WRITE, ROLE_BYTES, 0}},
    {ON_BOTH(pwritev), {CALL_WRITE, ROLE_BYTES, 0}},
    {ON_BOTH(pwritev2), {CALL_WRITE, ROLE_BYTES, 0}},
    {ON_BOTH(vmsplice), {CALL_WRITE, ROLE_BYTES, 0}},
    {IN_TRACES(send), {CALL_WRITE, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(sendto), {CALL_WRITE, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(sendmsg), {CALL_WRITE, ROLE_SOCKET_BYTES, 0}},
    {ON_BOTH(sendmmsg), {CALL_WRITE, ROLE_MESSAGES, 0}},
    {ON_BOTH(sendfile), {CALL_WRITE, ROLE_TRANSFER, 0}},
    {IN_TRACES(sendfile64), {CALL_WRITE, ROLE_TRANSFER, 0}},
    {ON_BOTH(tee), {CALL_WRITE, ROLE_TRANSFER, 1}},
    {ON_BOTH(splice), {CALL_WRITE, ROLE_TRANSFER, 2}},
    {ON_BOTH(copy_file_range), {CALL_WRITE, ROLE_TRANSFER, 2}},

    {ON_BOTH(ioctl), {CALL_UNCOUNTED, ROLE_IOCTL, 0}},

    {IN_TRACES(pipe), {CALL_UNCOUNTED, ROLE_PIPE, 0}},
    {IN_TRACES(pipe2), {CALL_UNCOUNTED, ROLE_PIPE, 0}},
    {IN_TRACES(epoll_create), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(epoll_create1), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(eventfd), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(eventfd2), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(inotify_init), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(inotify_init1), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(timerfd_create), {CALL_UNCOUNTED, ROLE_ANONYMOUS, 0}},
    {IN_TRACES(close_range), {CALL_UNCOUNTED, ROLE_CLOSE_RANGE, 0}},
    {IN_TRACES(clone), {CALL_UNCOUNTED, ROLE_CLONE, 0}},
    {IN_TRACES(fork), {CALL_UNCOUNTED, ROLE_CLONE, 0}},
    {IN_TRACES(vfork), {CALL_UNCOUNTED, ROLE_CLONE, 0}},
    {IN_TRACES(unshare), {CALL_UNCOUNTED, ROLE_UNSHARE, 0}},
    {IN_TRACES(execve), {CALL_UNCOUNTED, ROLE_EXEC, 0}},
    {IN_TRACES(execveat), {CALL_UNCOUNTED, ROLE_EXEC, 0}},
    {IN_TRACES(exit), {CALL_UNCOUNTED, ROLE_EXIT, 0}},
    {IN_TRACES(exit_group), {CALL_UNCOUNTED, ROLE_EXIT, 0}},
};

const size_t call_type_count = COUNT_OF(call_types);

const char *const call_kind_names[CALL_KINDS + 1] = {
    "open", "close", "read", "write", "verbs", "cm", NULL};

const char *const verb_names[VERBS] = {"reg_mr",    "dereg_mr",   "create_qp",
                                       "modify_qp", "destroy_qp", "create_cq",
                                       "create_ah", "driver",     "other"};

const struct call_type *call_type_named(const char *name) {
  for (size_t i = 0; i < call_type_count; i++)
    if (strcmp(call_types[i].name, name) == 0)
      return &call_types[i];
  return NULL;
}
