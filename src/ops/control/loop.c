/* Loop, and its gradient. */
#include "ops/control/backward.h"

/* The node's inputs and the body's both start with these two. The body's outputs start with the
 * condition alone. */
enum { COUNTER, CONDITION, FIRST_CARRIED };

/* Some exporters declare the counter and the condition as vectors of one element. */
static ol_status make_control_input(ol_body_run *run, size_t index, orlop_dtype dtype,
                                    const void *value) {
  ol_type type = {dtype, run->body->inputs.items[index]->type.rank == 1, {1}};
  return ol_tensor_from_data(&type, value, &run->in[index]);
}

/* Leaves the last carried values among the body's outputs. */
static ol_status run_loop_turns(ol_body_run *run) {
  ol_call *c = run->call;
  if (run->own_count < FIRST_CARRIED || c->output_count < run->own_count - FIRST_CARRIED) {
    return ol_error(ORLOP_INVALID_MODEL, "it has too few inputs or outputs");
  }
  size_t carried = run->own_count - FIRST_CARRIED;
  OL_TRY(ol_check_body(run, run->own_count, 1 + c->output_count, FIRST_CARRIED));
  int64_t trips = INT64_MAX;
  int64_t going = true;
  if (run->own[COUNTER]) OL_TRY(ol_read_single("M", run->own[COUNTER], &trips));
  if (run->own[CONDITION]) OL_TRY(ol_read_single("cond", run->own[CONDITION], &going));

  ol_tensor **state = run->out + 1;
  ol_move_tensors(state, run->own + FIRST_CARRIED, carried);
  for (int64_t trip = 0; going && trip < trips; trip++) {
    OL_TRY(make_control_input(run, COUNTER, ORLOP_INT64, &trip));
    OL_TRY(make_control_input(run, CONDITION, ORLOP_BOOL, &(bool){true}));
    ol_move_tensors(run->in + FIRST_CARRIED, state, carried);
    OL_TRY(ol_run_turn(run, 1 + carried));
    OL_TRY(ol_read_single("the body's condition", run->out[0], &going));
  }
  return NULL;
}

static ol_status run_loop(ol_body_run *run) {
  ol_call *c = run->call;
  OL_TRY(run_loop_turns(run));
  size_t carried = run->own_count - FIRST_CARRIED;
  ol_move_tensors(c->out, run->out + 1, carried);
  for (size_t i = carried; i < c->output_count; i++)
    OL_TRY(ol_stack_collected(run, 1 + i, 0, &c->out[i]));
  return NULL;
}

static ol_status loop_evaluate(ol_call *c) {
  return ol_with_body(c, *(const ol_graph *const *)c->params, run_loop);
}

static ol_status loop_backward(ol_backward *back) {
  ol_body_run *run = &back->run;
  OL_TRY(run_loop_turns(run));
  size_t carried = run->own_count - FIRST_CARRIED;
  ol_tensor **d_state = back->d_out + 1;
  ol_move_tensors(d_state, back->d_results, carried);
  for (uint64_t turn = run->turns; turn-- > 0;) {
    ol_recall_turn(back);
    for (size_t i = carried; i < run->call->output_count; i++)
      OL_TRY(ol_unstack_gradient(back->d_results[i], 0, turn, &back->d_out[1 + i]));
    for (size_t i = FIRST_CARRIED; i < run->input_count; i++)
      back->wanted[i] = turn > 0 || ol_wants(back, i);
    OL_TRY(ol_turn_back(back, turn));
    ol_move_tensors(d_state, back->d_in + FIRST_CARRIED, carried);
  }
  ol_move_tensors(back->call->out + FIRST_CARRIED, d_state, carried);
  return NULL;
}

static ol_status loop_grad_evaluate(ol_call *c) {
  return ol_with_backward(c, *(const ol_graph *const *)c->params, loop_backward);
}

static const ol_op loop_grad_op = {
    .name = "LoopGrad",
    OL_BACKWARD_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = ol_body_parse,
    .evaluate = loop_grad_evaluate,
};

static void loop_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &loop_grad_op);
}

const ol_op ol_op_loop = {
    .name = "Loop",
    .since = 1,
    OL_CONTROL_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = ol_body_parse,
    .evaluate = loop_evaluate,
    .grad = loop_grad,
};
