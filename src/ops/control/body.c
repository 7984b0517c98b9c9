#include "ops/control/body.h"

#include "base/random.h"
#include "ops/shape/operands.h"

const ol_graph *ol_attr_body(ol_attr_reader *reader, const char *name) {
  ol_attr_require(reader, name);
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_GRAPH);
  return attr ? attr->graph : NULL;
}

void ol_body_parse(ol_attr_reader *reader, void *params) {
  *(const ol_graph **)params = ol_attr_body(reader, "body");
}

void ol_move_tensors(ol_tensor **to, ol_tensor **from, size_t count) {
  for (size_t i = 0; i < count; i++) {
    to[i] = from[i];
    from[i] = NULL;
  }
}

static void release_list(ol_tensor_list *list) {
  ol_tensors_release(list->items, list->count);
  list->count = 0;
}

static size_t held_count(const ol_body_run *run) {
  return run->own_count + run->input_count + run->output_count;
}

ol_status ol_begin_body(ol_call *c, const ol_graph *body, ol_body_run *run) {
  const ol_node *written = c->node->origin;
  *run = (ol_body_run){c, body, .own_count = written->input_count - written->captured_count,
                       .output_count = body->outputs.count};
  for (size_t i = 0; i < body->inputs.count; i++)
    run->input_count += !body->inputs.items[i]->constant;
  run->own = OL_NEW(c->scratch, ol_tensor *, held_count(run));
  run->collected = OL_NEW(c->scratch, ol_tensor_list, run->output_count);
  if (!run->own || !run->collected) return ol_out_of_memory();
  run->in = run->own + run->own_count;
  run->out = run->in + run->input_count;
  for (size_t i = 0; i < run->own_count; i++) {
    if (c->in[i]) OL_TRY(ol_tensor_aligned(c->in[i], &run->own[i]));
  }
  return NULL;
}

void ol_end_body(ol_body_run *run) {
  if (!run->own || !run->collected) return;
  ol_tensors_release(run->own, held_count(run));
  for (size_t i = 0; i < run->output_count; i++) release_list(&run->collected[i]);
  release_list(&run->kept);
}

ol_status ol_with_body(ol_call *c, const ol_graph *body, ol_body_fn *work) {
  ol_body_run run;
  ol_status status = ol_begin_body(c, body, &run);
  if (!status) status = work(&run);
  ol_end_body(&run);
  return status;
}

ol_status ol_check_body(const ol_body_run *run, size_t inputs, size_t outputs,
                        size_t first_required) {
  if (run->input_count != inputs || run->output_count != outputs) {
    return ol_error(ORLOP_INVALID_MODEL,
                    "its subgraph has %zu inputs and %zu outputs, but needs %zu and %zu",
                    run->input_count, run->output_count, inputs, outputs);
  }
  for (size_t i = first_required; i < run->own_count; i++) {
    if (!run->own[i]) return ol_error(ORLOP_INVALID_MODEL, "input %zu is missing", i);
  }
  return NULL;
}

ol_status ol_run_turn(ol_body_run *run, size_t first_collected) {
  ol_call *c = run->call;
  ol_tensors_release(run->out, run->output_count);
  OL_TRY(c->run_subgraph(c, run->body, run->in, run->out, ol_random_bits(c->seed, run->turns++)));
  if (run->keeps_inputs) {
    for (size_t i = 0; i < run->input_count; i++)
      OL_TRY(ol_list_take(c->scratch, &run->kept, &run->in[i]));
    ol_tensors_release(run->out + first_collected, run->output_count - first_collected);
    return NULL;
  }
  ol_tensors_release(run->in, run->input_count);
  for (size_t i = first_collected; i < run->output_count; i++) {
    OL_TRY(ol_list_take(c->scratch, &run->collected[i], &run->out[i]));
  }
  return NULL;
}

/* With no turn to show the type, the body's declaration is all that there is. */
static ol_status stack_nothing(const ol_type *declared, int64_t axis, ol_tensor **stacked) {
  ol_type type = {ol_dtype_valid(declared->dtype) ? declared->dtype : ORLOP_FLOAT32, 1, {0}};
  if (ol_dtype_valid(declared->dtype) && declared->rank > 0) {
    int along;
    type.rank = declared->rank + 1;
    OL_TRY(ol_check_rank(type.rank));
    OL_TRY(ol_resolve_axis(axis, type.rank, &along));
    for (int i = 0; i < declared->rank; i++)
      type.dims[i + (i >= along)] = OL_MAX(declared->dims[i], 0);
  }
  return ol_tensor_create(&type, stacked);
}

ol_status ol_stack_collected(ol_body_run *run, size_t output, int64_t axis, ol_tensor **stacked) {
  ol_tensor_list *list = &run->collected[output];
  if (list->count == 0)
    return stack_nothing(&run->body->outputs.items[output]->type, axis, stacked);
  OL_TRY(ol_join_pieces(list->items, list->count, axis, true, stacked));
  release_list(list);
  return NULL;
}
