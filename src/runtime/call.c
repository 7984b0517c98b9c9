#include "runtime/call.h"

#include <string.h>

#include "ops/gradient_tensors.h"
#include "runtime/gradient.h"
#include "runtime/plan.h"

typedef struct {
  ol_engine *engine;
  ol_segment *segment;
} caller;

void *ol_call_plugin_state(const ol_call *c, const orlop_plugin *plugin) {
  const ol_engine *engine = ((const caller *)c->runtime)->engine;
  for (size_t i = 0; i < engine->model->plugins.count; i++) {
    if (engine->model->plugins.items[i] == plugin) return engine->plugin_states[i].context;
  }
  return NULL;
}

/* Asks for the subgraph's outputs. The given values are its required inputs and then its captures.
 */
static ol_status make_request(const ol_call *c, const ol_graph *subgraph, ol_tensor *const *in,
                              ol_arena *scratch, ol_request *request) {
  ol_given *given = OL_NEW(scratch, ol_given, subgraph->inputs.count + subgraph->captures.count);
  if (!given) return ol_out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < subgraph->inputs.count; i++) {
    const ol_value *input = subgraph->inputs.items[i];
    if (!input->constant) given[count++] = ol_given_as_it_is(input, *in++);
  }
  for (size_t i = 0; i < subgraph->captures.count; i++, count++) {
    const ol_value *capture = subgraph->captures.items[i];
    given[count] = ol_given_as_it_is(capture, c->in[capture->outer_input]);
    given[count].is_constant = c->node->in[capture->outer_input]->constant != NULL;
  }

  /* Nothing could carry new statistics out of a subgraph, so it uses the running ones. */
  ol_modes modes = ((const caller *)c->runtime)->segment->modes;
  if (modes.batch_norm == OL_MODE_TRAINING) modes.batch_norm = OL_MODE_EVALUATION;
  *request = (ol_request){
      subgraph, given, count, {subgraph->outputs.items, subgraph->outputs.count}, modes};
  return NULL;
}

static ol_status run_subgraph(const ol_call *c, const ol_graph *subgraph, ol_tensor *const *in,
                              ol_tensor **out, uint64_t seed) {
  const caller *from = c->runtime;
  OL_TRY(
      ol_check_room(from->engine->account, c->scratch->total)); /* it lists each turn's results */
  ol_arena scratch = {0};
  ol_request request;
  ol_meter *nodes_meter = ol_meter_use(NULL);
  ol_status status = make_request(c, subgraph, in, &scratch, &request);
  if (!status) status = ol_run_graph(from->engine, &from->segment->cache, &request, out, seed);
  ol_meter_use(nodes_meter);
  ol_arena_release(&scratch);
  return status;
}

static ol_status differentiate_request(const caller *from, ol_request forward,
                                       ol_tensor *const *d_out, const bool *wanted,
                                       ol_tensor **d_in, ol_arena *scratch, uint64_t seed) {
  ol_value **y = OL_NEW(scratch, ol_value *, forward.wanted.count);
  ol_tensor **dy = OL_NEW(scratch, ol_tensor *, forward.wanted.count);
  ol_value **wrt = OL_NEW(scratch, ol_value *, forward.given_count);
  ol_tensor **gradients = OL_NEW(scratch, ol_tensor *, forward.given_count);
  if (!y || !dy || !wrt || !gradients) return ol_out_of_memory();
  ol_gradient_request request = {forward, dy, .wrt = {wrt, 0}, .is_internal = true};
  request.forward.wanted = (ol_values){y, 0};
  for (size_t i = 0; i < forward.wanted.count; i++) {
    if (!d_out[i]) continue;
    dy[request.forward.wanted.count] = d_out[i];
    y[request.forward.wanted.count++] = forward.wanted.items[i];
  }
  for (size_t i = 0; i < forward.given_count; i++) {
    if (wanted[i]) wrt[request.wrt.count++] = (ol_value *)forward.given[i].value;
  }

  OL_TRY(ol_run_gradients(from->engine, &from->segment->cache, &request, NULL, gradients, seed));
  for (size_t i = 0; i < forward.given_count; i++) {
    if (!wanted[i]) continue;
    d_in[i] = *gradients++;
    if (ol_is_absent(d_in[i])) ol_tensors_release(&d_in[i], 1);
  }
  return NULL;
}

static ol_status differentiate_subgraph(const ol_call *c, const ol_graph *subgraph,
                                        ol_tensor *const *in, ol_tensor *const *d_out,
                                        const bool *wanted, ol_tensor **d_in, uint64_t seed) {
  ol_arena scratch = {0};
  ol_request forward;
  ol_meter *nodes_meter = ol_meter_use(NULL);
  ol_status status = make_request(c, subgraph, in, &scratch, &forward);
  if (!status)
    status = differentiate_request(c->runtime, forward, d_out, wanted, d_in, &scratch, seed);
  ol_meter_use(nodes_meter);
  ol_arena_release(&scratch);
  return status;
}

/* Later segments were built on what `types` and `infer` promised. */
static ol_status check_output(const ol_value *value, const ol_tensor *tensor) {
  if (!tensor) return ol_error(ORLOP_UNSUPPORTED, "one of its outputs is not supported");
  bool other_type = value->type.dtype != ORLOP_UNDEFINED && value->type.dtype != tensor->type.dtype;
  if (!other_type && !ol_shapes_differ(&value->type, &tensor->type)) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "it gave %s, but should give %s",
                  ol_describe(&tensor->type).text, ol_describe(&value->type).text);
}

static ol_status store_outputs(const ol_segment *segment, ol_tensor *const *by_slot,
                               ol_tensor **table) {
  for (size_t i = 0; i < segment->outputs.count; i++) {
    const ol_port *port = &segment->outputs.items[i];
    ol_tensor *result = by_slot[port->slot];
    ol_tensor *target = table[port->place];
    OL_TRY(check_output(segment->slots.items[port->slot].value, result));
    if (!target) {
      OL_TRY(ol_tensor_aligned(result, &table[port->place]));
      continue;
    }
    OL_TRY(check_output(&(ol_value){.type = target->type}, result));
    memcpy(target->data, result->data, ol_type_size(&result->type));
  }
  return NULL;
}

static void show(ol_watcher *watcher, ol_value *const *values, ol_tensor *const *tensors,
                 size_t count) {
  for (size_t i = 0; watcher && i < count; i++) {
    if (!values[i] || !tensors[i] || !tensors[i]->data) continue;
    watcher->see(watcher, values[i], (ol_bytes){tensors[i]->data, ol_type_size(&tensors[i]->type)});
  }
}

static void record(ol_profile *profile, const ol_call *call, uint64_t start) {
  const ol_type **in = OL_NEW(call->scratch, const ol_type *, call->input_count);
  ol_type *out = OL_NEW(call->scratch, ol_type, call->output_count);
  const ol_activity *activity = NULL;
  if (in && out) {
    for (size_t i = 0; i < call->input_count; i++) in[i] = call->in[i] ? &call->in[i]->type : NULL;
    for (size_t i = 0; i < call->output_count; i++) {
      if (call->out[i]) out[i] = call->out[i]->type;
    }
    activity =
        ol_profile_activity(profile, call->node, in, out, /*multiplications=*/0, /*device=*/NULL);
  }
  ol_profile_record(profile, activity, start);
}

static ol_status call_node(caller *from, ol_arena *scratch, ol_tensor **table, uint64_t seed) {
  const ol_segment *segment = from->segment;
  const ol_segment_node *entry = &segment->nodes.items[0];
  const ol_node *node = entry->node;
  ol_tensor **by_slot = OL_NEW(scratch, ol_tensor *, segment->slots.count + segment->most_operands);
  if (!by_slot) return ol_out_of_memory();
  ol_tensor **in = by_slot + segment->slots.count;
  ol_tensor **out = in + node->input_count;
  for (size_t i = 0; i < segment->inputs.count; i++) {
    by_slot[segment->inputs.items[i].slot] = table[segment->inputs.items[i].place];
  }
  for (size_t i = 0; i < node->input_count; i++) {
    if (!node->in[i]) continue;
    in[i] = by_slot[entry->in[i]] ? by_slot[entry->in[i]] : node->in[i]->constant;
    if (in[i]) continue;
    in[i] = OL_NEW(scratch, ol_tensor, 1); /* only its shape is read, and that is known */
    if (!in[i]) return ol_out_of_memory();
    in[i]->type = node->in[i]->type;
  }

  ol_call call = {.node = node,
                  .params = node->params,
                  .input_count = node->input_count,
                  .output_count = node->output_count,
                  .in = in,
                  .out = out,
                  .kernels = from->engine->kernels,
                  .pool = from->engine->pool,
                  .scratch = scratch,
                  .seed = seed ^ ol_salt_of(node),
                  .run_subgraph = run_subgraph,
                  .differentiate_subgraph = differentiate_subgraph,
                  .runtime = from};
  show(from->engine->watcher, node->in, in, node->input_count);
  ol_profile *profile = from->engine->profile;
  uint64_t start = ol_profile_clock(profile);
  ol_meter *earlier = ol_meter_use(from->engine->account->values);
  ol_status status = node->op->evaluate(&call);
  ol_meter_use(earlier);
  if (start) record(profile, &call, start);
  if (!status) show(from->engine->watcher, node->out, out, node->output_count);
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) by_slot[entry->out[i]] = out[i];
  }
  if (!status) status = store_outputs(segment, by_slot, table);
  ol_tensors_release(out, node->output_count);
  return ol_blame(status, node->origin);
}

ol_status ol_call_segment(ol_segment *segment, ol_engine *engine, ol_tensor **table,
                          uint64_t seed) {
  ol_arena scratch = {0};
  ol_status status = call_node(&(caller){engine, segment}, &scratch, table, seed);
  ol_arena_release(&scratch);
  return status;
}
