#include "train/selection/cautions.h"

#include <string.h>

#include "graph/nodes.h"
#include "ops/common.h"
#include "train/update/store.h"

static const ol_node *first_random_node(const ol_graph *graph) {
  static const char *const draws[] = {"RandomUniform",    "RandomUniformLike", "RandomNormal",
                                      "RandomNormalLike", "Bernoulli",         NULL};
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (ol_node_is_any(node, draws)) return node;
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      const ol_node *inner = attr->kind == OL_ATTR_GRAPH ? first_random_node(attr->graph) : NULL;
      if (inner) return inner;
    }
  }
  return NULL;
}

ol_status ol_note_randomness(const ol_model *model, ol_notes *notes) {
  const ol_node *node = first_random_node(model->graph);
  if (!node) return NULL;
  ol_text text = {0};
  ol_text_add(&text, "The ");
  ol_text_add_node(&text, node);
  ol_text_add(&text, " stays random in evaluation and in the export.");
  return ol_note(notes, &text);
}

static bool has_one_row(const ol_type *type) {
  for (int axis = 0; axis < type->rank - 1; axis++) {
    if (type->dims[axis] != 1) return false;
  }
  return type->rank > 0;
}

ol_status ol_note_lone_statistics(const ol_graph *graph, ol_notes *notes) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (node->op != &ol_op_column_moments || !node->origin) continue;
    if (!has_one_row(&node->in[0]->type)) continue;
    ol_text text = {0};
    ol_text_add(&text, "The ");
    ol_text_add_node(&text, node->origin);
    ol_text_add(&text, " sees one value per channel, so with batch statistics it gives only its ");
    ol_text_add(&text, "bias, and nothing before it learns. Export with a larger or dynamic ");
    ol_text_add(&text, "batch, or switch batch statistics off.");
    return ol_note(notes, &text);
  }
  return NULL;
}

void ol_text_add_fitted_attributes(ol_text *text, const ol_model *model) {
  for (const ol_node *node = model->graph->first; node; node = node->next) {
    bool is_fitted =
        ol_attr_find(node->attrs, "coefficients") || ol_attr_find(node->attrs, "nodes_featureids");
    if (!is_fitted || !ol_node_is_ml(node)) continue;
    ol_text_add(text, "\n  The ");
    ol_text_add_node(text, node);
    ol_text_add(text, " keeps its numbers in attributes, which do not train.");
    return;
  }
}

void ol_text_add_float_output(ol_text *text, const ol_model *model) {
  const ol_value_list *outputs = &model->graph->outputs;
  for (size_t i = 0; i < outputs->count; i++) {
    const ol_value *value = outputs->items[i];
    const ol_node *node = value->producer;
    if (node && ol_node_is_ml(node) && strcmp(node->op_type, "ZipMap") == 0) {
      value = node->input_count ? node->in[0] : NULL;
    } else if (!ol_dtype_in(value->type.dtype, OL_TRAINED_TYPES)) {
      continue;
    }
    if (value) ol_text_add(text, "; it could read '%s'", value->name);
    return;
  }
}
