#include "runtime/account.h"

#include "base/ceiling.h"
#include "base/memory.h"

/* The budget of a model that is too large to pack. It serves for biases, masks and the like. */
#define STREAMING_BUDGET ((size_t)64 << 20)

typedef void weight_fn(const ol_tensor *tensor, void *context);

static void visit_weights(const ol_graph *graph, weight_fn *visit, void *context) {
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_tensor *tensor = graph->initializers.items[i]->constant;
    if (tensor) visit(tensor, context);
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      bool has_tensor = attr->kind == OL_ATTR_TENSOR || attr->kind == OL_ATTR_SPARSE_TENSOR;
      if (has_tensor && attr->tensor) visit(attr->tensor, context);
      if (attr->kind == OL_ATTR_GRAPH) visit_weights(attr->graph, visit, context);
    }
  }
}

/* Halves are packed as float32. */
static void add_packed_size(const ol_tensor *tensor, void *context) {
  size_t *total = context;
  size_t size = ol_type_size(&tensor->type);
  *total = ol_add_sizes(*total, ol_dtype_in(tensor->type.dtype, OL_HALF_TYPES) ? 2 * size : size);
}

/* Copies of some weights of a model that is too large would only take memory from the system's
 * cache of the rest. */
static size_t default_budget(const ol_model *model) {
  size_t packed_size = 0;
  visit_weights(model->graph, add_packed_size, &packed_size);
  size_t share = OL_MIN(ol_memory_size() / 4, ol_memory_ceiling() / 3);
  return packed_size <= share ? share : OL_MIN(STREAMING_BUDGET, share / 4);
}

static ol_status admit_value(const ol_meter *values, size_t size) {
  return ol_check_room(values->context, size);
}

ol_status ol_account_create(const ol_model *model, size_t limit, ol_account **account) {
  *account = ol_alloc(1, sizeof **account);
  if (!*account) return ol_out_of_memory();
  size_t budget = limit ? limit / 2 : default_budget(model);
  **account =
      (ol_account){.model = model, .limit = limit, .first_budget = budget, .budget = budget};
  return limit ? ol_meter_create(admit_value, *account, &(*account)->values) : NULL;
}

static void destroy_workspaces(ol_workspace *list) {
  while (list) {
    ol_workspace *workspace = list;
    list = workspace->next;
    for (size_t i = 0; i < OL_COUNT(workspace->results); i++)
      ol_buffer_release(workspace->results[i]);
    ol_buffer_release(workspace->buffer);
    ol_free(workspace);
  }
}

void ol_account_destroy(ol_account *account) {
  if (!account) return;
  destroy_workspaces(account->idle);
  ol_meter_release(account->values);
  ol_free(account);
}

static void add_to_usage(const ol_tensor *tensor, void *context) {
  orlop_memory_usage *usage = context;
  bool is_mapped = tensor->buffer && tensor->buffer->kind == OL_BUFFER_MAPPED;
  *(is_mapped ? &usage->mapped_weights : &usage->memory_weights) += ol_type_size(&tensor->type);
}

void ol_account_usage(ol_account *account, orlop_memory_usage *usage) {
  usage->mapped_weights = usage->memory_weights = 0;
  visit_weights(account->model->graph, add_to_usage, usage);
  size_t shared = ol_holder_shared_bytes(&account->copies);
  usage->copies = atomic_load(&account->copies.bytes);
  usage->shared_copies = OL_MIN(shared, usage->copies);
  usage->programs = atomic_load(&account->program_bytes);
  ol_lock_object(account);
  usage->workspaces = account->workspace_bytes;
  ol_unlock_object(account);
}

/* With the lock held. */
static ol_workspace *take_all_idle(ol_account *account) {
  ol_workspace *list = account->idle;
  account->idle = NULL;
  for (const ol_workspace *w = list; w; w = w->next) account->workspace_bytes -= w->counted;
  return list;
}

static void evict(const ol_tensor *tensor, void *context) {
  ol_tensor_evict(tensor);
}

void ol_account_trim(ol_account *account) {
  ol_lock_object(account);
  ol_workspace *idle = take_all_idle(account);
  atomic_store(&account->budget, account->first_budget);
  ol_unlock_object(account);
  destroy_workspaces(idle);
  visit_weights(account->model->graph, evict, NULL);
  ol_trim_heap();
}

size_t ol_make_room_for_copies(ol_account *account) {
  ol_lock_object(account);
  size_t budget = atomic_load(&account->budget);
  bool fits = !account->limit || ol_add_sizes(budget, account->workspace_bytes) <= account->limit;
  ol_workspace *idle = fits ? NULL : take_all_idle(account);
  ol_unlock_object(account);
  destroy_workspaces(idle);
  return budget;
}

bool ol_is_over_budget(ol_account *account) {
  return atomic_load(&account->copies.bytes) > atomic_load(&account->budget);
}

bool ol_should_retry(ol_account *account, size_t *budget, ol_status *status) {
  if (!*status || (*status)->code != ORLOP_OUT_OF_MEMORY) return false;
  size_t lowered = atomic_load(&account->budget);
  if (lowered >= *budget || !ol_is_over_budget(account)) return false;
  *budget = lowered;
  ol_status_free(*status);
  *status = NULL;
  return true;
}

/* These four are called with the lock held. */

static size_t held_by_runs(const ol_account *account) {
  return account->workspace_bytes + ol_meter_bytes(account->values);
}

static bool has_room(const ol_account *account, size_t size) {
  size_t held = atomic_load(&account->copies.bytes) + held_by_runs(account);
  return !account->limit || ol_add_sizes(held, size) <= account->limit;
}

/* If the copies are what is in the way, the next programs will make fewer. */
static ol_status refuse(ol_account *account, size_t size) {
  size_t copies = atomic_load(&account->copies.bytes);
  size_t held = held_by_runs(account);
  size_t needed = ol_add_sizes(held, size);
  if (needed <= account->limit) {
    size_t budget = atomic_load(&account->budget);
    atomic_store(&account->budget, OL_MIN(budget, (account->limit - needed) / 2));
  }
  return ol_error(ORLOP_OUT_OF_MEMORY,
                  "the run needs %zu bytes, but the memory limit is %zu (copies of weights hold "
                  "%zu, and its earlier results and other runs %zu); raise the limit, or use "
                  "smaller inputs",
                  size, account->limit, copies, held);
}

/* The latest idle workspace, if it is large enough and the limit lets it be kept. */
static ol_workspace *take_idle(ol_account *account, size_t size, size_t results_size) {
  ol_workspace *latest = account->idle;
  if (!latest || latest->buffer->size < size || !has_room(account, results_size)) return NULL;
  account->idle = latest->next;
  latest->next = NULL;
  latest->counted += results_size;
  account->workspace_bytes += results_size;
  return latest;
}

ol_status ol_check_room(ol_account *account, size_t size) {
  if (!account->limit) return NULL;
  ol_lock_object(account);
  ol_workspace *idle = has_room(account, size) ? NULL : take_all_idle(account);
  ol_status status = has_room(account, size) ? NULL : refuse(account, size);
  ol_unlock_object(account);
  destroy_workspaces(idle);
  return status;
}

static void recount(ol_account *account, size_t old_size, size_t new_size) {
  ol_lock_object(account);
  account->workspace_bytes += new_size - old_size;
  ol_unlock_object(account);
}

/* `counted` is in the account already. */
static ol_status create_workspace(ol_account *account, size_t size, size_t counted,
                                  ol_workspace **workspace) {
  ol_workspace *made = ol_alloc(1, sizeof *made);
  ol_status status = made ? ol_buffer_create(size, &made->buffer) : ol_out_of_memory();
  if (status) {
    ol_free(made);
    recount(account, counted, 0);
    return status;
  }
  made->counted = counted;
  *workspace = made;
  return NULL;
}

ol_status ol_borrow_workspace(ol_account *account, size_t size, size_t results_size,
                              ol_workspace **workspace) {
  ol_lock_object(account);
  *workspace = take_idle(account, size, results_size);
  if (*workspace) {
    ol_unlock_object(account);
    return NULL;
  }
  ol_workspace *outgrown = take_all_idle(account);

  /* Shapes that have grown tend to grow again, and room that is never touched costs nothing. */
  if (outgrown && !account->limit && size < ol_memory_room() / 2) size += size / 4;
  size_t counted = ol_add_sizes(size, results_size);
  ol_status status = has_room(account, counted) ? NULL : refuse(account, counted);
  if (!status) account->workspace_bytes += counted;
  ol_unlock_object(account);

  destroy_workspaces(outgrown);
  return status ? status : create_workspace(account, size, counted, workspace);
}

#define SMALLEST_KEPT_RESULT ((size_t)64 << 10)
#define MOST_KEPT_RESULTS ((size_t)64 << 20)

/* Up to an eighth more, so that a result which grows from run to run, as a decoder's cache does,
 * usually fits where an earlier one was. */
static size_t result_capacity(size_t size) {
  size_t step = OL_ALIGNMENT;
  while (step * 16 <= size) step *= 2;
  return ol_round_up(size, step);
}

static void forget_oldest_result(ol_workspace *workspace) {
  ol_buffer **oldest = &workspace->results[workspace->next_result++ % OL_COUNT(workspace->results)];
  if (*oldest) workspace->results_size -= (*oldest)->size;
  ol_buffer_release(*oldest);
  *oldest = NULL;
}

static void keep_result(ol_workspace *workspace, ol_buffer *buffer) {
  do {
    forget_oldest_result(workspace);
  } while (workspace->results_size + buffer->size > MOST_KEPT_RESULTS);
  workspace->results[(workspace->next_result - 1) % OL_COUNT(workspace->results)] = buffer;
  workspace->results_size += buffer->size;
}

/* The workspace has held the room for it so far. */
static ol_status create_counted_result(ol_account *account, ol_workspace *workspace,
                                       const ol_type *type, ol_tensor **tensor) {
  OL_TRY(ol_tensor_create(type, tensor));
  size_t size = ol_type_size(type);
  ol_lock_object(account);
  ol_meter_add(account->values, (*tensor)->buffer);
  account->workspace_bytes -= size;
  ol_unlock_object(account);
  workspace->counted -= size;
  return NULL;
}

ol_status ol_create_result(ol_account *account, ol_workspace *workspace, const ol_type *type,
                           ol_tensor **tensor) {
  if (account->limit) return create_counted_result(account, workspace, type, tensor);
  size_t size = ol_type_size(type);
  if (size < SMALLEST_KEPT_RESULT || size > MOST_KEPT_RESULTS / 2)
    return ol_tensor_create(type, tensor);
  size = result_capacity(size);
  for (size_t i = 0; i < OL_COUNT(workspace->results); i++) {
    ol_buffer *buffer = workspace->results[i];
    if (buffer && buffer->size == size && atomic_load(&buffer->references) == 1) {
      return ol_tensor_view(type, buffer, buffer->data, tensor);
    }
  }
  ol_buffer *buffer;
  OL_TRY(ol_buffer_create(size, &buffer));
  keep_result(workspace, buffer);
  return ol_tensor_view(type, buffer, buffer->data, tensor);
}

void ol_return_workspace(ol_account *account, ol_workspace *workspace) {
  size_t size = workspace->buffer->size + workspace->results_size;
  ol_lock_object(account);
  account->workspace_bytes += size - workspace->counted;
  workspace->counted = size;
  workspace->next = account->idle;
  account->idle = workspace;
  ol_unlock_object(account);
}
