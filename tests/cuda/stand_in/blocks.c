/* Runs a kernel's blocks one by one. Each thread is a fiber, which runs up to its next barrier. */

/* A fortified longjmp refuses to change stacks. swapcontext would, but with a system call. */
#undef _FORTIFY_SOURCE

#include <setjmp.h>
#include <ucontext.h>

#include "stand_in.h"

#define STACK_SIZE ((size_t)64 << 10)

typedef struct {
  void *stack; /* NULL until it has started */
  jmp_buf resumption;
} fiber;

static fiber fibers[MOST_THREADS];
static jmp_buf scheduler;

static struct {
  const kernel_entry *kernel;
  const void *buffers, *params;
  unsigned ended; /* threads of this block */
} running;

static void yield(void) {
  if (!_setjmp(fibers[running.kernel->place->thread.x].resumption)) _longjmp(scheduler, 1);
}

static void run_kernels(void) {
  for (;;) {
    running.kernel->run(running.buffers, running.params);
    running.ended++;
    yield();
  }
}

static void start(fiber *f) {
  ucontext_t context;
  getcontext(&context);
  f->stack = zeroed(STACK_SIZE);
  context.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = STACK_SIZE};
  context.uc_link = NULL;
  makecontext(&context, run_kernels, 0);
  setcontext(&context);
}

static void resume(unsigned thread) {
  running.kernel->place->thread.x = thread;
  if (_setjmp(scheduler)) return;
  if (fibers[thread].stack) _longjmp(fibers[thread].resumption, 1);
  start(&fibers[thread]);
}

/* The last come first, since no order is promised and PoCL tries the other. */
void run_grid(const kernel_entry *kernel, unsigned blocks, unsigned threads, const void *buffers,
              const void *params) {
  running.kernel = kernel;
  running.buffers = buffers;
  running.params = params;
  for (unsigned block = blocks; block-- > 0;) {
    *kernel->place = (kernel_place){.block = {block}, .grid_size = {blocks}, .barrier = yield};
    for (running.ended = 0; !running.ended;) {
      for (unsigned thread = threads; thread-- > 0;) resume(thread);
    }
    if (running.ended != threads) broken("only some threads of a block came to a barrier");
  }
}
