#include "ops/control/backward.h"

#include "base/random.h"

ol_status ol_backward_types(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) {
    if (c->in[i]) c->out[i] = ol_gradient_type(c->in[i]);
  }
  return NULL;
}

void ol_emit_backward(ol_builder *b, ol_grad *g, const ol_op *op) {
  const ol_node *node = g->node;
  size_t count = node->input_count + node->output_count;
  ol_value **in = ol_builder_alloc(b, count, sizeof(ol_value *));
  if (!in) return;

  /* The subgraphs need the inputs in the types that they had, and not as rules see them. */
  for (size_t i = 0; i < node->input_count; i++) in[i] = node->in[i];
  for (size_t i = 0; i < node->output_count; i++) in[node->input_count + i] = g->d_out[i];
  ol_emit_input_gradients(b, g, op, (ol_values){in, count});
}

static ol_status prepare(ol_backward *back) {
  const ol_body_run *run = &back->run;
  const ol_call *forward = run->call;
  for (size_t i = 0; i < run->body->captures.count; i++)
    back->wanted[run->input_count + i] = ol_wants(back, run->body->captures.items[i]->outer_input);
  for (size_t i = 0; i < forward->output_count; i++) {
    ol_tensor *given = back->call->in[forward->input_count + i];
    if (given) OL_TRY(ol_tensor_aligned(given, &back->d_results[i]));
  }
  return NULL;
}

static ol_status run_backward(ol_backward *back, ol_backward_fn *work) {
  ol_call *c = back->call;
  const ol_body_run *run = &back->run;
  size_t given = run->input_count + run->body->captures.count;
  size_t held = run->call->output_count + run->output_count + given;
  back->d_results = OL_NEW(c->scratch, ol_tensor *, held);
  back->wanted = OL_NEW(c->scratch, bool, given);
  if (!back->d_results || !back->wanted) return ol_out_of_memory();
  back->d_out = back->d_results + run->call->output_count;
  back->d_in = back->d_out + run->output_count;

  ol_status status = prepare(back);
  if (!status) status = work(back);
  ol_tensors_release(back->d_results, held);
  for (size_t i = 0; !status && i < c->output_count; i++) {
    if (ol_wants(back, i) && !c->out[i])
      status = ol_create_zero_gradient(&c->in[i]->type, &c->out[i]);
  }
  return status;
}

ol_status ol_with_backward(ol_call *c, const ol_graph *body, ol_backward_fn *work) {
  ol_call forward = *c;
  forward.input_count = c->output_count;
  forward.output_count = c->input_count - c->output_count;
  forward.out = NULL;
  ol_backward back = {.call = c};
  ol_status status = ol_begin_body(&forward, body, &back.run);
  back.run.keeps_inputs = true;
  if (!status) status = run_backward(&back, work);
  ol_end_body(&back.run);
  return status;
}

void ol_recall_turn(ol_backward *back) {
  ol_body_run *run = &back->run;
  run->kept.count -= run->input_count;
  ol_move_tensors(run->in, run->kept.items + run->kept.count, run->input_count);
}

/* Also stops wanting the gradients of inputs that have none, such as counters. */
static bool has_work(ol_backward *back) {
  const ol_body_run *run = &back->run;
  bool wants_any = false;
  for (size_t i = 0; i < run->input_count + run->body->captures.count; i++) {
    if (i < run->input_count && !ol_dtype_in(run->in[i]->type.dtype, OL_DIFFERENTIABLE_TYPES))
      back->wanted[i] = false;
    wants_any = wants_any || back->wanted[i];
  }
  for (size_t i = 0; i < run->output_count; i++) {
    if (back->d_out[i]) return wants_any;
  }
  return false;
}

ol_status ol_turn_back(ol_backward *back, uint64_t turn) {
  ol_call *c = back->call;
  ol_body_run *run = &back->run;
  const ol_value_list *captures = &run->body->captures;
  ol_tensors_release(back->d_in, run->input_count);
  if (has_work(back)) {
    OL_TRY(c->differentiate_subgraph(c, run->body, run->in, back->d_out, back->wanted, back->d_in,
                                     ol_random_bits(c->seed, turn)));
  }
  ol_tensors_release(run->in, run->input_count);
  ol_tensors_release(back->d_out, run->output_count);

  ol_tensor **terms = back->d_in + run->input_count;
  for (size_t i = 0; i < captures->count; i++)
    OL_TRY(ol_accumulate_gradient(&c->out[captures->items[i]->outer_input], terms[i]));
  ol_tensors_release(terms, captures->count);
  return NULL;
}

ol_status ol_unstack_gradient(const ol_tensor *stacked, int64_t axis, size_t place,
                              ol_tensor **slice) {
  if (!stacked) return NULL;
  int along;
  OL_TRY(ol_resolve_axis(axis, stacked->type.rank, &along));
  if (place >= (size_t)stacked->type.dims[along])
    return OL_BAD_INPUT("a gradient of %s has no turn %zu", ol_describe(&stacked->type).text,
                        place);
  return ol_cut_slice(stacked, along, place, slice);
}
