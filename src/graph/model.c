#include "graph/model.h"

#include <string.h>

#include "graph/edit.h"
#include "graph/function.h"
#include "graph/link.h"
#include "graph/plugin.h"
#include "graph/prune.h"

ol_model *ol_model_create(void) {
  ol_graph *graph = ol_graph_create();
  ol_model *model = graph ? OL_NEW(&graph->arena, ol_model, 1) : NULL;
  if (!model) {
    ol_graph_destroy(graph);
    return NULL;
  }
  *model = (ol_model){.references = 1, .graph = graph, .producer = ""};
  return model;
}

ol_model *ol_model_retain(const ol_model *model) {
  ol_model *shared = (ol_model *)model;
  if (shared) atomic_fetch_add(&shared->references, 1);
  return shared;
}

void ol_model_release(ol_model *model) {
  if (!model || atomic_fetch_sub(&model->references, 1) != 1) return;
  ol_model_release(model->inlined);
  ol_status_free(model->inlining_fault);
  ol_functions_release(model->functions);
  ol_graph_destroy(model->described);
  for (size_t i = 0; i < model->plugins.count; i++) ol_plugin_release(model->plugins.items[i]);
  ol_graph_destroy(model->graph);
}

ol_status ol_add_opset(ol_arena *arena, ol_opset_list *opsets, ol_opset opset) {
  const size_t most = 256;
  if (opsets->count >= most)
    return ol_error(ORLOP_UNSUPPORTED, "more than %zu operator sets are imported", most);
  return OL_PUSH(arena, *opsets, opset) ? NULL : ol_out_of_memory();
}

int64_t ol_opset_in(const ol_opset_list *opsets, const char *domain) {
  /* Of two imports of one domain the later counts, as in ONNX's checker. */
  for (size_t i = opsets->count; i-- > 0;) {
    if (strcmp(opsets->items[i].domain, domain) == 0) return opsets->items[i].version;
  }
  return 0;
}

int64_t ol_model_opset(const ol_model *model, const char *domain) {
  return ol_opset_in(&model->opsets, domain);
}

int64_t ol_node_opset(const ol_model *model, const ol_node *node) {
  return node->opset ? node->opset : ol_model_opset(model, node->domain);
}

static ol_status inline_functions(ol_model *model) {
  if (!model->functions) return NULL;
  ol_model_release(model->inlined);
  ol_status_free(model->inlining_fault);
  ol_status status = ol_inline_functions(model, &model->inlined);
  bool fatal = status && status->code == ORLOP_OUT_OF_MEMORY;
  model->inlining_fault = fatal ? NULL : status;
  return fatal ? status : NULL;
}

ol_status ol_model_runnable(const ol_model *model, const ol_model **runnable) {
  const orlop_status *fault = model->inlining_fault;
  *runnable = model->inlined ? model->inlined : model;
  return fault ? ol_error(fault->code, "%s", fault->message) : NULL;
}

ol_status ol_model_finish(ol_model *model) {
  ol_graph *graph = model->graph;
  OL_TRY(ol_graph_link(graph));
  OL_TRY(ol_graph_check_defined(graph));
  OL_TRY(ol_graph_sort(graph));

  model->nodes.count = 0;
  for (ol_node *node = graph->first; node; node = node->next) {
    if (!OL_PUSH(&graph->arena, model->nodes, node)) return ol_out_of_memory();
  }
  model->required_inputs.count = 0;
  model->overridable.count = 0;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    ol_value *input = graph->inputs.items[i];
    /* Older models had to list every constant as an input, so there it says nothing. */
    if (input->constant && model->ir_version < OL_FIRST_IR_WITH_CONSTANTS) continue;
    ol_value_list *list = input->constant ? &model->overridable : &model->required_inputs;
    if (!OL_PUSH(&graph->arena, *list, input)) return ol_out_of_memory();
  }
  return inline_functions(model);
}

ol_status ol_model_prune(ol_model *model) {
  OL_TRY(ol_graph_link(model->graph));
  return ol_graph_prune(model->graph);
}
