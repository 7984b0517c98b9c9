/* The gradient of Scan, in both versions. */
#include "ops/control/backward.h"
#include "ops/control/scan.h"

/* One scan: that of the whole node, or in opset 8 that of one item. */
typedef struct {
  size_t first;         /* the node's first input that goes to the body */
  size_t limit;         /* on the number of turns */
  ol_tensor *const *in; /* the initial states, and then the scanned inputs */
  ol_tensor **d_in;
  ol_tensor **d_out; /* of the last states, which are taken, and then of the stacked outputs */
} scan_job;

/* Writes one place of the gradient of `whole`, which starts as zeros. `slice` may be NULL. */
static ol_status place_slice(const ol_tensor *whole, int64_t axis, size_t place,
                             const ol_tensor *slice, ol_tensor **gradient) {
  if (!slice) return NULL;
  int along;
  OL_TRY(ol_resolve_axis(axis, whole->type.rank, &along));
  if (!*gradient) OL_TRY(ol_create_zero_gradient(&whole->type, gradient));
  return ol_paste_piece(*gradient, along, place, 1, slice);
}

static ol_status scan_back(ol_backward *back, const scan_job *job) {
  ol_body_run *run = &back->run;
  const ol_scan_params *p = run->call->params;
  size_t states = run->input_count - p->scanned;
  uint64_t first_turn = run->turns;
  OL_TRY(ol_run_scan_turns(run, job->in, job->limit));
  ol_tensors_release(run->out, states);
  size_t length = run->turns - first_turn;

  ol_move_tensors(back->d_out, job->d_out, states);
  for (size_t turn = length; turn-- > 0;) {
    ol_recall_turn(back);
    for (size_t i = 0; i < run->output_count - states; i++) {
      OL_TRY(ol_unstack_gradient(job->d_out[states + i], ol_scan_setting(p->output_axes, i),
                                 ol_scan_place(p->output_directions, i, turn, length),
                                 &back->d_out[states + i]));
    }
    for (size_t i = 0; i < run->input_count; i++)
      back->wanted[i] = (i < states && turn > 0) || ol_wants(back, job->first + i);
    OL_TRY(ol_turn_back(back, first_turn + turn));
    ol_move_tensors(back->d_out, back->d_in, states);
    for (size_t i = 0; i < p->scanned; i++) {
      OL_TRY(place_slice(job->in[states + i], ol_scan_setting(p->input_axes, i),
                         ol_scan_place(p->input_directions, i, turn, length),
                         back->d_in[states + i], &job->d_in[states + i]));
    }
  }
  ol_move_tensors(job->d_in, back->d_out, states);
  return NULL;
}

static ol_status scan_backward(ol_backward *back) {
  OL_TRY(ol_check_scan(&back->run, 0));
  return scan_back(back, &(scan_job){0, SIZE_MAX, back->run.own, back->call->out, back->d_results});
}

static ol_status scan_grad_evaluate(ol_call *c) {
  return ol_with_backward(c, ((const ol_scan_params *)c->params)->body, scan_backward);
}

static const ol_op scan_grad = {
    .name = "ScanGrad",
    OL_BACKWARD_RECORD,
    .params_size = sizeof(ol_scan_params),
    .parse = ol_scan_parse,
    .evaluate = scan_grad_evaluate,
};

void ol_scan_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &scan_grad);
}

/* `held` has room for the item's inputs, their gradients, and those of its outputs. */
static ol_status item_backward(ol_backward *back, size_t item, ol_tensor **held) {
  const ol_body_run *run = &back->run;
  scan_job job = {1, .in = held, held + run->input_count, held + 2 * run->input_count};
  OL_TRY(ol_cut_scanned_item(run, item, held, &job.limit));
  for (size_t i = 0; i < run->output_count; i++)
    OL_TRY(ol_unstack_gradient(back->d_results[i], 0, item, &job.d_out[i]));
  OL_TRY(scan_back(back, &job));
  for (size_t i = 0; i < run->input_count; i++)
    OL_TRY(place_slice(run->own[1 + i], 0, item, job.d_in[i], &back->call->out[1 + i]));
  return NULL;
}

static ol_status batched_scan_backward(ol_backward *back) {
  size_t batch;
  OL_TRY(ol_check_batched_scan(&back->run, &batch));
  size_t count = 2 * back->run.input_count + back->run.output_count;
  ol_tensor **held = OL_NEW(back->call->scratch, ol_tensor *, count);
  if (!held) return ol_out_of_memory();
  ol_status status = NULL;
  for (size_t item = 0; !status && item < batch; item++) {
    status = item_backward(back, item, held);
    ol_tensors_release(held, count);
  }
  return status;
}

static ol_status batched_scan_grad_evaluate(ol_call *c) {
  return ol_with_backward(c, ((const ol_scan_params *)c->params)->body, batched_scan_backward);
}

static const ol_op batched_scan_grad = {
    .name = "BatchedScanGrad",
    OL_BACKWARD_RECORD,
    .params_size = sizeof(ol_scan_params),
    .parse = ol_scan_parse,
    .evaluate = batched_scan_grad_evaluate,
};

void ol_batched_scan_grad(ol_builder *b, ol_grad *g) {
  ol_emit_backward(b, g, &batched_scan_grad);
}
