/* The trained model: the original graph, with the trainer's weights, in evaluation mode. */
#include <string.h>

#include "train/trainer.h"

static ol_status copy_state(ol_graph *graph, const ol_value_list *initializers,
                            const ol_store *store) {
  for (size_t i = 0; i < store->count; i++) {
    ol_tensor *copy;
    OL_TRY(ol_tensor_from_data(&store->tensors[i]->type, store->tensors[i]->data, &copy));
    copy->read_only = true;
    ol_value_set_constant(ol_graph_find(graph, initializers->items[i]->name), copy);
    ol_tensor_release(copy);
  }
  return NULL;
}

static bool is_standard(const ol_node *node, const char *op_type) {
  return !*node->domain && strcmp(node->op_type, op_type) == 0;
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

static ol_status switch_to_evaluation(ol_model *model) {
  const size_t dropout_mode_input = 2;
  bool has_is_test = ol_model_opset(model, "") < 7;
  count_uses(model->graph);
  for (ol_node *node = model->graph->first; node; node = node->next) {
    bool is_dropout = is_standard(node, "Dropout");
    if (is_dropout) {
      node->input_count = OL_MIN(node->input_count, dropout_mode_input);
    } else if (!is_standard(node, "BatchNormalization")) {
      continue;
    }
    if ((!is_dropout && !settle_batch_norm(model->graph, node)) ||
        (has_is_test && !ol_node_set_attrs(model->graph, node, OL_ATTRS(OL_INT("is_test", 1))))) {
      return ol_out_of_memory();
    }
  }
  return NULL;
}

/* Functions are saved as they were read, so one that is in training mode has to be left inlined. */
static bool trains_in_function(const ol_model *model) {
  for (const ol_node *node = model->graph->first; node; node = node->next) {
    if (!node->caller) continue;
    if (is_standard(node, "Dropout") && node->input_count > 2) return true;
    const ol_attr *mode = ol_attr_find(node->attrs, "training_mode");
    bool trains = node->output_count > 1 || (mode && mode->kind == OL_ATTR_INT && mode->i);
    if (is_standard(node, "BatchNormalization") && trains) return true;
  }
  return false;
}

ol_status ol_trainer_export(const ol_trainer *trainer, ol_model **model) {
  const ol_selection *s = &trainer->selection;
  ol_model *copy;
  const ol_engine *engine = &trainer->engine;
  OL_TRY(ol_model_copy(trains_in_function(engine->model) ? engine->model : engine->written, &copy));
  ol_status status = copy_state(copy->graph, &s->parameters, &trainer->weights);
  if (!status) status = copy_state(copy->graph, &s->statistics, &trainer->statistics);
  if (!status) status = switch_to_evaluation(copy);
  if (!status) status = ol_model_finish(copy);
  if (status) ol_model_release(copy);
  *model = status ? NULL : copy;
  return status;
}
