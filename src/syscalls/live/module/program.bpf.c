/* Times descriptor calls in the kernel. syscalls/tracer_maps.h has the plan. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "syscalls/live/module/kernel_types.h"
#include "syscalls/live/tracer_maps.h"

/* Only a program with such a licence may read the kernel's structures. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* The only read-only data, so the loader can set the section whole. */
const volatile struct tracer_settings settings = {};

/* A thread's current call. It stays between calls, since a lookup costs far
 * less than an insertion and a deletion. */
struct timed_call {
  uint64_t start; /* 0 between calls */
  uint64_t messages;
  uint32_t number;
  uint32_t kind;
};

#define MAP(name, map_type, key_type, value_type, entries, flags)              \
  struct {                                                                     \
    __uint(type, map_type);                                                    \
    __uint(key_size, sizeof(key_type));                                        \
    __uint(value_size, sizeof(value_type));                                    \
    __uint(max_entries, entries);                                              \
    __uint(map_flags, flags);                                                  \
  } name SEC(".maps")
#define TABLE(name, key_type, value_type, entries)                             \
  MAP(name, BPF_MAP_TYPE_HASH, key_type, value_type, entries, 0)
/* The loader sets the length. */
#define SHARED_ARRAY(name, value_type)                                         \
  MAP(name, BPF_MAP_TYPE_ARRAY, uint32_t, value_type, 1, BPF_F_MMAPABLE)

TABLE(names, union tracer_name, uint32_t, TRACER_MAX_NAMES); /* to indices */
TABLE(users, int, bool, TRACER_MAX_PROCESSES);               /* by process ID */
TABLE(devices, uint32_t, uint32_t, TRACER_MAX_DEVICES);      /* to kinds */
/* By the task's address, since an exec can change a thread's ID. */
TABLE(calls, uint64_t, struct timed_call, TRACER_MAX_THREADS);
SHARED_ARRAY(status, struct tracer_status);
SHARED_ARRAY(sums, struct tracer_sums);
SHARED_ARRAY(buckets, struct tracer_buckets);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, TRACER_MAX_NAMES * 32);
} announcements SEC(".maps");

/* Every process on the host pays for each lookup in a table, so these spare the
 * untraced ones theirs. The first two count a table's keys by their hash. */
#define FILTER_BITS 14
int32_t users_by_hash[1 << FILTER_BITS];
int32_t calls_by_hash[1 << FILTER_BITS];
uint64_t ignored_names[1 << FILTER_BITS]; /* digests: that answer is for ever */

static __always_inline uint64_t scramble(uint64_t key) {
  return key * 0x9e3779b97f4a7c15;
}

static __always_inline uint64_t hash_of(uint64_t key) {
  return scramble(key) >> (64 - FILTER_BITS);
}

static __always_inline struct tracer_status *get_status(void) {
  uint32_t first = 0;
  return bpf_map_lookup_elem(&status, &first);
}

static __always_inline void count_overflow(enum tracer_overflow table) {
  struct tracer_status *shared = get_status();
  if (shared != NULL)
    __sync_fetch_and_add(&shared->overflows[table], 1);
}

/* The bits of a little-endian word that come before its first zero byte. */
static __always_inline uint64_t before_zero(uint64_t word) {
  uint64_t zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
  return (zeros - 1) & ~zeros;
}

/* Before Linux 5.17, the end of a longer name stays behind the terminator. */
static __always_inline void read_name(struct task_struct *task,
                                      union tracer_name *name) {
  const uint64_t *words = (const uint64_t *)task->group_leader->comm;
  uint64_t first = words[0], second = words[1];
  uint64_t mask = before_zero(first);
  name->words[0] = first & mask;
  name->words[1] = second & before_zero(second) & -(mask >> 63);
}

/* Asks user space what to do about a name. */
static __always_inline uint32_t announce(const union tracer_name *name) {
  uint32_t pending = TRACER_PENDING;
  if (bpf_map_update_elem(&names, name, &pending, BPF_NOEXIST) != 0) {
    if (bpf_map_lookup_elem(&names, name) != NULL)
      return TRACER_PENDING; /* another CPU was first */
  } else if (bpf_ringbuf_output(&announcements, (void *)name, sizeof(*name),
                                0) == 0) {
    return TRACER_PENDING;
  } else {
    bpf_map_delete_elem(&names, name);
  }
  count_overflow(OVERFLOW_NAMES);
  return TRACER_IGNORED;
}

static __always_inline uint32_t index_of_name(const union tracer_name *name) {
  uint64_t half = scramble(name->words[1] + 1);
  uint64_t digest = name->words[0] ^ scramble(half ^ half >> 32);
  uint64_t *ignored = &ignored_names[hash_of(digest)];
  if (*ignored == digest)
    return TRACER_IGNORED;

  uint32_t *index = bpf_map_lookup_elem(&names, name);
  if (index == NULL)
    return announce(name);
  if (*index == TRACER_IGNORED)
    *ignored = digest;
  return *index;
}

static __always_inline uint32_t index_of(struct task_struct *task) {
  union tracer_name name;
  read_name(task, &name);
  return index_of_name(&name);
}

static __always_inline enum call_kind device_of_file(struct file *file) {
  struct inode *inode = BPF_CORE_READ(file, f_inode);
  uint32_t number = BPF_CORE_READ(inode, i_rdev);
  uint32_t *kind = number != 0 ? bpf_map_lookup_elem(&devices, &number) : NULL;
  if (kind == NULL || (BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFCHR)
    return CALL_UNCOUNTED;
  return *kind;
}

static __always_inline enum call_kind device_of(struct task_struct *task,
                                                uint32_t fd) {
  struct fdtable *table = task->files->fdt;
  struct file *file;
  if (fd >= table->max_fds ||
      bpf_probe_read_kernel(&file, sizeof(void *), table->fd + fd) != 0 ||
      file == NULL)
    return CALL_UNCOUNTED;
  return device_of_file(file);
}

static __always_inline bool is_user(struct task_struct *task) {
  int pid = task->tgid;
  return users_by_hash[hash_of(pid)] != 0 &&
         bpf_map_lookup_elem(&users, &pid) != NULL;
}

/* The plugin opens the devices too, which does not make collectd a user. */
static __always_inline bool add_user(struct task_struct *task) {
  struct tracer_status *shared = get_status();
  int pid = task->tgid;
  bool yes = true;
  if (shared == NULL || shared->own_pid == (uint64_t)pid)
    return false;
  if (bpf_map_update_elem(&users, &pid, &yes, BPF_NOEXIST) == 0) {
    __sync_fetch_and_add(&users_by_hash[hash_of(task->tgid)], 1);
  } else if (bpf_map_lookup_elem(&users, &pid) == NULL) {
    count_overflow(OVERFLOW_PROCESSES);
    return false;
  }
  return true;
}

static __always_inline void remove_user(struct task_struct *task) {
  int pid = task->tgid;
  if (bpf_map_delete_elem(&users, &pid) == 0)
    __sync_fetch_and_add(&users_by_hash[hash_of(task->tgid)], -1);
}

static __always_inline struct call_rule rule_of(uint64_t number) {
  if (number >= TRACER_CALL_NUMBERS)
    return (struct call_rule){.role = ROLE_NONE};
  const volatile struct call_rule *rule = &settings.rules[number];
  return (struct call_rule){rule->kind, rule->role, rule->fd_argument};
}

static __always_inline enum call_kind device_of_call(struct task_struct *task,
                                                     struct pt_regs *regs,
                                                     struct call_rule rule) {
  if (!call_needs_device(rule))
    return CALL_UNCOUNTED;
  /* The verifier refuses a load whose address the compiler has chosen among. */
  volatile uint32_t first = ARGUMENT_0(regs), second = ARGUMENT_1(regs),
                    third = ARGUMENT_2(regs);
  uint8_t index = rule.fd_argument;
  return device_of(task, index == 0 ? first : index == 1 ? second : third);
}

static __always_inline void begin_call(struct timed_call call) {
  uint64_t key = bpf_get_current_task();
  int32_t *count = &calls_by_hash[hash_of(key)];
  struct timed_call *current = bpf_map_lookup_elem(&calls, &key);
  call.start = bpf_ktime_get_ns();
  if (current != NULL)
    *current = call;
  else if (bpf_map_update_elem(&calls, &key, &call, BPF_NOEXIST) == 0)
    __sync_fetch_and_add(count, 1);
  else
    count_overflow(OVERFLOW_THREADS);
}

SEC("tp_btf/sys_enter")
int on_entry(void **arguments) {
  struct pt_regs *regs = arguments[0];
  uint64_t number = (uint64_t)arguments[1];
  struct call_rule rule = rule_of(number);
  if (rule.role == ROLE_NONE)
    return 0;
  struct task_struct *task = bpf_get_current_task_btf();
  if (IN_32_BIT_CALL(task))
    return 0;

  /* A descriptor can also come through an exec or a socket. */
  if (settings.rdma_users_only && !is_user(task) &&
      (device_of_call(task, regs, rule) == CALL_UNCOUNTED || !add_user(task)))
    return 0;
  /* While the answer is pending the call is timed, in case it is a long one. */
  if (index_of(task) == TRACER_IGNORED)
    return 0;

  uint64_t second = ARGUMENT_1(regs);
  enum call_kind kind =
      call_classify(rule, second, device_of_call(task, regs, rule));
  if (kind != CALL_UNCOUNTED)
    begin_call((struct timed_call){
        .messages = second, .number = number, .kind = kind});
  return 0;
}

/* Not static, so that the verifier follows the loop only once. */
__noinline uint64_t bytes_of_messages(uint64_t messages, uint64_t count) {
  uint64_t bytes = 0;
  for (uint64_t i = 0; i < UIO_MAXIOV && i < count; i++) {
    uint32_t length;
    uint64_t address = messages + i * MMSGHDR_SIZE + MMSGHDR_LENGTH_OFFSET;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a global takes no pointer */
    bpf_probe_read_user(&length, sizeof(length), (void *)address);
    bytes += length;
  }
  return bytes;
}

static __always_inline void record(uint32_t index,
                                   const struct timed_call *call,
                                   enum call_role role, int64_t result,
                                   uint64_t duration) {
  uint64_t kind = call->kind;
  uint32_t sums_index = index * settings.cpus + bpf_get_smp_processor_id();
  uint32_t buckets_index = index * CALL_KINDS + kind;
  struct tracer_sums *own = bpf_map_lookup_elem(&sums, &sums_index);
  struct tracer_buckets *shared = bpf_map_lookup_elem(&buckets, &buckets_index);
  if (own == NULL || shared == NULL || kind >= CALL_KINDS)
    return;

  /* User space takes these at any moment, hence the atomic additions. */
  struct tracer_kind_sums *totals = &own->kinds[kind];
  __sync_fetch_and_add(&totals->time, duration);
  if (duration > totals->max)
    totals->max = duration;
  if (call_failed(result))
    __sync_fetch_and_add(&totals->errors, 1);
  else if (role == ROLE_MESSAGES)
    __sync_fetch_and_add(&totals->bytes,
                         bytes_of_messages(call->messages, result));
  else if (call_moves_bytes(kind))
    __sync_fetch_and_add(&totals->bytes, result);

  uint64_t bucket = tracer_bucket(duration);
  barrier_var(bucket); /* keeps the check, which the verifier needs */
  if (bucket < HISTOGRAM_BUCKETS)
    __sync_fetch_and_add(&shared->counts[bucket], 1);
}

static __always_inline void notice_open(struct task_struct *task, uint32_t fd) {
  if (!IN_32_BIT_CALL(task) && device_of(task, fd) != CALL_UNCOUNTED &&
      add_user(task))
    index_of(task);
}

SEC("tp_btf/sys_exit")
int on_return(void **arguments) {
  struct pt_regs *regs = arguments[0];
  int64_t result = (int64_t)arguments[1];
  uint64_t number = CALL_NUMBER(regs);
  struct call_rule rule = rule_of(number);
  if (rule.role == ROLE_NONE)
    return 0;
  uint64_t key = bpf_get_current_task();
  struct timed_call *call = calls_by_hash[hash_of(key)] != 0
                                ? bpf_map_lookup_elem(&calls, &key)
                                : NULL;

  if (call != NULL && call->start != 0) {
    uint64_t duration = bpf_ktime_get_ns() - call->start;
    uint32_t index = index_of(bpf_get_current_task_btf());
    call->start = 0;
    if (index < TRACER_PENDING && call->number == number)
      record(index, call, rule.role, result, duration);
  } else if (settings.rdma_users_only && rule.role == ROLE_OPEN_PATH &&
             result >= 0) {
    notice_open(bpf_get_current_task_btf(), result);
  }
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_thread_end(void **arguments) {
  struct task_struct *task = arguments[0];
  uint64_t key = bpf_get_current_task();
  int32_t *count = &calls_by_hash[hash_of(key)];
  if (bpf_map_delete_elem(&calls, &key) == 0)
    __sync_fetch_and_add(count, -1);
  if (settings.rdma_users_only && task->signal->live.counter == 0)
    remove_user(task);
  return 0;
}

/* An exec renames too. Asking now gets the answer before the first call. */
SEC("tp_btf/task_rename")
int on_rename(void **arguments) {
  struct task_struct *task = arguments[0];
  union tracer_name name = {};
  if (task->pid == task->tgid && !(task->flags & PF_KTHREAD) &&
      bpf_probe_read_kernel_str(&name, sizeof(name), arguments[1]) > 0)
    index_of_name(&name);
  return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(void **arguments) {
  struct task_struct *parent = arguments[0];
  struct task_struct *child = arguments[1];
  if (child->pid != child->tgid)
    return 0;
  if (is_user(parent))
    add_user(child);
  else
    remove_user(child); /* find_users can mark a process as it ends */
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(void **arguments) {
  remove_user(arguments[0]);
  return 0;
}

/* Both iterators run in the thread of ours that reads them. */
SEC("iter/task")
int list_names(struct bpf_iter__task *context) {
  struct task_struct *task = context->task;
  struct tracer_status *shared = get_status();
  if (shared != NULL)
    shared->own_pid = bpf_get_current_pid_tgid() >> 32;
  if (task == NULL || task->pid != task->tgid || (task->flags & PF_KTHREAD) ||
      task->signal->live.counter == 0 ||
      (settings.rdma_users_only && !is_user(task)))
    return 0;

  union tracer_name name;
  read_name(task, &name);
  bpf_seq_write(context->meta->seq, &name, sizeof(name));
  return 0;
}

SEC("iter/task_file")
int find_users(struct bpf_iter__task_file *context) {
  struct task_struct *task = context->task;
  struct file *file = context->file;
  if (task != NULL && file != NULL && device_of_file(file) != CALL_UNCOUNTED)
    add_user(task);
  return 0;
}
