/* The members of kernel structures that the program reads. libbpf finds their
 * offsets on the running kernel, so the build needs no BTF. */
#ifndef SYSCALLS_LIVE_MODULE_KERNEL_TYPES_H
#define SYSCALLS_LIVE_MODULE_KERNEL_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#define RELOCATED __attribute__((preserve_access_index))

#define PF_KTHREAD 0x00200000
#define S_IFMT 0170000
#define S_IFCHR 0020000
#define UIO_MAXIOV 1024

/* struct mmsghdr of a 64-bit process. */
#define MMSGHDR_SIZE 64
#define MMSGHDR_LENGTH_OFFSET 56

struct inode {
  unsigned short i_mode;
  uint32_t i_rdev;
} RELOCATED;

struct file {
  struct inode *f_inode;
} RELOCATED;

struct fdtable {
  unsigned max_fds;
  struct file **fd;
} RELOCATED;

struct files_struct {
  struct fdtable *fdt;
} RELOCATED;

typedef struct {
  int counter;
} RELOCATED atomic_t;

struct signal_struct {
  atomic_t live;
} RELOCATED;

struct thread_info {
  unsigned long flags;
  uint32_t status; /* x86 only */
} RELOCATED;

struct upid {
  int nr;
} RELOCATED;

struct pid {
  unsigned level;
  struct upid numbers[1]; /* one for each level of PID namespaces */
} RELOCATED;

struct task_struct {
  struct thread_info thread_info;
  unsigned flags;
  int pid;
  int tgid;
  struct task_struct *group_leader;
  struct pid *thread_pid;
  char comm[16];
  struct files_struct *files;
  struct signal_struct *signal;
} RELOCATED;

struct bpf_iter_meta {
  struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
  struct bpf_iter_meta *meta;
  struct task_struct *task;
} RELOCATED;

struct bpf_iter__task_file {
  struct task_struct *task;
  struct file *file;
} RELOCATED;

#if defined(TARGET_x86_64)

#define TS_COMPAT 0x0002

struct pt_regs {
  unsigned long di, si, dx, ax, orig_ax;
} RELOCATED;

#define ARGUMENT_0(regs) ((regs)->di)
#define ARGUMENT_1(regs) ((regs)->si)
#define ARGUMENT_2(regs) ((regs)->dx)
#define RESULT(regs) ((regs)->ax)
#define CALL_NUMBER(regs) ((regs)->orig_ax)
#define NUMBER_OF_WRITE 1
#define IN_32_BIT_CALL(task) ((task)->thread_info.status & TS_COMPAT)

#elif defined(TARGET_aarch64)

#define TIF_32BIT 22

struct pt_regs {
  uint64_t regs[31];
  uint64_t orig_x0;
  int32_t syscallno;
} RELOCATED;

#define ARGUMENT_0(regs) ((regs)->orig_x0)
#define ARGUMENT_1(registers) ((registers)->regs[1])
#define ARGUMENT_2(registers) ((registers)->regs[2])
#define RESULT(registers) ((registers)->regs[0])
#define CALL_NUMBER(regs) ((regs)->syscallno)
#define NUMBER_OF_WRITE 64
#define IN_32_BIT_CALL(task) ((task)->thread_info.flags & 1UL << TIF_32BIT)

#else
#error "Define TARGET_x86_64 or TARGET_aarch64."
#endif

#endif
