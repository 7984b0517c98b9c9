/* What the programs of one session or trainer share: kernels, threads and working memory. */
#ifndef OL_RUNTIME_ENGINE_H
#define OL_RUNTIME_ENGINE_H

#include "graph/model.h"
#include "passes/rewrite.h"
#include "runtime/account.h"
#include "runtime/device/device.h"
#include "runtime/profile.h"
#include "runtime/stop.h"

typedef struct {
  orlop_interrupt_fn *ask; /* may be NULL */
  void *user;
} ol_interrupt;

struct orlop_session_options {
  int threads;
  ol_rewrites disabled_rewrites;
  size_t memory_limit;
  ol_pool *pool;       /* a reference, or NULL for threads of its own */
  ol_profile *profile; /* a reference, or NULL */
  ol_device *device;   /* likewise */
  ol_interrupt interrupt;
};

/* Is shown each step's inputs before it runs, and its outputs afterwards. */
typedef struct ol_watcher {
  void (*see)(struct ol_watcher *self, const ol_value *value, ol_bytes elements);
} ol_watcher;

/* Is told the address of a result's elements once the last step that writes them has run. Results
 * that no step writes in place go unannounced. */
typedef struct ol_listener {
  void (*hear)(struct ol_listener *self, const void *data);
} ol_listener;

typedef struct {
  ol_model *written;     /* a reference */
  const ol_model *model; /* its runnable form */
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_rewrites disabled_rewrites;
  ol_account *account;
  ol_cleanup *plugin_states; /* for each of the model's plug-ins; NULL if it has none */
  ol_watcher *watcher;       /* NULL, unless one thread has the engine to itself */
  ol_listener *listener;     /* likewise */
  ol_profile *profile;       /* a reference, or NULL */
  ol_device *device;         /* likewise */
  ol_interrupt interrupt;
  ol_stop stop; /* zeroed, except in the shallow copy that serves one run */
} ol_engine;

/* Checks the model. `options` may be NULL. The engine must be released even if this fails. */
ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options);
void ol_engine_release(ol_engine *engine);

/* Between operators: fails if the run's options or the session's interrupt say to stop. */
ol_status ol_check_going_on(const ol_engine *engine);

#endif
