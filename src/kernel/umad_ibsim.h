/* ibsim's preload says goodbye to the simulator in an exit handler. That waits
 * without end if the simulator hangs, and deadlocks if a reply comes just then.
 */
#ifndef KERNEL_UMAD_IBSIM_H
#define KERNEL_UMAD_IBSIM_H

/* Under that preload, limits the process's exit handlers to half a second.
 * Anywhere else it does nothing. Call it once the preload has set itself up,
 * from one thread at a time. */
void umad_ibsim_limit_exit(void);

#endif
