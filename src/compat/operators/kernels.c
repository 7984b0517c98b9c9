#include "compat/operators/kernels.h"

#include "base/memory.h"
#include "base/thread.h"
#include "compat/operators/exceptions.h"
#include "compat/operators/inference.h"
#include "passes/describe.h"

struct ol_ort_kernels {
  ol_mutex lock;
  const orlop_plugin *plugin;
  const ol_model *model;
  ol_arena arena;
  ol_map by_key;
  OL_LIST(OrtKernelInfo *) all;
};

typedef struct {
  const ol_node *node;
  const ol_ort_overload *overload;
} kernel_key;

/* ---- One kernel ---- */

static ol_status call_create(void *context) {
  OrtKernelInfo *info = context;
  const OrtCustomOp *op = info->overload->op;
  const void *api = (const void *)ol_ort_api();
  if (!OL_ORT_FIELD(op, CreateKernelV2, OL_ORT_WITH_STATUSES)) {
    info->kernel = op->CreateKernel(op, api, info);
    return NULL;
  }
  ol_status status = op->CreateKernelV2(op, api, info, &info->kernel);
  return ol_ort_thrown(status);
}

static ol_status call_destroy(void *context) {
  const OrtKernelInfo *info = context;
  if (info->overload->op->KernelDestroy) info->overload->op->KernelDestroy(info->kernel);
  return NULL;
}

static void destroy_kernel(OrtKernelInfo *info) {
  if (info->is_created) ol_status_free(ol_ort_guard(call_destroy, info, ORT_FAIL));
  for (size_t i = 0; i < info->input_count; i++) ol_ort_value_release(info->constants[i]);
}

static ol_value describe_value(const ol_value *value, const ol_type *type) {
  if (!value) return (ol_value){.name = "", .type.rank = OL_UNKNOWN};
  ol_value described = {.name = value->name, .type = *type};
  if (type->rank < 0 && type->dtype == value->type.dtype) described.type = value->type;
  if (described.type.rank == value->type.rank) described.dim_names = value->dim_names;
  return described;
}

static ol_status create_kernel(ol_ort_kernels *kernels, const ol_ort_overload *overload,
                               const ol_ort_use *use, const ol_type *out, OrtKernelInfo **kernel) {
  ol_arena *arena = &kernels->arena;
  const ol_node *node = use->node;
  size_t input_count = ol_ort_input_count(node);
  kernel_key *key = ol_arena_copy(arena, &(kernel_key){node, overload}, 1, sizeof *key);
  OrtKernelInfo *info = *kernel = OL_NEW(arena, OrtKernelInfo, 1);
  if (!key || !info) return ol_out_of_memory();
  *info = (OrtKernelInfo){kernels->plugin->cleanup.context, overload, kernels->model, node,
                          .input_count = input_count};
  info->in = OL_NEW(arena, ol_value, input_count);
  info->out = OL_NEW(arena, ol_value, node->output_count);
  info->constants = ol_arena_alloc(arena, input_count, sizeof *info->constants);
  if (!info->in || !info->out || !info->constants || !OL_PUSH(arena, kernels->all, info)) {
    return ol_out_of_memory();
  }
  for (size_t i = 0; i < input_count; i++) info->in[i] = describe_value(node->in[i], use->in[i]);
  for (size_t i = 0; i < node->output_count; i++) {
    info->out[i] = describe_value(node->out[i], &out[i]);
  }

  ol_status status = ol_ort_guard(call_create, info, ORT_RUNTIME_EXCEPTION);
  if (status) return ol_add_context(status, "its kernel was not created");
  info->is_created = true;
  bool kept = ol_map_put_bytes(&kernels->by_key, arena, (ol_bytes){key, sizeof *key}, info);
  return kept ? NULL : ol_out_of_memory();
}

static ol_status create_in_run(ol_ort_kernels *kernels, const ol_ort_overload *overload,
                               const ol_ort_use *use, OrtKernelInfo **kernel) {
  ol_type *out = ol_alloc(use->node->output_count, sizeof *out);
  ol_status status = out ? ol_ort_infer_outputs(overload, use, out) : ol_out_of_memory();
  if (!status) status = create_kernel(kernels, overload, use, out, kernel);
  ol_free(out);
  return status;
}

ol_status ol_ort_kernel_for(ol_ort_kernels *kernels, const ol_ort_record *record,
                            const ol_ort_use *use, const OrtKernelInfo **kernel) {
  kernel_key key = {use->node};
  OL_TRY(ol_ort_choose_overload(&record->overloads, use, &key.overload));
  ol_lock(&kernels->lock);
  OrtKernelInfo *found = ol_map_get_bytes(&kernels->by_key, (ol_bytes){&key, sizeof key});
  ol_status status = found ? NULL : create_in_run(kernels, key.overload, use, &found);
  ol_unlock(&kernels->lock);
  *kernel = found;
  return status;
}

/* ---- All of a model's ---- */

/* The types of a graph's values, by their ids. */
typedef struct {
  ol_ort_kernels *kernels;
  ol_arena *scratch;
  ol_type *types;
} walk;

/* Gives inputs of unknown element type the one that the operator demands, if it has no choice. */
static bool settle_inputs(const walk *w, const ol_ort_record *record, const ol_node *node) {
  const ol_ort_parameters *inputs = &record->overloads.items[0]->inputs;
  for (size_t i = 0; i < ol_ort_input_count(node); i++) {
    ol_type *type = node->in[i] ? &w->types[node->in[i]->id] : NULL;
    if (!type || type->dtype) continue;
    if (record->overloads.count > 1 || !inputs->count) return false;
    type->dtype = ol_ort_parameter_at(inputs, i)->dtype;
    if (!type->dtype) return false;
  }
  return true;
}

static ol_status visit_node(const walk *w, const ol_ort_record *record, const ol_node *node) {
  if (!settle_inputs(w, record, node)) return NULL;
  const ol_type **in = OL_NEW(w->scratch, const ol_type *, node->input_count);
  ol_type *out = OL_NEW(w->scratch, ol_type, node->output_count);
  if (!in || !out) return ol_out_of_memory();
  for (size_t i = 0; i < node->input_count; i++) {
    in[i] = node->in[i] ? &w->types[node->in[i]->id] : NULL;
  }
  ol_ort_use use = {node, ol_node_opset(w->kernels->model, node), in};
  const ol_ort_overload *overload;
  OL_TRY(ol_ort_choose_overload(&record->overloads, &use, &overload));
  OL_TRY(ol_ort_infer_outputs(overload, &use, out));
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    if (!out[i].dtype) return NULL;
    ol_type *known = &w->types[node->out[i]->id];
    if (known->dtype != out[i].dtype) *known = out[i];
    out[i] = *known;
  }
  OrtKernelInfo *kernel;
  return create_kernel(w->kernels, overload, &use, out, &kernel);
}

static const ol_ort_record *own_record(const ol_ort_kernels *kernels, const ol_node *node) {
  const ol_op *op = ol_plugin_record_of(kernels->model, node);
  for (size_t i = 0; op && i < kernels->plugin->records.count; i++) {
    if (kernels->plugin->records.items[i] == op) return (const ol_ort_record *)op;
  }
  return NULL;
}

static ol_status start_walk(walk *w, const ol_graph *graph) {
  w->types = OL_NEW(w->scratch, ol_type, graph->values.count);
  if (!w->types) return ol_out_of_memory();
  for (size_t id = 0; id < graph->values.count; id++) w->types[id] = graph->values.items[id]->type;
  return NULL;
}

static ol_status visit_graph(const walk *w, const ol_graph *graph);

static ol_status visit_subgraph(const walk *outer, const ol_node *holder, const ol_graph *graph) {
  walk inner = *outer;
  OL_TRY(start_walk(&inner, graph));
  for (size_t i = 0; i < graph->captures.count; i++) {
    const ol_value *capture = graph->captures.items[i];
    inner.types[capture->id] = outer->types[holder->in[capture->outer_input]->id];
  }
  return visit_graph(&inner, graph);
}

static ol_status visit_graph(const walk *w, const ol_graph *graph) {
  for (const ol_node *node = graph->first; node; node = node->next) {
    const ol_ort_record *record = own_record(w->kernels, node);
    if (record) OL_TRY(ol_blame(visit_node(w, record, node), node));
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind == OL_ATTR_GRAPH) OL_TRY(visit_subgraph(w, node, attr->graph));
    }
  }
  return NULL;
}

static ol_status visit_model(walk *w, const ol_model *model) {
  const ol_graph *description;
  OL_TRY(ol_model_description(model, &description));
  OL_TRY(start_walk(w, model->graph));
  for (size_t id = 0; id < model->graph->values.count; id++) {
    const ol_value *described = ol_graph_find(description, model->graph->values.items[id]->name);
    if (described) w->types[id] = described->type;
  }
  return visit_graph(w, model->graph);
}

static void destroy_kernels(void *context) {
  ol_ort_kernels *kernels = context;
  for (size_t i = 0; i < kernels->all.count; i++) destroy_kernel(kernels->all.items[i]);
  ol_arena_release(&kernels->arena);
  ol_free(kernels);
}

ol_status ol_ort_kernels_create(const orlop_plugin *plugin, const ol_model *model,
                                ol_cleanup *state) {
  ol_ort_kernels *kernels = ol_alloc(1, sizeof *kernels);
  if (!kernels) return ol_out_of_memory();
  *kernels = (ol_ort_kernels){OL_MUTEX_INITIALIZER, plugin, model};
  *state = (ol_cleanup){destroy_kernels, kernels};
  ol_arena scratch = {0};
  ol_status status = visit_model(&(walk){kernels, &scratch}, model);
  ol_arena_release(&scratch);
  return status;
}
