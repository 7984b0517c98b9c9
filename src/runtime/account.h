/* The memory of one session or trainer: what it holds, and what it may. Thread-safe. */
#ifndef OL_RUNTIME_ACCOUNT_H
#define OL_RUNTIME_ACCOUNT_H

#include "base/fork.h"
#include "graph/constant_cache.h"
#include "graph/model.h"
#include "tensor/meter.h"

/* The memory of one run. A run borrows one, so there are as many as there have been runs at once.
 */
typedef struct ol_workspace {
  struct ol_workspace *next;
  ol_buffer *buffer;
  ol_buffer *results[64]; /* of recent runs; see ol_create_result */
  size_t next_result, results_size;
  size_t counted; /* its share of the account's `workspace_bytes` */
} ol_workspace;

typedef struct {
  const ol_model *model;
  size_t limit; /* of copies, workspaces and values together; 0 for none */

  /* What runs hold outside their workspaces, until it goes to the caller. NULL without a limit. */
  ol_meter *values;

  ol_holder copies;
  size_t first_budget;
  atomic_size_t budget; /* for copies; lowered when a run needs the room */
  ol_turn spending;     /* held by whoever makes copies under a limit */

  atomic_size_t program_bytes;

  /* ol_lock_object guards the rest. */
  ol_workspace *idle;
  size_t workspace_bytes; /* idle or not */
} ol_account;

/* `model` must outlive the account, and the account its programs. Destroy it even if this
 * fails. */
ol_status ol_account_create(const ol_model *model, size_t limit, ol_account **account);
void ol_account_destroy(ol_account *account);

/* Sets every field but `size` and `training`. */
void ol_account_usage(ol_account *account, orlop_memory_usage *usage);

/* Gives back idle workspaces, mapped pages and the free heap. Drop the programs first. */
void ol_account_trim(ol_account *account);

/* The budget for copies. It first frees the idle workspaces, if the limit has no room for both. */
size_t ol_make_room_for_copies(ol_account *account);

/* Whether the programs hold more copies than new ones would. */
bool ol_is_over_budget(ol_account *account);

/* Whether a run that ended with *status could fit with fewer copies. If so, this clears the status:
 * drop the programs and run again. *budget starts as SIZE_MAX, and falls with each try. */
bool ol_should_retry(ol_account *account, size_t *budget, ol_status *status);

/* Fails if the limit has no room for so many bytes more. It frees idle workspaces to find it. */
ol_status ol_check_room(ol_account *account, size_t size);

/* `results_size` is what the run will allocate besides, through ol_create_result. */
ol_status ol_borrow_workspace(ol_account *account, size_t size, size_t results_size,
                              ol_workspace **workspace);

/* An uninitialized tensor. Fresh pages from the system have to be faulted in and zeroed, so a large
 * one takes the memory of a recent result, if the caller has released that. */
ol_status ol_create_result(ol_account *account, ol_workspace *workspace, const ol_type *type,
                           ol_tensor **tensor);

void ol_return_workspace(ol_account *account, ol_workspace *workspace);

/* Saturates. */
static inline size_t ol_add_sizes(size_t a, size_t b) {
  return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

#endif
