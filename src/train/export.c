/* The trained model: the original graph, with the trainer's weights, in evaluation mode. */
#include "base/memory.h"
#include "graph/link.h"
#include "graph/nodes.h"
#include "kernels/convert.h"
#include "lora/merge.h"
#include "passes/check.h"
#include "train/artifacts/artifacts.h"

/* With `shares`, float32 initializers lie in the store itself. */
static ol_status set_state(ol_graph *graph, const ol_value_list *initializers,
                           const ol_store *store, bool shares) {
  for (size_t i = 0; i < store->count; i++) {
    const ol_type *type = &initializers->items[i]->constant->type;
    const void *floats = store->tensors[i]->data;
    ol_tensor *tensor;
    if (shares && type->dtype == ORLOP_FLOAT32) {
      OL_TRY(ol_tensor_view(type, store->buffer, floats, &tensor));
    } else {
      OL_TRY(ol_tensor_create(type, &tensor));
      ol_convert(ol_type_count(type), ORLOP_FLOAT32, floats, type->dtype, tensor->data);
    }
    tensor->read_only = true;
    ol_value_set_constant(ol_graph_find(graph, initializers->items[i]->name), tensor);
    ol_tensor_release(tensor);
  }
  return NULL;
}

static void count_uses(ol_graph *graph) {
  for (size_t i = 0; i < graph->outputs.count; i++) graph->outputs.items[i]->uses++;
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i]) node->in[i]->uses++;
    }
  }
}

/* A BatchNormalization node has more than one output only in training mode. One whose other outputs
 * the graph reads has to stay as it is. */
static bool settle_batch_norm(ol_graph *graph, ol_node *node) {
  for (size_t i = 1; i < node->output_count; i++) {
    if (node->out[i] && node->out[i]->uses) return true;
  }
  for (; node->output_count > 1; node->output_count--) {
    ol_value *dropped = node->out[node->output_count - 1];
    if (!dropped) continue;
    dropped->producer = NULL;
    dropped->declaration = (ol_bytes){0};
  }
  if (!ol_attr_find(node->attrs, "training_mode")) return true;
  return ol_node_set_attrs(graph, node, OL_ATTRS(OL_INT("training_mode", 0)));
}

static bool switch_to_evaluation(const ol_model *model, ol_graph *graph);

static bool settle_node(const ol_model *model, ol_graph *graph, ol_node *node) {
  const size_t dropout_mode_input = 2;
  const int64_t first_opset_without_is_test = 7;
  for (size_t i = 0; i < node->attrs.count; i++) {
    const ol_attr *attr = &node->attrs.items[i];
    if (attr->kind == OL_ATTR_GRAPH && !switch_to_evaluation(model, attr->graph)) return false;
  }
  if (ol_node_is(node, "Dropout")) {
    ol_node_keep_inputs(node, dropout_mode_input);
  } else if (!ol_node_is(node, "BatchNormalization")) {
    return true;
  } else if (!settle_batch_norm(graph, node)) {
    return false;
  }
  bool has_is_test = ol_node_opset(model, node) < first_opset_without_is_test;
  return !has_is_test || ol_node_set_attrs(graph, node, OL_ATTRS(OL_INT("is_test", 1)));
}

static bool switch_to_evaluation(const ol_model *model, ol_graph *graph) {
  count_uses(graph);
  for (ol_node *node = graph->first; node; node = node->next) {
    if (!settle_node(model, graph, node)) return false;
  }
  return true;
}

/* Functions are saved as they were read, so one that is in training mode has to be left inlined. */
static bool trains_in_function(const ol_graph *graph, bool is_in_function) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    bool is_inlined = is_in_function || node->caller;
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind == OL_ATTR_GRAPH && trains_in_function(attr->graph, is_inlined)) return true;
    }
    if (!is_inlined) continue;
    if (ol_node_is(node, "Dropout") && node->input_count > 2) return true;
    bool trains = node->output_count > 1 || ol_node_int(node, "training_mode", 0);
    if (ol_node_is(node, "BatchNormalization") && trains) return true;
  }
  return false;
}

static ol_status set_outputs(ol_model *model, const char *const *names, size_t count) {
  ol_graph *graph = model->graph;
  ol_value_list outputs = {0};
  for (size_t i = 0; i < count; i++) {
    ol_value *value;
    OL_TRY(ol_find_result(model, names[i], &value));
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (outputs.items[earlier] == value)
        return ol_error(ORLOP_INVALID_ARGUMENT, "the output '%s' is given twice", names[i]);
    }
    if (!OL_PUSH(&graph->arena, outputs, value)) return ol_out_of_memory();
  }
  graph->outputs = outputs;
  return NULL;
}

/* Such as the labels of a loss that is no longer among the outputs. */
static ol_status drop_unread_inputs(ol_graph *graph) {
  bool *is_read = ol_alloc(graph->values.count, sizeof(bool));
  if (!is_read) return ol_out_of_memory();
  ol_mark_read(graph, is_read);
  size_t kept = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    ol_value *input = graph->inputs.items[i];
    if (is_read[input->id]) {
      graph->inputs.items[kept++] = input;
    } else {
      *input = (ol_value){.name = input->name, .id = input->id, .type.rank = OL_UNKNOWN};
    }
  }
  graph->inputs.count = kept;
  ol_free(is_read);
  return NULL;
}

static ol_status copy_trained(const ol_trainer *t, const char *const *outputs, size_t output_count,
                              bool shares, ol_model **copy) {
  const ol_engine *engine = &t->engine;
  bool stays_inlined = trains_in_function(engine->model->graph, false);
  for (size_t i = 0; i < output_count; i++)
    stays_inlined = stays_inlined || !ol_graph_find(engine->written->graph, outputs[i]);
  OL_TRY(ol_model_copy(stays_inlined ? engine->model : engine->written, copy));
  ol_graph *graph = (*copy)->graph;
  for (size_t i = 0; i < t->overrides.tensors.count; i++) {
    ol_named_tensor entry = t->overrides.tensors.items[i];
    ol_value_set_constant(ol_graph_find(graph, entry.name), entry.tensor);
  }
  OL_TRY(set_state(graph, &t->selection.parameters, &t->weights, shares));
  return set_state(graph, &t->selection.statistics, &t->statistics, shares);
}

static ol_status merge_trained(const ol_trainer *t, ol_model **merged) {
  ol_adapter *adapter;
  OL_TRY(ol_trainer_adapter(t, &adapter));
  ol_status status = ol_merge(t->lora.base, &(ol_scaled_adapter){adapter, 1}, 1, merged);
  ol_adapter_release(adapter);
  return status;
}

static ol_status settle(ol_model *copy, const char *const *outputs, size_t output_count) {
  if (output_count) OL_TRY(set_outputs(copy, outputs, output_count));
  OL_TRY(ol_graph_link(copy->graph)); /* so that what subgraphs read counts as used */
  if (!switch_to_evaluation(copy, copy->graph)) return ol_out_of_memory();
  if (!output_count) return ol_model_finish(copy);

  OL_TRY(ol_model_prune(copy));
  OL_TRY(drop_unread_inputs(copy->graph));
  OL_TRY(ol_model_finish(copy));
  return ol_infer_outputs(copy);
}

ol_status ol_trainer_export(const ol_trainer *t, const char *const *outputs, size_t output_count,
                            bool shares, ol_model **model) {
  *model = NULL;
  ol_trainer *evaluator;
  OL_TRY(ol_find_evaluator(t, &evaluator));
  t = evaluator;
  OL_TRY(ol_trainer_fetch(t, /*with_progress=*/false));
  ol_status status = t->lora.base ? merge_trained(t, model)
                                  : copy_trained(t, outputs, output_count, shares, model);
  if (!status) status = settle(*model, outputs, output_count);
  if (status) {
    ol_model_release(*model);
    *model = NULL;
  }
  return status;
}
