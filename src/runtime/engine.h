/* What the programs of one session or trainer share: kernels, threads and working memory. */
#ifndef OL_RUNTIME_ENGINE_H
#define OL_RUNTIME_ENGINE_H

#include "base/system.h"
#include "graph/model.h"
#include "passes/rewrite.h"

struct orlop_session_options {
  int threads;
  ol_rewrites disabled_rewrites;
};

/* The memory of one run. A run borrows one, so there are as many as there have been runs at once.
 */
typedef struct ol_workspace {
  struct ol_workspace *next;
  ol_buffer *buffer;
  ol_buffer *results[4]; /* of recent runs; see ol_create_result */
  size_t next_result;
} ol_workspace;

/* Is shown each step's inputs before it runs, and its outputs afterwards. */
typedef struct ol_watcher {
  void (*see)(struct ol_watcher *self, const ol_value *value, ol_bytes elements);
} ol_watcher;

typedef struct {
  ol_model *written;     /* a reference */
  const ol_model *model; /* its runnable form */
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_rewrites disabled_rewrites;
  ol_mutex mutex;
  ol_workspace *idle;
  ol_watcher *watcher; /* NULL, unless one thread has the engine to itself */
} ol_engine;

/* Checks the model. `options` may be NULL. The engine must be released even if this fails. */
ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options);
void ol_engine_release(ol_engine *engine);

ol_status ol_borrow_workspace(ol_engine *engine, size_t size, ol_workspace **workspace);
/* An uninitialized tensor. Fresh pages from the system have to be faulted in and zeroed, so a large
 * one takes the memory of a recent result, if the caller has released that. */
ol_status ol_create_result(ol_workspace *workspace, const ol_type *type, ol_tensor **tensor);

void ol_return_workspace(ol_engine *engine, ol_workspace *workspace);

#endif
