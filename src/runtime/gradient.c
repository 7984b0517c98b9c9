#include "runtime/gradient.h"

#include <string.h>

#include "autodiff/autodiff.h"
#include "ops/formulas.h"
#include "ops/gradients.h"
#include "ops/marks.h"
#include "runtime/recipe.h"

/* The gradient that the backward pass starts from. */
static ol_value *start_of(ol_builder *b, ol_value *given, ol_value *y, bool is_internal) {
  if (!given) return ol_expand_like(b, ol_scalar(b, ol_gradient_dtype(y->type.dtype), 1), y);
  return ol_cotangent(b, is_internal ? given : ol_public_gradient(b, given, y), y);
}

/* `gradient` is NULL if none leads to `x`. */
static ol_value *result_for(ol_builder *b, ol_value *gradient, ol_value *x, bool is_internal) {
  if (is_internal) return gradient ? gradient : ol_emit_data(b, &OL_NONE_TYPE, NULL);
  return ol_public_gradient(b, gradient ? gradient : ol_zero_gradient(b, x), x);
}

static void add_gradient_outputs(ol_builder *b, const ol_engine *engine, size_t y_count,
                                 ol_value *const *dy, ol_values wrt, bool is_internal) {
  /* Choosing layouts first gives the backward pass the same ones. */
  ol_rewrite(b, OL_STAGE_SIMPLIFY, engine->disabled_rewrites);
  ol_value **starts = ol_builder_alloc(b, y_count + wrt.count, sizeof(ol_value *));
  if (b->status) return;
  ol_value **gradients = starts + y_count;
  ol_values y = {b->graph->outputs.items, y_count};
  for (size_t i = 0; i < y_count; i++) starts[i] = start_of(b, dy[i], y.items[i], is_internal);
  ol_differentiate(b, y, starts, wrt, gradients);
  for (size_t i = 0; !b->status && i < wrt.count; i++) {
    ol_program_add_output(b, result_for(b, gradients[i], wrt.items[i], is_internal));
  }
}

void ol_add_gradient_outputs(ol_builder *b, const ol_engine *engine, size_t y_count,
                             ol_value *const *dy, ol_values wrt) {
  add_gradient_outputs(b, engine, y_count, dy, wrt, /*is_internal=*/false);
}

/* The program takes the given values and then the cotangents. It gives the differentiated values,
 * if they are wanted, and then the gradients. */
typedef struct {
  const ol_gradient_request *request;
  ol_engine *engine;
  bool gives_values;
  ol_tensor **inputs, **outputs;
  uint64_t seed;
} gradient_job;

static ol_type cotangent_type(const ol_tensor *cotangent) {
  ol_type type = cotangent->type;
  ol_type_set_rank(&type, type.rank);
  return type;
}

static ol_value *differentiable(ol_builder *b, const ol_value *value, ol_value *const *mapped) {
  orlop_dtype dtype = mapped[value->id]->type.dtype;
  if (ol_dtype_in(dtype, OL_DIFFERENTIABLE_TYPES)) return mapped[value->id];
  return ol_builder_fail(b, ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is %s, which has no gradient",
                                     value->name, ol_dtype_name(dtype)));
}

static void extend(ol_builder *b, const void *context, ol_value *const *mapped) {
  const gradient_job *job = context;
  const ol_gradient_request *request = job->request;
  ol_values y = request->forward.wanted;
  ol_value **dy = ol_builder_alloc(b, y.count + request->wrt.count, sizeof(ol_value *));
  if (!dy) return;
  ol_value **wrt = dy + y.count;
  for (size_t i = 0; i < y.count; i++) {
    ol_value *value = differentiable(b, y.items[i], mapped);
    ol_program_add_output(b, value);
    if (request->cotangents[i]) {
      ol_type type = cotangent_type(request->cotangents[i]);
      dy[i] = ol_emit_input(b, "cotangent", &type);
    } else if (value->type.dtype == ORLOP_SEQUENCE) {
      ol_builder_fail(b, ol_error(ORLOP_INVALID_ARGUMENT, "the sequence '%s' needs a cotangent",
                                  y.items[i]->name));
    }
  }
  for (size_t i = 0; i < request->wrt.count; i++)
    wrt[i] = differentiable(b, request->wrt.items[i], mapped);
  add_gradient_outputs(b, job->engine, y.count, dy, (ol_values){wrt, request->wrt.count},
                       request->is_internal);
  if (b->status || job->gives_values) return;

  /* The backward pass relies on the forward pass's checks of shapes, even if that need not run. */
  ol_value_list *outputs = &b->graph->outputs;
  for (size_t i = 0; i < y.count; i++) {
    if (ol_type_concrete(&outputs->items[i]->type)) ol_tap(b, outputs->items[i]);
  }
  outputs->count -= y.count;
  memmove((void *)outputs->items, (void *)(outputs->items + y.count),
          outputs->count * sizeof(ol_value *));
}

static ol_status run(ol_program *program, void *context) {
  const gradient_job *job = context;
  return ol_program_run(program, job->engine, job->inputs, job->outputs, job->seed);
}

static ol_status follow(gradient_job *job, ol_cache *programs, ol_arena *scratch) {
  const ol_gradient_request *request = job->request;
  ol_values y = request->forward.wanted;
  ol_values wrt = request->wrt;
  ol_value **wanted = OL_NEW(scratch, ol_value *, y.count + wrt.count);
  job->inputs = OL_NEW(scratch, ol_tensor *, request->forward.given_count + y.count);
  job->outputs = OL_NEW(scratch, ol_tensor *, y.count + wrt.count);
  if (!wanted || !job->inputs || !job->outputs) return ol_out_of_memory();

  ol_recipe recipe = {request->forward, wrt, request->stopped, extend, .use = run, .context = job};
  recipe.request.wanted = (ol_values){wanted, y.count + wrt.count};
  for (size_t i = 0; i < wrt.count; i++) wanted[y.count + i] = wrt.items[i];
  ol_hash_word(&recipe.key, job->gives_values);
  ol_hash_word(&recipe.key, request->is_internal);
  ol_tensor **next_input = ol_list_given(&request->forward, job->inputs);
  for (size_t i = 0; i < y.count; i++) {
    ol_tensor *cotangent = request->cotangents[i];
    wanted[i] = y.items[i];
    ol_hash_word(&recipe.key, cotangent ? cotangent->type.dtype : ORLOP_UNDEFINED);
    if (!cotangent) continue;
    ol_hash_word(&recipe.key, (uint64_t)cotangent->type.rank);
    *next_input++ = cotangent;
  }
  return ol_follow_recipe(job->engine, programs, &recipe, job->seed);
}

ol_status ol_run_gradients(ol_engine *engine, ol_cache *programs,
                           const ol_gradient_request *request, ol_tensor **values,
                           ol_tensor **gradients, uint64_t seed) {
  ol_arena scratch = {0};
  gradient_job job = {request, engine, .gives_values = values != NULL, .seed = seed};
  ol_status status = follow(&job, programs, &scratch);
  size_t value_count = values ? request->forward.wanted.count : 0;
  for (size_t i = 0; !status && i < value_count; i++) values[i] = job.outputs[i];
  for (size_t i = 0; !status && i < request->wrt.count; i++)
    gradients[i] = job.outputs[value_count + i];
  ol_arena_release(&scratch);
  return status;
}
