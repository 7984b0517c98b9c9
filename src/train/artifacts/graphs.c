#include "train/artifacts/graphs.h"

#include <string.h>

#include "base/text.h"
#include "graph/edit.h"
#include "graph/nodes.h"
#include "ops/common.h"

#define RESET_FLAG "lazy_reset_grad"
#define FORWARD_ONLY_KEY "orlop.training_graph"
#define ACCUMULATOR "InPlaceAccumulatorV2"

/* The start of the name of a gradient or of its buffer, which is a parameter's name. Its data is
 * NULL for any other name. */
static ol_bytes owner_of_gradient(const char *name) {
  static const char *const endings[] = {"_grad.accumulation.buffer", "_grad.accumulation.out",
                                        "_grad"};
  for (size_t i = 0; i < OL_COUNT(endings); i++) {
    if (ol_ends_with(name, endings[i])) return (ol_bytes){name, strlen(name) - strlen(endings[i])};
  }
  return (ol_bytes){0};
}

static bool has_accumulator(const ol_model *model) {
  for (const ol_node *node = model->graph->first; node; node = node->next) {
    if (ol_node_is_ort(node, ACCUMULATOR)) return true;
  }
  return false;
}

/* Orlop's own generator writes only the forward pass, and marks the graph. */
static ol_status find_mark(const ol_model *model, bool *is_marked) {
  for (size_t i = 0; i < model->metadata.count; i++) {
    ol_metadata entry = model->metadata.items[i];
    if (strcmp(entry.key, FORWARD_ONLY_KEY) != 0) continue;
    *is_marked = true;
    if (strcmp(entry.value, "1") == 0) return NULL;
    return ol_error(ORLOP_UNSUPPORTED, "its format has version %s; use a newer Orlop", entry.value);
  }
  return NULL;
}

static ol_status copy_runnable(const ol_model *written, ol_artifact_graph *adopted) {
  const ol_model *runnable;
  OL_TRY(ol_model_runnable(written, &runnable));
  OL_TRY(ol_model_copy(runnable, &adopted->model));
  return ol_model_finish(adopted->model);
}

static ol_status push(const ol_artifact_graph *g, ol_value_list *list, ol_value *value) {
  return OL_PUSH(&g->model->graph->arena, *list, value) ? NULL : ol_out_of_memory();
}

static ol_status give_shape(ol_ort_state *state, const ol_value *input) {
  if (!ol_type_concrete(&input->type) || !ol_dtype_valid(input->type.dtype))
    return OL_BAD_INPUT("neither the checkpoint nor the graph has the shape of '%s'", input->name);
  OL_TRY(ol_type_check_size(&input->type));
  return ol_ort_state_give_type(state, input->name, &input->type);
}

static ol_status make_initializer(ol_artifact_graph *g, ol_value *value, ol_tensor *tensor) {
  const ol_type *type = &tensor->type;
  if (value->type.dtype != type->dtype || ol_shapes_differ(&value->type, type)) {
    return OL_BAD_INPUT("the checkpoint's '%s' is %s, but the graph's is %s", value->name,
                        ol_describe(type).text, ol_describe(&value->type).text);
  }
  if (!value->constant) OL_TRY(push(g, &g->model->graph->initializers, value));
  ol_value_forget_type(value);
  ol_value_set_constant(value, tensor);
  value->is_input = value->is_input && g->model->ir_version < OL_FIRST_IR_WITH_CONSTANTS;
  return push(g, &g->parameters, value);
}

static void drop_former_inputs(ol_graph *graph) {
  size_t kept = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    ol_value *input = graph->inputs.items[i];
    if (input->is_input) graph->inputs.items[kept++] = input;
  }
  graph->inputs.count = kept;
}

static ol_status take_training_input(ol_ort_state *state, ol_artifact_graph *g, ol_value *input) {
  if (!ol_ort_state_find(state, input->name)) {
    if (input->constant || g->is_forward_only) return NULL;
    input->is_input = strcmp(input->name, RESET_FLAG) != 0 && !owner_of_gradient(input->name).data;
    return NULL;
  }
  if (state->content.is_nominal && !state->trainers) OL_TRY(give_shape(state, input));
  OL_TRY(make_initializer(g, input, ol_ort_state_find(state, input->name)));
  if (!ol_tensor_set_find(&state->content.trainable, input->name)) return NULL;
  if (input->type.dtype == ORLOP_FLOAT32) return push(g, &g->weights, input);
  return ol_error(ORLOP_UNSUPPORTED, "'%s' is %s, but only float32 parameters train", input->name,
                  ol_dtype_name(input->type.dtype));
}

static ol_status check_weights_found(const ol_ort_state *state, const ol_artifact_graph *g) {
  const ol_tensor_set *trainable = &state->content.trainable;
  for (size_t i = 0; i < trainable->tensors.count; i++) {
    ol_named_tensor entry = trainable->tensors.items[i];
    const ol_value *value = ol_graph_find(g->model->graph, entry.name);
    if (value && value->constant == entry.tensor) continue;
    return OL_BAD_INPUT("the checkpoint trains '%s', which is no input of the graph", entry.name);
  }
  return g->weights.count ? NULL : OL_BAD_INPUT("the checkpoint has no trainable parameter");
}

/* `gradients` is indexed by the ids of the parameters. */
static ol_status remove_accumulator(ol_graph *graph, ol_node *node, ol_value **gradients) {
  bool has_inputs = node->input_count >= 2 && node->in[0] && node->in[1];
  ol_bytes name = has_inputs ? owner_of_gradient(node->in[0]->name) : (ol_bytes){0};
  const ol_value *owner = name.data ? ol_map_get_bytes(&graph->names, name) : NULL;
  if (!owner || gradients[owner->id])
    return ol_blame(OL_BAD_INPUT("it is not the one accumulator of a parameter"), node);
  if (!owner->constant) return OL_BAD_INPUT("the checkpoint lacks the parameter '%s'", owner->name);
  gradients[owner->id] = node->in[1];
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) node->out[i]->producer = NULL;
  }
  ol_graph_remove(graph, node);
  return NULL;
}

static ol_status take_gradients(ol_artifact_graph *g) {
  ol_graph *graph = g->model->graph;
  ol_value **gradients = OL_NEW(&graph->arena, ol_value *, graph->values.count);
  if (!gradients) return ol_out_of_memory();
  for (ol_node *node = graph->first, *next; node; node = next) {
    next = node->next;
    if (ol_node_is_ort(node, ACCUMULATOR)) OL_TRY(remove_accumulator(graph, node, gradients));
  }
  for (size_t i = 0; i < g->weights.count; i++) {
    const ol_value *weight = g->weights.items[i];
    if (!gradients[weight->id])
      return OL_BAD_INPUT("the checkpoint trains '%s', but the graph has no gradient for it",
                          weight->name);
    OL_TRY(push(g, &g->gradients, gradients[weight->id]));
  }
  return NULL;
}

static void hide_gradient_outputs(ol_graph *graph) {
  size_t kept = 0;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    ol_value *output = graph->outputs.items[i];
    if (!owner_of_gradient(output->name).data) graph->outputs.items[kept++] = output;
  }
  graph->outputs.count = kept;
}

/* A node that shares a statistic with an earlier one goes on from what that left. */
static ol_status take_statistic(ol_artifact_graph *g, ol_value **input, ol_value *next) {
  size_t place = ol_place_in(&g->statistics, *input);
  if (place == SIZE_MAX) {
    OL_TRY(push(g, &g->statistics, *input));
    return g->is_forward_only ? NULL : push(g, &g->next_statistics, next);
  }
  if (g->is_forward_only) return NULL;
  *input = g->next_statistics.items[place];
  g->next_statistics.items[place] = next;
  return NULL;
}

/* ONNX Runtime lets these nodes write their next running statistics over those that they read. */
static ol_status take_statistics(const ol_ort_state *state, ol_artifact_graph *g) {
  enum { FIRST_INPUT = 3, FIRST_OUTPUT = 1 };
  for (ol_node *node = g->model->graph->first; node; node = node->next) {
    if (!ol_node_is_ort(node, "BatchNormInternal") && !ol_node_is(node, "BatchNormalization"))
      continue;
    for (size_t i = 0; i < 2 && FIRST_INPUT + i < node->input_count; i++) {
      const ol_value *statistic = node->in[FIRST_INPUT + i];
      ol_value *next = FIRST_OUTPUT + i < node->output_count ? node->out[FIRST_OUTPUT + i] : NULL;
      if (!next && !g->is_forward_only) continue;
      if (!statistic || statistic->type.dtype != ORLOP_FLOAT32) continue;
      const ol_tensor *frozen = ol_tensor_set_find(&state->content.frozen, statistic->name);
      if (!frozen || statistic->constant != frozen) continue;
      OL_TRY(take_statistic(g, &node->in[FIRST_INPUT + i], next));
    }
  }
  return NULL;
}

/* In training, ONNX Runtime ignores the label -1 unless the node names another, and a batch in
 * which nothing counts has a loss of 0. The gradient nodes agree with that, and so must the loss.
 */
static ol_status use_training_losses(ol_graph *graph) {
  const ol_op *op = &ol_op_ort_cross_entropy_internal;
  for (ol_node *node = graph->first; node; node = node->next) {
    if (!ol_node_is(node, "SoftmaxCrossEntropyLoss")) continue;
    node->op_type = op->name;
    node->domain = op->domain;
    node->opset = op->since;
  }
  return NULL;
}

/* For a graph that is exported or differentiated, where the standard's operator stays. */
static ol_status ignore_same_label(ol_graph *graph) {
  for (ol_node *node = graph->first; node; node = node->next) {
    if (!ol_node_is(node, "SoftmaxCrossEntropyLoss") || ol_attr_find(node->attrs, "ignore_index"))
      continue;
    if (!ol_node_set_attrs(graph, node, OL_ATTRS(OL_INT("ignore_index", -1))))
      return ol_out_of_memory();
  }
  return NULL;
}

ol_status ol_adopt_training_graph(ol_ort_state *state, const ol_model *written,
                                  ol_artifact_graph *adopted) {
  OL_TRY(find_mark(written, &adopted->is_forward_only));
  if (!adopted->is_forward_only && !has_accumulator(written)) {
    return OL_BAD_INPUT(
        "it is a plain model, with no backward pass. Give the training_model.onnx that "
        "generate_artifacts wrote, or train this model as it is, with no artifacts: "
        "orlop_trainer_create in C, Trainer in Python and C#, or `orlop train`");
  }
  OL_TRY(copy_runnable(written, adopted));
  ol_graph *graph = adopted->model->graph;
  for (size_t i = 0; i < graph->inputs.count; i++)
    OL_TRY(take_training_input(state, adopted, graph->inputs.items[i]));
  drop_former_inputs(graph);
  if (!adopted->is_forward_only) OL_TRY(take_gradients(adopted));
  OL_TRY(check_weights_found(state, adopted));
  OL_TRY(take_statistics(state, adopted));
  if (!adopted->is_forward_only) hide_gradient_outputs(graph);
  OL_TRY(adopted->is_forward_only ? ignore_same_label(graph) : use_training_losses(graph));
  if (!graph->outputs.count) return OL_BAD_INPUT("it has no output but gradients");
  return ol_model_finish(adopted->model);
}

static ol_status take_eval_value(const ol_ort_state *state, ol_artifact_graph *g, ol_value *value) {
  ol_tensor *tensor = ol_ort_state_find(state, value->name);
  if (!tensor || value->constant == tensor) return NULL;
  OL_TRY(make_initializer(g, value, tensor));
  if (tensor->buffer == state->weights.buffer) return push(g, &g->weights, value);
  return tensor->buffer == state->statistics.buffer ? push(g, &g->statistics, value) : NULL;
}

ol_status ol_adopt_eval_graph(const ol_ort_state *state, const ol_model *written,
                              ol_artifact_graph *adopted) {
  bool is_marked = false;
  OL_TRY(find_mark(written, &is_marked));
  if (is_marked || has_accumulator(written)) return OL_BAD_INPUT("it is a training graph");
  OL_TRY(copy_runnable(written, adopted));
  ol_graph *graph = adopted->model->graph;
  for (size_t i = 0; i < graph->inputs.count; i++)
    OL_TRY(take_eval_value(state, adopted, graph->inputs.items[i]));
  drop_former_inputs(graph);

  /* So the model that the artifacts were made from serves too. */
  for (size_t i = 0; i < graph->initializers.count; i++)
    OL_TRY(take_eval_value(state, adopted, graph->initializers.items[i]));
  if (!adopted->parameters.count) return OL_BAD_INPUT("it reads no parameter of the checkpoint");
  if (!graph->outputs.count) return OL_BAD_INPUT("it has no output");
  OL_TRY(ignore_same_label(graph));
  return ol_model_finish(adopted->model);
}
