/* The module bpf.so: loads the program with libbpf, and works its maps. */
#include "syscalls/live/tracer.h"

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

struct shared_array {
  const char *name;
  size_t entries, entry_size;
  void *address;
};

/* libbpf's object is closed once the program runs, with its low descriptors.
 * The links and mappings here keep the kernel's side alive. */
struct tracer {
  struct tracer_request request;
  int links[PROGRAMS];
  int names, devices, announcements;
  struct shared_array arrays[ARRAYS];
  struct ring_buffer *ring;
};

/* libbpf's printer has no context, and only one tracer is opened at a time. */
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
  const struct tracer *tracer = context;
  (void)size;
  tracer->request.on_name(tracer->request.context, name);
  return 0;
}

static int iterate(struct tracer *tracer, enum program program,
                   bool pass_names) {
  int fd = bpf_iter_create(tracer->links[program]);
  if (fd < 0)
    return fd;

  union tracer_name names[256];
  ssize_t size;
  /* EAGAIN is a pause after a million objects. */
  while ((size = read(fd, names, sizeof(names))) > 0 ||
         (size < 0 && errno == EAGAIN))
    for (ssize_t i = 0; pass_names && i < size / (ssize_t)sizeof(*names); i++)
      pass_name(tracer, &names[i], sizeof(*names));
  int status = size < 0 ? -errno : 0;
  close(fd);
  return status;
}

static bool is_wanted(const struct tracer *tracer, enum program program) {
  return tracer->request.rdma_users_only ? programs[program].for_users
                                         : programs[program].for_patterns;
}

static int configure(struct tracer *tracer, struct bpf_object *object,
                     unsigned cpus) {
  struct tracer_settings settings = {
      .cpus = cpus, .rdma_users_only = tracer->request.rdma_users_only};
  for (size_t i = 0; i < call_type_count; i++)
    if (call_types[i].number >= 0 && call_types[i].number < TRACER_CALL_NUMBERS)
      settings.rules[call_types[i].number] = call_types[i].rule;
  struct bpf_map *map = bpf_object__find_map_by_name(object, ".rodata");
  int status =
      map != NULL ? bpf_map__set_initial_value(map, &settings, sizeof(settings))
                  : -ENOENT;

  for (enum array i = 0; status == 0 && i < ARRAYS; i++) {
    map = bpf_object__find_map_by_name(object, tracer->arrays[i].name);
    status = map != NULL
                 ? bpf_map__set_max_entries(map, tracer->arrays[i].entries)
                 : -ENOENT;
  }
  for (enum program i = 0; status == 0 && i < PROGRAMS; i++) {
    struct bpf_program *program =
        bpf_object__find_program_by_name(object, programs[i].name);
    status = program != NULL
                 ? bpf_program__set_autoload(program, is_wanted(tracer, i))
                 : -ENOENT;
  }
  return status;
}

static int keep_map(struct tracer *tracer, struct bpf_object *object,
                    const char *name, int *kept) {
  int fd =
      fcntl(bpf_object__find_map_fd_by_name(object, name), F_DUPFD_CLOEXEC, 0);
  if (fd < 0)
    return -errno;
  *kept = tracer->request.keep(fd);
  return 0;
}

static int open_maps(struct tracer *tracer, struct bpf_object *object) {
  for (enum array i = 0; i < ARRAYS; i++) {
    struct shared_array *array = &tracer->arrays[i];
    void *address = mmap(
        NULL, array->entries * array->entry_size, PROT_READ | PROT_WRITE,
        MAP_SHARED, bpf_object__find_map_fd_by_name(object, array->name), 0);
    if (address == MAP_FAILED)
      return -errno;
    array->address = address;
  }

  int status = keep_map(tracer, object, "names", &tracer->names);
  if (status == 0)
    status = keep_map(tracer, object, "devices", &tracer->devices);
  if (status == 0)
    status = keep_map(tracer, object, "announcements", &tracer->announcements);
  if (status != 0)
    return status;
  tracer->ring =
      ring_buffer__new(tracer->announcements, pass_name, tracer, NULL);
  return tracer->ring != NULL ? 0 : -errno;
}

static int attach(struct tracer *tracer, struct bpf_object *object,
                  enum program program) {
  int fd = bpf_program__fd(
      bpf_object__find_program_by_name(object, programs[program].name));
  int link = program < FIRST_HOOK ? bpf_link_create(fd, 0, BPF_TRACE_ITER, NULL)
                                  : bpf_raw_tracepoint_open(NULL, fd);
  if (link < 0)
    return link;
  tracer->links[program] = tracer->request.keep(link);
  /* One run tells the program which process is ours. */
  return program == LIST_NAMES ? iterate(tracer, LIST_NAMES, false) : 0;
}

static int load(struct tracer *tracer, unsigned cpus) {
  LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "rdma");
  size_t size = (uintptr_t)program_end - (uintptr_t)program_start;
  struct bpf_object *object =
      bpf_object__open_mem(program_start, size, &options);
  if (object == NULL)
    return errno != 0 ? -errno : -ENOMEM;

  int status = configure(tracer, object, cpus);
  if (status == 0)
    status = bpf_object__load(object);
  if (status == 0)
    status = open_maps(tracer, object);
  for (enum program i = 0; status == 0 && i < PROGRAMS; i++)
    if (is_wanted(tracer, i))
      status = attach(tracer, object, i);
  bpf_object__close(object);
  return status;
}

static void tracer_close(struct tracer *tracer) {
  for (int i = PROGRAMS - 1; i >= 0; i--)
    tracer->request.release(&tracer->links[i]);
  ring_buffer__free(tracer->ring);
  tracer->request.release(&tracer->names);
  tracer->request.release(&tracer->devices);
  tracer->request.release(&tracer->announcements);
  for (enum array i = 0; i < ARRAYS; i++) {
    const struct shared_array *array = &tracer->arrays[i];
    if (array->address != NULL)
      munmap(array->address, array->entries * array->entry_size);
  }
  free(tracer);
}

static int create(struct tracer **result, const struct tracer_request *request,
                  struct tracer_memory *memory) {
  int cpus = libbpf_num_possible_cpus();
  if (cpus < 0)
    return cpus;
  struct tracer *tracer = malloc(sizeof(*tracer));
  if (tracer == NULL)
    return -ENOMEM;

  size_t indices = request->indices;
  *tracer = (struct tracer){
      .request = *request,
      .names = -1,
      .devices = -1,
      .announcements = -1,
      .arrays = {
          [STATUS] = {"status", 1, sizeof(struct tracer_status), NULL},
          [SUMS] = {"sums", indices * cpus, sizeof(struct tracer_sums), NULL},
          [BUCKETS] = {"buckets", indices * CALL_KINDS,
                       sizeof(struct tracer_buckets), NULL},
      }};
  for (enum program i = 0; i < PROGRAMS; i++)
    tracer->links[i] = -1;

  int status = load(tracer, (unsigned)cpus);
  if (status != 0) {
    tracer_close(tracer);
    return status;
  }
  *memory = (struct tracer_memory){.cpus = (unsigned)cpus,
                                   .status = tracer->arrays[STATUS].address,
                                   .sums = tracer->arrays[SUMS].address,
                                   .buckets = tracer->arrays[BUCKETS].address};
  *result = tracer;
  return 0;
}

static struct tracer *tracer_open(const struct tracer_request *request,
                                  struct tracer_memory *memory, char *error,
                                  size_t error_size) {
  if (access(KERNEL_BTF, R_OK) != 0) {
    text_format(error, error_size,
                "the kernel has no BTF (" KERNEL_BTF
                ": %s). It must be built with CONFIG_DEBUG_INFO_BTF",
                error_text(errno));
    return NULL;
  }

  struct tracer *tracer = NULL;
  first_warning[0] = '\0';
  libbpf_print_fn_t previous = libbpf_set_print(keep_first_warning);
  int status = create(&tracer, request, memory);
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
  return tracer;
}

static int tracer_event_fd(const struct tracer *tracer) {
  return tracer->announcements;
}

static int tracer_receive(struct tracer *tracer) {
  int count = ring_buffer__consume(tracer->ring);
  return MIN_OF(count, 0);
}

static int tracer_list(struct tracer *tracer) {
  return iterate(tracer, LIST_NAMES, true);
}

static int tracer_assign(struct tracer *tracer, const union tracer_name *name,
                         uint32_t index) {
  return bpf_map_update_elem(tracer->names, name, &index, BPF_ANY);
}

static void tracer_forget(struct tracer *tracer,
                          const union tracer_name *name) {
  bpf_map_delete_elem(tracer->names, name);
}

static int tracer_set_device(struct tracer *tracer, uint32_t number,
                             enum call_kind kind) {
  uint32_t value = kind;
  if (kind != CALL_UNCOUNTED)
    return bpf_map_update_elem(tracer->devices, &number, &value, BPF_ANY);
  int status = bpf_map_delete_elem(tracer->devices, &number);
  return status == -ENOENT ? 0 : status;
}

static int tracer_find_users(struct tracer *tracer) {
  return is_wanted(tracer, FIND_USERS) ? iterate(tracer, FIND_USERS, false) : 0;
}

MODULE_EXPORT const struct tracer_module rdma_bpf_module = {
    .release = RDMA_RELEASE,
    .open = tracer_open,
    .close = tracer_close,
    .event_fd = tracer_event_fd,
    .receive = tracer_receive,
    .list = tracer_list,
    .assign = tracer_assign,
    .forget = tracer_forget,
    .set_device = tracer_set_device,
    .find_users = tracer_find_users,
};
