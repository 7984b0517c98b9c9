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
} ol_workspace;

typedef struct {
  ol_model *model;
  const ol_kernels *kernels;
  ol_pool *pool;
  ol_rewrites disabled_rewrites;
  ol_mutex mutex;
  ol_workspace *idle;
} ol_engine;

/* Checks the model. `options` may be NULL. The engine must be released even if this fails. */
ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options);
void ol_engine_release(ol_engine *engine);

ol_status ol_borrow_workspace(ol_engine *engine, size_t size, ol_workspace **workspace);
void ol_return_workspace(ol_engine *engine, ol_workspace *workspace);

#endif
