/* The module bpf.so: loads the program with libbpf, and works its maps. */
#include "syscalls/live/probe.h"

#include "base/module.h"
#include "base/util.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "program_start: .incbin \"" BPF_PROGRAM_FILE "\"\n"
        "program_end:\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const char program_start[],
    program_end[];

enum program {
  LIST_NAMES,
  FIND_USERS,
  FIRST_HOOK,
  /* What cleans up is attached before what it cleans up after. */
  ON_THREAD_END = FIRST_HOOK,
  ON_EXEC,
  ON_FORK,
  ON_RENAME,
  ON_RETURN,
  ON_ENTRY,
  PROGRAMS
};

static const struct {
  const char *name;
  bool for_patterns, for_users;
} programs[PROGRAMS] = {
    [LIST_NAMES] = {"list_names", true, true},
    [FIND_USERS] = {"find_users", false, true},
    [ON_THREAD_END] = {"on_thread_end", true, true},
    [ON_EXEC] = {"on_exec", false, true},
    [ON_FORK] = {"on_fork", false, true},
    [ON_RENAME] = {"on_rename", true, false},
    [ON_RETURN] = {"on_return", true, true},
    [ON_ENTRY] = {"on_entry", true, true},
};

enum array { STATUS, SUMS, BUCKETS, ARRAYS };

struct mapping {
  const char *name;
  size_t entries, entry_size;
  void *address;
};

/* libbpf's object is closed once the program runs, with its low descriptors.
 * The links and mappings here keep the kernel's side alive. */
struct probe {
  struct probe_request request;
  int links[PROGRAMS];
  int names, devices, announcements;
  struct mapping arrays[ARRAYS];
  struct ring_buffer *ring;
};

/* libbpf's printer has no context, and only one probe is opened at a time. */
static char first_warning[200];

PRINTF_LIKE(2, 0)
static int keep_first_warning(enum libbpf_print_level level, const char *format,
                              va_list arguments) {
  if (level == LIBBPF_WARN && first_warning[0] == '\0') {
    vsnprintf(first_warning, sizeof(first_warning), format, arguments);
    first_warning[strcspn(first_warning, "\n")] = '\0';
  }
  return 0;
}

static int pass_name(void *context, void *name, size_t size) {
  const struct probe *probe = context;
  (void)size;
  probe->request.on_name(probe->request.context, name);
  return 0;
}

static int iterate(struct probe *probe, enum program program, bool pass_names) {
  int fd = bpf_iter_create(probe->links[program]);
  if (fd < 0)
    return fd;

  union probe_name names[256];
  ssize_t size;
  /* EAGAIN is a pause after a million objects. */
  while ((size = read(fd, names, sizeof(names))) > 0 ||
         (size < 0 && errno == EAGAIN))
    for (ssize_t i = 0; pass_names && i < size / (ssize_t)sizeof(*names); i++)
      pass_name(probe, &names[i], sizeof(*names));
  int status = size < 0 ? -errno : 0;
  close(fd);
  return status;
}

static bool is_wanted(const struct probe *probe, enum program program) {
  return probe->request.rdma_users_only ? programs[program].for_users
                                        : programs[program].for_patterns;
}

static int configure(struct probe *probe, struct bpf_object *object,
                     unsigned cpus) {
  struct probe_settings settings = {
      .cpus = cpus, .rdma_users_only = probe->request.rdma_users_only};
  for (size_t i = 0; i < call_type_count; i++)
    if (call_types[i].number >= 0 && call_types[i].number < PROBE_CALL_NUMBERS)
      settings.rules[call_types[i].number] = call_types[i].rule;
  struct bpf_map *map = bpf_object__find_map_by_name(object, ".rodata");
  int status =
      map != NULL ? bpf_map__set_initial_value(map, &settings, sizeof(settings))
                  : -ENOENT;

  for (enum array i = 0; status == 0 && i < ARRAYS; i++) {
    map = bpf_object__find_map_by_name(object, probe->arrays[i].name);
    status = map != NULL
                 ? bpf_map__set_max_entries(map, probe->arrays[i].entries)
                 : -ENOENT;
  }
  for (enum program i = 0; status == 0 && i < PROGRAMS; i++) {
    struct bpf_program *program =
        bpf_object__find_program_by_name(object, programs[i].name);
    status = program != NULL
                 ? bpf_program__set_autoload(program, is_wanted(probe, i))
                 : -ENOENT;
  }
  return status;
}

static int keep_map(struct probe *probe, struct bpf_object *object,
                    const char *name, int *kept) {
  int fd =
      fcntl(bpf_object__find_map_fd_by_name(object, name), F_DUPFD_CLOEXEC, 0);
  if (fd < 0)
    return -errno;
  *kept = probe->request.keep(fd);
  return 0;
}

static int open_maps(struct probe *probe, struct bpf_object *object) {
  for (enum array i = 0; i < ARRAYS; i++) {
    struct mapping *array = &probe->arrays[i];
    void *address = mmap(
        NULL, array->entries * array->entry_size, PROT_READ | PROT_WRITE,
        MAP_SHARED, bpf_object__find_map_fd_by_name(object, array->name), 0);
    if (address == MAP_FAILED)
      return -errno;
    array->address = address;
  }

  int status = keep_map(probe, object, "names", &probe->names);
  if (status == 0)
    status = keep_map(probe, object, "devices", &probe->devices);
  if (status == 0)
    status = keep_map(probe, object, "announcements", &probe->announcements);
  if (status != 0)
    return status;
  probe->ring = ring_buffer__new(probe->announcements, pass_name, probe, NULL);
  return probe->ring != NULL ? 0 : -errno;
}

static int attach(struct probe *probe, struct bpf_object *object,
                  enum program program) {
  int fd = bpf_program__fd(
      bpf_object__find_program_by_name(object, programs[program].name));
  int link = program < FIRST_HOOK ? bpf_link_create(fd, 0, BPF_TRACE_ITER, NULL)
                                  : bpf_raw_tracepoint_open(NULL, fd);
  if (link < 0)
    return link;
  probe->links[program] = probe->request.keep(link);
  /* One run tells the program which process is ours. */
  return program == LIST_NAMES ? iterate(probe, LIST_NAMES, false) : 0;
}

static int load(struct probe *probe, unsigned cpus) {
  LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "rdma");
  size_t size = (uintptr_t)program_end - (uintptr_t)program_start;
  struct bpf_object *object =
      bpf_object__open_mem(program_start, size, &options);
  if (object == NULL)
    return errno != 0 ? -errno : -ENOMEM;

  int status = configure(probe, object, cpus);
  if (status == 0)
    status = bpf_object__load(object);
  if (status == 0)
    status = open_maps(probe, object);
  for (enum program i = 0; status == 0 && i < PROGRAMS; i++)
    if (is_wanted(probe, i))
      status = attach(probe, object, i);
  bpf_object__close(object);
  return status;
}

static void probe_close(struct probe *probe) {
  for (int i = PROGRAMS - 1; i >= 0; i--)
    probe->request.release(&probe->links[i]);
  ring_buffer__free(probe->ring);
  probe->request.release(&probe->names);
  probe->request.release(&probe->devices);
  probe->request.release(&probe->announcements);
  for (enum array i = 0; i < ARRAYS; i++) {
    const struct mapping *array = &probe->arrays[i];
    if (array->address != NULL)
      munmap(array->address, array->entries * array->entry_size);
  }
  free(probe);
}

static int create(struct probe **result, const struct probe_request *request,
                  struct probe_memory *memory) {
  int cpus = libbpf_num_possible_cpus();
  if (cpus < 0)
    return cpus;
  struct probe *probe = malloc(sizeof(*probe));
  if (probe == NULL)
    return -ENOMEM;

  size_t slots = request->slots;
  *probe = (struct probe){
      .request = *request,
      .names = -1,
      .devices = -1,
      .announcements = -1,
      .arrays = {
          [STATUS] = {"status", 1, sizeof(struct probe_status), NULL},
          [SUMS] = {"sums", slots * cpus, sizeof(struct probe_sums), NULL},
          [BUCKETS] = {"buckets", slots * CALL_KINDS,
                       sizeof(struct probe_buckets), NULL},
      }};
  for (enum program i = 0; i < PROGRAMS; i++)
    probe->links[i] = -1;

  int status = load(probe, (unsigned)cpus);
  if (status != 0) {
    probe_close(probe);
    return status;
  }
  *memory = (struct probe_memory){.cpus = (unsigned)cpus,
                                  .status = probe->arrays[STATUS].address,
                                  .sums = probe->arrays[SUMS].address,
                                  .buckets = probe->arrays[BUCKETS].address};
  *result = probe;
  return 0;
}

static struct probe *probe_open(const struct probe_request *request,
                                struct probe_memory *memory, char *error,
                                size_t error_size) {
  if (access(KERNEL_BTF, R_OK) != 0) {
    text_format(error, error_size,
                "the kernel has no BTF (" KERNEL_BTF
                ": %s). It must be built with CONFIG_DEBUG_INFO_BTF",
                error_text(errno));
    return NULL;
  }

  struct probe *probe = NULL;
  first_warning[0] = '\0';
  libbpf_print_fn_t previous = libbpf_set_print(keep_first_warning);
  int status = create(&probe, request, memory);
  libbpf_set_print(previous);

  if (status == -EPERM)
    text_copy(error, error_size,
              "the kernel does not permit BPF tracing. collectd needs the "
              "capabilities CAP_BPF and CAP_PERFMON, on a kernel that is not "
              "locked down");
  else if (status == -ENOMEM || status == -EMFILE || status == -ENFILE)
    text_format(error, error_size, "cannot load the BPF program: %s",
                error_text(status));
  else if (status != 0)
    text_format(error, error_size,
                "cannot load the BPF program, which needs Linux 5.11 or later: "
                "%s%s%s",
                error_text(status), first_warning[0] != '\0' ? "; " : "",
                first_warning);
  return probe;
}

static int probe_doorbell(const struct probe *probe) {
  return probe->announcements;
}

static int probe_receive(struct probe *probe) {
  int count = ring_buffer__consume(probe->ring);
  return MIN_OF(count, 0);
}

static int probe_list(struct probe *probe) {
  return iterate(probe, LIST_NAMES, true);
}

static int probe_assign(struct probe *probe, const union probe_name *name,
                        uint32_t slot) {
  return bpf_map_update_elem(probe->names, name, &slot, BPF_ANY);
}

static void probe_forget(struct probe *probe, const union probe_name *name) {
  bpf_map_delete_elem(probe->names, name);
}

static int probe_set_device(struct probe *probe, uint32_t number,
                            enum call_kind kind) {
  uint32_t value = kind;
  if (kind != CALL_UNCOUNTED)
    return bpf_map_update_elem(probe->devices, &number, &value, BPF_ANY);
  int status = bpf_map_delete_elem(probe->devices, &number);
  return status == -ENOENT ? 0 : status;
}

static int probe_find_users(struct probe *probe) {
  return is_wanted(probe, FIND_USERS) ? iterate(probe, FIND_USERS, false) : 0;
}

MODULE_EXPORT const struct probe_module rdma_bpf_module = {
    .release = RDMA_RELEASE,
    .open = probe_open,
    .close = probe_close,
    .doorbell = probe_doorbell,
    .receive = probe_receive,
    .list = probe_list,
    .assign = probe_assign,
    .forget = probe_forget,
    .set_device = probe_set_device,
    .find_users = probe_find_users,
};
