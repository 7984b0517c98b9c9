#include "graph/draft.h"

#include "base/text.h"
#include "graph/edit.h"

typedef struct {
  size_t definitions;
  size_t last_suffix;
} name_use;

static name_use *use_of(ol_draft *d, const char *name) {
  name_use *use = ol_map_get(&d->names, name);
  if (use) return use;
  use = OL_NEW(&d->arena, name_use, 1);
  return use && ol_map_put(&d->names, &d->arena, name, use) ? use : NULL;
}

static bool collect_names(ol_draft *d, const ol_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++) {
    name_use *use = use_of(d, graph->values.items[i]->name);
    if (!use) return false;
    use->definitions += ol_value_defined(graph->values.items[i]);
  }
  for (size_t i = 0; i < graph->subgraphs.count; i++) {
    if (!collect_names(d, graph->subgraphs.items[i])) return false;
  }
  return true;
}

static bool pair_subgraphs(ol_draft *d, const ol_graph *original, const ol_graph *copy) {
  const ol_node *twin = copy->first;
  for (const ol_node *node = original->first; node; node = node->next, twin = twin->next) {
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind != OL_ATTR_GRAPH) continue;
      ol_graph *subgraph = twin->attrs.items[i].graph;
      ol_bytes address = {(const void *)&attr->graph, sizeof(ol_graph *)};
      if (!ol_map_put_bytes(&d->graphs, &d->arena, address, subgraph)) return false;
      if (!pair_subgraphs(d, attr->graph, subgraph)) return false;
    }
  }
  return true;
}

ol_graph *ol_draft_graph(const ol_draft *draft, const ol_graph *original) {
  ol_bytes address = {(const void *)&original, sizeof(ol_graph *)};
  ol_graph *subgraph = ol_map_get_bytes(&draft->graphs, address);
  return subgraph ? subgraph : draft->model->graph;
}

ol_status ol_draft_init(ol_draft *draft, const ol_model *model) {
  *draft = (ol_draft){0};
  const ol_model *runnable;
  OL_TRY(ol_model_runnable(model, &runnable));
  OL_TRY(ol_model_copy(runnable, &draft->model));
  if (!pair_subgraphs(draft, runnable->graph, draft->model->graph)) return ol_out_of_memory();
  OL_TRY(ol_model_finish(draft->model));
  return collect_names(draft, draft->model->graph) ? NULL : ol_out_of_memory();
}

void ol_draft_release(ol_draft *draft) {
  ol_model_release(draft->model);
  ol_arena_release(&draft->arena);
}

static void drop_undefined(ol_graph *graph) {
  size_t inputs = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    ol_value *value = graph->inputs.items[i];
    if (value->is_input) graph->inputs.items[inputs++] = value;
  }
  graph->inputs.count = inputs;
  size_t initializers = 0;
  for (size_t i = 0; i < graph->initializers.count; i++) {
    ol_value *value = graph->initializers.items[i];
    if (value->constant) graph->initializers.items[initializers++] = value;
  }
  graph->initializers.count = initializers;
  for (size_t i = 0; i < graph->subgraphs.count; i++) drop_undefined(graph->subgraphs.items[i]);
}

ol_status ol_draft_finish(ol_draft *draft) {
  if (!draft->is_changed) return NULL;
  drop_undefined(draft->model->graph);
  return ol_model_finish(draft->model);
}

bool ol_draft_defines_once(const ol_draft *draft, const char *name) {
  const name_use *use = ol_map_get(&draft->names, name);
  return use && use->definitions == 1;
}

const char *ol_draft_fresh_name(ol_draft *draft, const char *name) {
  name_use *use = use_of(draft, name);
  if (!use) return NULL;
  for (;;) {
    ol_text text = {0};
    ol_text_add(&text, "%s_%zu", name, ++use->last_suffix);
    const char *fresh = text.failed ? NULL : ol_arena_string(&draft->arena, text.chars);
    ol_text_release(&text);
    if (!fresh) return NULL;
    if (!ol_map_get(&draft->names, fresh)) return use_of(draft, fresh) ? fresh : NULL;
  }
}

ol_value *ol_draft_add_initializer(ol_draft *draft, const char *name, ol_tensor *tensor) {
  ol_graph *graph = draft->model->graph;
  ol_value *value = ol_graph_named_value(graph, name);
  if (!value || !OL_PUSH(&graph->arena, graph->initializers, value)) return NULL;
  draft->is_changed = true;
  ol_value_forget_type(value);
  ol_value_set_constant(value, tensor);
  value->is_input = draft->model->ir_version < OL_FIRST_IR_WITH_CONSTANTS;
  return !value->is_input || OL_PUSH(&graph->arena, graph->inputs, value) ? value : NULL;
}

ol_value *ol_draft_add_input(ol_draft *draft, const char *name, const ol_type *type) {
  ol_graph *graph = draft->model->graph;
  ol_value *value = ol_graph_named_value(graph, name);
  if (!value || !OL_PUSH(&graph->arena, graph->inputs, value)) return NULL;
  draft->is_changed = true;
  ol_value_forget_type(value);
  value->type = *type;
  value->is_input = true;
  return value;
}

void ol_draft_undefine(ol_draft *draft, ol_graph *graph, ol_value *value) {
  draft->is_changed = true;
  if (value->producer) ol_graph_remove(graph, value->producer);
  value->producer = NULL;
  value->is_input = false;
  value->tensor_extra = (ol_bytes){0};
  ol_value_set_constant(value, NULL);
}

bool ol_draft_derive(ol_graph *graph, ol_value *value, ol_value *source, bool transposes) {
  ol_node *node = ol_graph_new_node(graph, 1, 1);
  if (!node) return false;
  node->op_type = transposes ? "Transpose" : "Identity";
  node->in[0] = source;
  node->out[0] = value;
  value->producer = node;
  ol_graph_insert(graph, node, graph->first);
  return !transposes ||
         ol_node_set_attrs(graph, node, OL_ATTRS(OL_INTS("perm", ((const int64_t[]){1, 0}), 2)));
}
