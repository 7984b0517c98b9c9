#include "runtime/engine.h"

#include "base/memory.h"
#include "passes/import.h"

ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options) {
  static const orlop_session_options defaults = {0};
  if (!options) options = &defaults;
  *engine = (ol_engine){.written = ol_model_retain(model),
                        .disabled_rewrites = options->disabled_rewrites,
                        .mutex = OL_MUTEX_INIT};
  OL_TRY(ol_model_runnable(model, &engine->model));
  OL_TRY(ol_choose_kernels(&engine->kernels));
  OL_TRY(ol_check_model(model));
  return ol_pool_create(options->threads, &engine->pool);
}

static void destroy_workspace(ol_workspace *workspace) {
  for (size_t i = 0; i < OL_COUNT(workspace->results); i++)
    ol_buffer_release(workspace->results[i]);
  ol_buffer_release(workspace->buffer);
  ol_free(workspace);
}

void ol_engine_release(ol_engine *engine) {
  while (engine->idle) {
    ol_workspace *workspace = engine->idle;
    engine->idle = workspace->next;
    destroy_workspace(workspace);
  }
  ol_pool_destroy(engine->pool);
  if (engine->model) ol_constant_cache_trim(engine->model->constants);
  ol_model_release(engine->written);
}

ol_status ol_borrow_workspace(ol_engine *engine, size_t size, ol_workspace **workspace) {
  *workspace = NULL;
  ol_lock(&engine->mutex);
  ol_workspace *taken = engine->idle;
  if (taken) engine->idle = taken->next;
  ol_unlock(&engine->mutex);
  if (!taken) taken = ol_alloc(1, sizeof *taken);
  if (!taken) return ol_out_of_memory();

  if (!taken->buffer || taken->buffer->size < size) {
    /* Shapes that have grown tend to grow again, and room that is never touched costs nothing. */
    size_t room = taken->buffer ? size / 4 : 0;
    ol_buffer_release(taken->buffer);
    ol_status status = ol_buffer_create(size + room, &taken->buffer);
    if (status) {
      destroy_workspace(taken);
      return status;
    }
  }
  *workspace = taken;
  return NULL;
}

ol_status ol_create_result(ol_workspace *workspace, const ol_type *type, ol_tensor **tensor) {
  const size_t smallest_kept = (size_t)1 << 20;
  const size_t largest_kept = (size_t)32 << 20;
  size_t size = ol_type_size(type);
  if (size < smallest_kept || size > largest_kept) return ol_tensor_create(type, tensor);
  for (size_t i = 0; i < OL_COUNT(workspace->results); i++) {
    ol_buffer *buffer = workspace->results[i];
    if (buffer && buffer->size == size && atomic_load(&buffer->references) == 1) {
      return ol_tensor_view(type, buffer, buffer->data, tensor);
    }
  }
  OL_TRY(ol_tensor_create(type, tensor));
  ol_buffer **oldest = &workspace->results[workspace->next_result++ % OL_COUNT(workspace->results)];
  ol_buffer_release(*oldest);
  *oldest = ol_buffer_retain((*tensor)->buffer);
  return NULL;
}

void ol_return_workspace(ol_engine *engine, ol_workspace *workspace) {
  if (!workspace) return;
  ol_lock(&engine->mutex);
  workspace->next = engine->idle;
  engine->idle = workspace;
  ol_unlock(&engine->mutex);
}
