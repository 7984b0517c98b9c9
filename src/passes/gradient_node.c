/* A Gradient node names a function: the part of its graph from `xs` and `zs` to `y`. That part is
 * emitted once more, on the node's inputs, and differentiated. Where those inputs are the values
 * that are named, merge-duplicates later joins the copy with the original. */
#include "passes/gradient_node.h"

#include <string.h>

#include "autodiff/autodiff.h"
#include "base/memory.h"
#include "ops/common.h"
#include "ops/gradients.h"
#include "passes/import.h"
#include "passes/rewrite.h"
#include "passes/sweep.h"

/* Where a function has Gradient nodes of its own, each order multiplies the work. */
enum { HIGHEST_ORDER = 8, MOST_NESTED_NODES = 256 };

typedef struct function {
  ol_builder *b;
  const ol_model *model;
  const ol_graph *graph;
  const ol_node *node;
  const struct function *outer; /* the function that the node is a part of, or NULL */
  size_t *nested_nodes;         /* counts those below the outermost */

  ol_value *y;
  ol_value **variables; /* the graph's values that `xs` and then `zs` name */
  ol_value **mapped;    /* as for ol_import, but of the copy */
} function;

static bool is_gradient(const ol_model *model, const ol_node *node) {
  return ol_record_of(model, node) == &ol_op_gradient;
}

/* ---- Reading the node ---- */

static ol_status check_nesting(const function *f) {
  if (f->node->caller) {
    return ol_error(ORLOP_UNSUPPORTED, "Gradient is not supported inside a function");
  }
  int order = 1;
  for (const function *outer = f->outer; outer; outer = outer->outer, order++) {
    if (outer->node != f->node) continue;
    return ol_error(ORLOP_INVALID_MODEL, "its 'y' depends on its own output");
  }
  if (order <= HIGHEST_ORDER && ++*f->nested_nodes <= MOST_NESTED_NODES) return NULL;
  return ol_error(ORLOP_UNSUPPORTED,
                  "Gradient nodes are nested more than %d deep, or more than %d times",
                  HIGHEST_ORDER, MOST_NESTED_NODES);
}

static ol_status find_variable(const ol_graph *graph, const char *name, ol_value **value) {
  *value = ol_graph_find(graph, name);
  for (size_t i = 0; !*value && i < graph->captures.count; i++) {
    if (strcmp(graph->captures.items[i]->name, name) == 0) *value = graph->captures.items[i];
  }
  if (*value) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "it names '%s', which is no value of its graph", name);
}

static ol_status find_variables(function *f, const ol_attr *xs, const ol_attr *zs) {
  const ol_node *node = f->node;
  size_t count = xs->count + (zs ? zs->count : 0);
  if (node->input_count != count || node->output_count > xs->count) {
    return ol_error(ORLOP_INVALID_MODEL,
                    "it has %zu inputs and %zu outputs, but needs an input for each of the %zu "
                    "names in 'xs' and 'zs', and has an output only for the %zu in 'xs'",
                    node->input_count, node->output_count, count, xs->count);
  }
  for (size_t i = 0; i < count; i++) {
    const char *name = (i < xs->count ? xs->strings[i] : zs->strings[i - xs->count]).data;
    OL_TRY(find_variable(f->graph, name, &f->variables[i]));
    if (!node->in[i]) return ol_error(ORLOP_INVALID_MODEL, "its input for '%s' is missing", name);
  }
  return NULL;
}

static ol_status read_node(function *f) {
  OL_TRY(check_nesting(f));
  ol_attr_reader reader = {.attrs = f->node->attrs};
  ol_attr_require(&reader, "y");
  ol_attr_require(&reader, "xs");
  const ol_attr *y = ol_attr_get(&reader, "y", OL_ATTR_STRING);
  const ol_attr *xs = ol_attr_get(&reader, "xs", OL_ATTR_STRINGS);
  const ol_attr *zs = ol_attr_get(&reader, "zs", OL_ATTR_STRINGS);
  OL_TRY(reader.status);
  f->y = ol_graph_find(f->graph, y->string);
  if (f->y) return find_variables(f, xs, zs);
  return ol_error(ORLOP_INVALID_MODEL, "its 'y' is '%s', which its graph does not define",
                  y->string);
}

/* ---- Emitting the function ---- */

/* Starts the copy with those of the `emitted` values that the variables have no effect on. A
 * Gradient node may read any value, so its results are never among them. */
static void share_independent_values(const function *f, ol_value *const *emitted) {
  bool *dependent = ol_builder_alloc(f->b, f->graph->values.count, sizeof(bool));
  if (!dependent) return;
  for (size_t i = 0; i < f->node->input_count; i++) dependent[f->variables[i]->id] = true;
  for (const ol_node *node = f->graph->first; node; node = node->next) {
    bool depends = false;
    for (size_t i = 0; i < node->input_count; i++) {
      depends = depends || (node->in[i] && dependent[node->in[i]->id]);
    }
    if (!depends && !is_gradient(f->model, node)) continue;
    for (size_t i = 0; i < node->output_count; i++) {
      if (node->out[i]) dependent[node->out[i]->id] = true;
    }
  }
  for (size_t id = 0; id < f->graph->values.count; id++) {
    if (!dependent[id]) f->mapped[id] = emitted[id];
  }
}

/* An input may be a constant, or be given twice, or depend on another. So the function reads a
 * stand-in that is none of these, until it has been differentiated. */
static ol_value *stand_in_for(ol_builder *b, const ol_value *input, const char *name) {
  if (!ol_dtype_in(input->type.dtype, OL_FLOAT_OR_HALF_TYPES)) {
    return ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL, "'%s' is %s, which has no gradient",
                                       name, ol_dtype_name(input->type.dtype)));
  }
  ol_value *stand_in = ol_graph_add_value(b->graph);
  if (!stand_in) return ol_builder_fail(b, ol_out_of_memory());
  stand_in->type = input->type;
  return stand_in;
}

static bool is_wanted(const ol_node *node, size_t output) {
  return output < node->output_count && node->out[output];
}

static void bind_variables(const function *f, ol_value *const *emitted) {
  for (size_t i = 0; !f->b->status && i < f->node->input_count; i++) {
    const ol_value *variable = f->variables[i];
    ol_value *input = emitted[f->node->in[i]->id];
    if (f->mapped[variable->id]) {
      ol_builder_fail(f->b, ol_error(ORLOP_INVALID_MODEL, "it names '%s' twice", variable->name));
    }
    f->mapped[variable->id] =
        is_wanted(f->node, i) ? stand_in_for(f->b, input, variable->name) : input;
  }
}

static void import_values(const function *f, ol_values wanted) {
  if (f->b->status) return;
  ol_import_stage(f->b, f->model, f->graph, wanted, f->mapped);
  f->b->origin = f->node;
  for (size_t i = 0; !f->b->status && i < wanted.count; i++) {
    if (ol_is_typed(f->mapped[wanted.items[i]->id])) continue;
    ol_builder_fail(f->b, ol_error(ORLOP_UNSUPPORTED,
                                   "it cannot differentiate '%s', whose type only a run can tell",
                                   wanted.items[i]->name));
  }
}

static void import_gradient(function f, ol_value **emitted);

/* Gradient nodes on the way are emitted from here, so that they know what they are nested in. */
static void import_function(const function *f) {
  ol_waiting nodes = ol_needed_nodes(f->b, f->graph, OL_IN(f->y), f->mapped);
  for (size_t n = 0; !f->b->status && n < nodes.count; n++) {
    const ol_node *node = nodes.items[n];
    if (!is_gradient(f->model, node)) continue;
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i]) import_values(f, OL_IN(node->in[i]));
    }
    import_gradient((function){f->b, f->model, f->graph, node, f, f->nested_nodes}, f->mapped);
  }
  import_values(f, OL_IN(f->y));
}

/* ---- Differentiating it ---- */

/* Sets a gradient for each wanted output. A `y` of several elements stands for their sum. */
static void differentiate(const function *f, ol_value **results) {
  ol_builder *b = f->b;
  const ol_node *node = f->node;
  ol_value **wrt = ol_builder_alloc(b, 2 * node->output_count, sizeof(ol_value *));
  if (b->status) return;
  ol_value **gradients = wrt + node->output_count;
  size_t count = 0;
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) wrt[count++] = f->mapped[f->variables[i]->id];
  }

  ol_value *y = f->mapped[f->y->id];
  if (!ol_dtype_in(y->type.dtype, OL_FLOAT_OR_HALF_TYPES)) {
    ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL, "its 'y' must be a float, but '%s' is %s",
                                f->y->name, ol_dtype_name(y->type.dtype)));
  }
  ol_value *ones = ol_expand_like(b, ol_scalar(b, ol_gradient_dtype(y->type.dtype), 1), y);
  ol_differentiate(b, OL_IN(y), &ones, (ol_values){wrt, count}, gradients);
  b->origin = node;

  for (size_t i = 0, k = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    ol_value *gradient = gradients[k] ? gradients[k] : ol_zero_gradient(b, wrt[k]);
    results[i] = ol_cast(b, gradient, wrt[k++]->type.dtype);
  }
}

/* Puts the inputs in the place of their stand-ins in the nodes after `last`. */
static void remove_stand_ins(const function *f, ol_value *const *emitted, const ol_node *last) {
  for (size_t i = 0; i < f->node->output_count; i++) {
    if (f->node->out[i]) ol_replace(f->mapped[f->variables[i]->id], emitted[f->node->in[i]->id]);
  }
  for (ol_node *node = last ? last->next : f->b->graph->first; node; node = node->next) {
    ol_follow_replacements(node);
  }
}

static void emit_gradients(function *f, ol_value **emitted) {
  ol_builder *b = f->b;
  const ol_node *node = f->node;
  const ol_node *last = b->graph->last;
  size_t updates = b->updates.count;
  f->variables = ol_builder_alloc(b, node->input_count, sizeof(ol_value *));
  ol_value **results = ol_builder_alloc(b, node->output_count, sizeof(ol_value *));
  if (b->status) return;
  ol_builder_fail(b, read_node(f));
  if (b->status || !f->y) return;

  share_independent_values(f, emitted);
  bind_variables(f, emitted);
  import_function(f);
  differentiate(f, results);
  if (b->status) return;
  remove_stand_ins(f, emitted, last);
  b->updates.count = updates; /* the copy moves no running statistic */
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i] || emitted[node->out[i]->id]) continue;
    emitted[node->out[i]->id] = results[i]->replacement ? results[i]->replacement : results[i];
  }
}

static void import_gradient(function f, ol_value **emitted) {
  f.b->origin = f.node;
  f.mapped = ol_alloc(f.graph->values.count, sizeof(ol_value *));
  if (f.mapped) {
    emit_gradients(&f, emitted);
  } else {
    ol_builder_fail(f.b, ol_out_of_memory());
  }
  ol_free((void *)f.mapped);
}

void ol_import_gradient(ol_builder *b, const ol_model *model, const ol_graph *graph,
                        const ol_node *node, ol_value **mapped) {
  size_t nested_nodes = 0;
  import_gradient((function){b, model, graph, node, NULL, &nested_nodes}, mapped);
}
