#include "compat/operators/plugin.h"

#include "base/memory.h"
#include "compat/operators/inference.h"
#include "compat/operators/kernel_context.h"
#include "compat/operators/kernels.h"
#include "ops/ops.h"
#include "runtime/call.h"

/* A working node has places for more inputs and outputs than its model's node. */
static ol_ort_use use_of(const ol_node *node, const ol_type *const *in) {
  return (ol_ort_use){node->origin ? node->origin : node, node->opset, in};
}

static ol_status custom_types(ol_infer *c) {
  const ol_ort_record *record = (const ol_ort_record *)c->node->op;
  ol_ort_use use = use_of(c->node, c->in);
  const ol_ort_overload *overload;
  OL_TRY(ol_ort_choose_overload(&record->overloads, &use, &overload));
  return ol_ort_infer_outputs(overload, &use, c->out);
}

static ol_status custom_evaluate(ol_call *c) {
  const ol_ort_record *record = (const ol_ort_record *)c->node->op;
  ol_ort_kernels *kernels = ol_call_plugin_state(c, record->host->plugin);
  if (!kernels) return ol_error(ORLOP_UNSUPPORTED, "the model that is run lacks its plug-in");
  const ol_type **in = OL_NEW(c->scratch, const ol_type *, c->input_count);
  if (!in) return ol_out_of_memory();
  for (size_t i = 0; i < c->input_count; i++) in[i] = c->in[i] ? &c->in[i]->type : NULL;
  ol_ort_use use = use_of(c->node, in);
  const OrtKernelInfo *kernel;
  OL_TRY(ol_ort_kernel_for(kernels, record, &use, &kernel));
  return ol_ort_run_kernel(kernel, c);
}

/* The overloads check the inputs and outputs, so the record takes any. */
static const ol_op any_custom_op = {
    .inputs = OL_INPUTS({"inputs", OL_ANY_TYPE, OL_OPTIONAL | OL_VARIADIC | OL_MIXED}),
    .flags = OL_RANDOM | OL_VARIADIC_OUTPUTS | OL_OPTIONAL_OUTPUTS,
    .types = custom_types,
    .evaluate = custom_evaluate,
};

static void release_host(void *context) {
  ol_ort_host *host = context;
  ol_ort_logger_release(host->logger);
  ol_ort_options_release(host->options);
  ol_free(host);
}

ol_status ol_ort_plugin_create(const OrtSessionOptions *options, const OrtLogger *logger,
                               orlop_plugin **plugin) {
  *plugin = NULL;
  ol_ort_host *host = ol_alloc(1, sizeof *host);
  if (!host) return ol_out_of_memory();
  OL_TRY(ol_plugin_create(release_host, host, &host->plugin));
  host->plugin->start = ol_ort_kernels_create;
  host->logger = ol_ort_logger_retain(logger);
  ol_status status = ol_ort_options_clone(options, &host->options);
  if (!status && !logger) status = ol_ort_logger_create(NULL, NULL, &host->logger);
  if (status) {
    ol_plugin_release(host->plugin);
    return status;
  }
  *plugin = host->plugin;
  return NULL;
}

static ol_status find_or_add_record(orlop_plugin *plugin, const char *domain,
                                    const ol_ort_overload *overload, ol_ort_record **record) {
  for (size_t i = 0; i < plugin->records.count; i++) {
    const ol_op *op = plugin->records.items[i];
    *record = (ol_ort_record *)op;
    if (strcmp(op->name, overload->name) == 0 && strcmp(op->domain, domain) == 0) return NULL;
  }
  ol_ort_record *made = *record = OL_NEW(&plugin->arena, ol_ort_record, 1);
  if (!made) return ol_out_of_memory();
  *made = (ol_ort_record){any_custom_op, plugin->cleanup.context};
  made->op.name = overload->name;
  made->op.since = overload->since;
  made->op.domain = ol_arena_string(&plugin->arena, domain);
  return made->op.domain ? ol_plugin_add(plugin, &made->op) : ol_out_of_memory();
}

ol_status ol_ort_plugin_add(orlop_plugin *plugin, const char *domain, const OrtCustomOp *op) {
  ol_ort_overload *overload;
  OL_TRY(ol_ort_overload_read(op, &plugin->arena, &overload));
  if (strcmp(domain, "ai.onnx") == 0) domain = "";

  /* One for another device must not hide Orlop's own. */
  if (overload->provider && ol_find_op(domain, overload->name, OL_NEWEST_OPSET)) return NULL;

  ol_ort_record *record;
  OL_TRY(find_or_add_record(plugin, domain, overload, &record));
  record->op.since = OL_MIN(record->op.since, overload->since);
  return OL_PUSH(&plugin->arena, record->overloads, overload) ? NULL : ol_out_of_memory();
}
