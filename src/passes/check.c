#include "passes/check.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "passes/import.h"

/* ---- Operators that Orlop lacks ---- */

typedef struct {
  const ol_node *first;
  size_t count;
} missing_op;

typedef struct {
  ol_arena arena;
  ol_map by_name;
  OL_LIST(missing_op *) in_order;
} missing_ops;

static bool note_missing(missing_ops *missing, const ol_node *node) {
  size_t domain_size = strlen(node->domain) + 1;
  size_t type_size = strlen(node->op_type) + 1;
  char *chars = ol_arena_alloc(&missing->arena, domain_size + type_size, 1);
  if (!chars) return false;
  memcpy(chars, node->domain, domain_size);
  memcpy(chars + domain_size, node->op_type, type_size);
  ol_bytes key = {chars, domain_size + type_size};

  missing_op *entry = ol_map_get_bytes(&missing->by_name, key);
  if (!entry) {
    entry = OL_NEW(&missing->arena, missing_op, 1);
    if (!entry || !ol_map_put_bytes(&missing->by_name, &missing->arena, key, entry) ||
        !OL_PUSH(&missing->arena, missing->in_order, entry)) {
      return false;
    }
    entry->first = node;
  }
  entry->count++;
  return true;
}

static bool find_missing(const ol_model *model, const ol_graph *graph, missing_ops *missing) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!ol_record_of(model, node) && !note_missing(missing, node)) return false;
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind == OL_ATTR_GRAPH && !find_missing(model, attr->graph, missing)) return false;
    }
  }
  return true;
}

static ol_status list_missing(const ol_model *model, const missing_ops *missing) {
  size_t count = missing->in_order.count;
  ol_text text = {0};
  ol_text_add(&text, "the model uses %zu operator%s that Orlop lacks:", count,
              count > 1 ? "s" : "");
  for (size_t i = 0; i < count; i++) {
    const missing_op *entry = missing->in_order.items[i];
    const ol_node *node = entry->first;
    int64_t opset = ol_node_opset(model, node);
    ol_text_add(&text, "\n  %s%s%s (", node->domain, *node->domain ? "." : "", node->op_type);
    if (opset) {
      ol_text_add(&text, "opset %" PRId64, opset);
    } else {
      ol_text_add(&text, "the model imports no opset for it");
    }
    ol_text_add(&text, ") in %zu node%s", entry->count, entry->count > 1 ? "s" : "");
    if (*node->name) ol_text_add(&text, ", first '%s'", node->name);
    if (node->caller) ol_text_add(&text, ", in the function '%s'", node->caller->op_type);
  }
  ol_text_add(&text, "\n%s",
              model->plugins.count ? "The plug-ins that were given do not help."
                                   : "A plug-in can supply custom operators.");
  bool is_custom = *missing->in_order.items[0]->first->domain;
  return ol_because(is_custom ? OL_UNKNOWN_CUSTOM_OPERATOR : OL_UNKNOWN_OPERATOR,
                    ol_text_to_error(&text, ORLOP_UNSUPPORTED));
}

static ol_status check_operators(const ol_model *model) {
  missing_ops missing = {0};
  ol_status status = find_missing(model, model->graph, &missing) ? NULL : ol_out_of_memory();
  if (!status && missing.in_order.count) status = list_missing(model, &missing);
  ol_arena_release(&missing.arena);
  return status;
}

/* ---- Types and shapes ---- */

static const char *name_of_symbol(const ol_model *model, ol_value *const *mapped, int64_t symbol) {
  for (size_t i = 0; i < model->required_inputs.count; i++) {
    const ol_value *input = model->required_inputs.items[i];
    for (int axis = 0; input->dim_names && axis < input->type.rank; axis++) {
      if (mapped[input->id]->type.dims[axis] == symbol) return input->dim_names[axis];
    }
  }
  return NULL;
}

static ol_status adopt_output_types(ol_model *model, ol_value *const *mapped) {
  ol_graph *graph = model->graph;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    ol_value *output = graph->outputs.items[i];
    if (output->type.dtype != ORLOP_UNDEFINED || !mapped[output->id]) continue;
    if (!ol_dtype_valid(mapped[output->id]->type.dtype)) continue;
    output->dim_names = OL_NEW(&graph->arena, const char *, OL_MAX_RANK);
    if (!output->dim_names) return ol_out_of_memory();
    output->type = mapped[output->id]->type;
    for (int axis = 0; axis < output->type.rank; axis++) {
      if (ol_known(output->type.dims[axis])) continue;
      output->dim_names[axis] = name_of_symbol(model, mapped, output->type.dims[axis]);
      output->type.dims[axis] = OL_UNKNOWN;
    }
  }
  return NULL;
}

/* Checks the nodes whose inputs' types are known before a run. `to_complete` is NULL, or the model
 * itself. */
static ol_status check(const ol_model *written, ol_model *to_complete) {
  const ol_model *model;
  OL_TRY(ol_model_runnable(written, &model));
  OL_TRY(check_operators(model));
  ol_graph *graph = ol_graph_create();
  if (!graph) return ol_out_of_memory();
  ol_builder b = ol_builder_make(graph, ol_available_kernels(0));
  ol_value **mapped = ol_emit_declared_inputs(&b, model);
  const ol_value_list *outputs = &model->graph->outputs;
  if (mapped)
    ol_import_stage(&b, model, model->graph, (ol_values){outputs->items, outputs->count}, mapped);
  ol_status status = b.status;
  if (mapped && !status && to_complete) status = adopt_output_types(to_complete, mapped);
  ol_graph_destroy(graph);

  /* No argument is involved yet, so shapes that do not fit are the model's fault. */
  return ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_MODEL);
}

ol_status ol_check_model(const ol_model *model) {
  return check(model, NULL);
}

ol_status ol_infer_outputs(ol_model *model) {
  return check(model, model);
}
