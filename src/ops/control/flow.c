/* If, Loop and SequenceMap. */
#include "ops/control/body.h"

static void if_parse(ol_attr_reader *reader, void *params) {
  const ol_graph **branches = (const ol_graph **)params;
  branches[false] = ol_attr_body(reader, "else_branch");
  branches[true] = ol_attr_body(reader, "then_branch");
}

static ol_status run_branch(ol_body_run *run) {
  OL_TRY(ol_check_body(run, 0, run->call->output_count, 0));
  OL_TRY(ol_run_turn(run, run->output_count));
  ol_move_tensors(run->call->out, run->out, run->output_count);
  return NULL;
}

static ol_status if_evaluate(ol_call *c) {
  const ol_node *written = c->node->origin;
  if (written->input_count - written->captured_count != 1 || !c->in[0]) {
    return ol_error(ORLOP_INVALID_MODEL, "it needs exactly one input, the condition");
  }
  int64_t condition;
  OL_TRY(ol_read_single("cond", c->in[0], &condition));
  return ol_with_body(c, ((const ol_graph *const *)c->params)[condition != 0], run_branch);
}

const ol_op ol_op_if = {
    .name = "If",
    .since = 1,
    OL_CONTROL_RECORD,
    .params_size = 2 * sizeof(const ol_graph *),
    .parse = if_parse,
    .evaluate = if_evaluate,
};

static void body_parse(ol_attr_reader *reader, void *params) {
  *(const ol_graph **)params = ol_attr_body(reader, "body");
}

/* The node's inputs and the body's both start with these two. The body's outputs start with the
 * condition alone. */
enum { COUNTER, CONDITION, FIRST_CARRIED };

/* Some exporters declare the counter and the condition as vectors of one element. */
static ol_status make_control_input(ol_body_run *run, size_t index, orlop_dtype dtype,
                                    const void *value) {
  ol_type type = {dtype, run->body->inputs.items[index]->type.rank == 1, {1}};
  return ol_tensor_from_data(&type, value, &run->in[index]);
}

static ol_status run_loop(ol_body_run *run) {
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
  ol_move_tensors(c->out, state, carried);
  for (size_t i = carried; i < c->output_count; i++)
    OL_TRY(ol_stack_collected(run, 1 + i, 0, &c->out[i]));
  return NULL;
}

static ol_status loop_evaluate(ol_call *c) {
  return ol_with_body(c, *(const ol_graph *const *)c->params, run_loop);
}

const ol_op ol_op_loop = {
    .name = "Loop",
    .since = 1,
    OL_CONTROL_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = loop_evaluate,
};

static bool is_sequence(const ol_tensor *tensor) {
  return tensor->type.dtype == ORLOP_SEQUENCE;
}

static bool are_tensors_of_one_type(const ol_tensor_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    orlop_dtype dtype = list->items[i]->type.dtype;
    if (!ol_dtype_in(dtype, OL_TENSOR_TYPES) || dtype != list->items[0]->type.dtype) return false;
  }
  return true;
}

static ol_status run_map(ol_body_run *run) {
  ol_call *c = run->call;
  OL_TRY(ol_check_body(run, run->own_count, c->output_count, 0));
  if (run->own_count == 0 || !is_sequence(run->own[0]))
    return OL_BAD_INPUT("its first input must be a sequence");
  size_t length = ol_type_count(&run->own[0]->type);
  for (size_t i = 1; i < run->own_count; i++) {
    if (is_sequence(run->own[i]) && ol_type_count(&run->own[i]->type) != length) {
      return OL_BAD_INPUT("its sequences have %zu and %zu items", length,
                          ol_type_count(&run->own[i]->type));
    }
  }

  for (size_t item = 0; item < length; item++) {
    for (size_t i = 0; i < run->own_count; i++) {
      run->in[i] = ol_tensor_retain(is_sequence(run->own[i]) ? ol_tensor_items(run->own[i])[item]
                                                             : run->own[i]);
    }
    OL_TRY(ol_run_turn(run, 0));
  }
  for (size_t i = 0; i < c->output_count; i++) {
    if (!are_tensors_of_one_type(&run->collected[i])) {
      return ol_error(ORLOP_INVALID_MODEL, "output %zu of its body must be a tensor of one type",
                      i);
    }
    OL_TRY(ol_tensor_from_items(ORLOP_SEQUENCE, run->collected[i].items, length, &c->out[i]));
  }
  return NULL;
}

static ol_status sequence_map_evaluate(ol_call *c) {
  return ol_with_body(c, *(const ol_graph *const *)c->params, run_map);
}

const ol_op ol_op_sequence_map = {
    .name = "SequenceMap",
    .since = 17,
    OL_CONTROL_RECORD,
    .params_size = sizeof(const ol_graph *),
    .parse = body_parse,
    .evaluate = sequence_map_evaluate,
};
