/* Replaces each call by a copy of its function's body. The copies are joined to the graph by names,
 * as a file's nodes are, and calls among them are replaced in their turn. */
#include <stdio.h>
#include <string.h>

#include "graph/function.h"
#include "graph/plugin.h"

/* A few lines can describe an exponential graph. The nodes are counted beforehand, and the memory,
 * which long names and graph attributes also take, as it is used. */
#define MOST_NODES ((size_t)500000)
#define MOST_BYTES ((size_t)1 << 29)
#define SUBGRAPH_BYTES ((size_t)8192)
#define DEEPEST_NESTING 64

#define BEING_COUNTED SIZE_MAX

typedef struct {
  const ol_model *source;
  ol_model *model; /* the copy */
  const ol_functions *functions;
  ol_arena scratch;
  size_t *sizes; /* by function: 0 if it has not been counted, or else its nodes with the call */
  ol_map taken;  /* the name of every value, in any graph */
  size_t suffixes, bytes;
} inliner;

static ol_status check_depth(int depth) {
  if (depth <= DEEPEST_NESTING) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "calls or subgraphs are nested more than %d deep",
                  DEEPEST_NESTING);
}

static ol_status spend(inliner *in, size_t bytes) {
  in->bytes += bytes;
  if (in->bytes <= MOST_BYTES) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "the model's functions expand to more than %zu MB",
                  MOST_BYTES >> 20);
}

/* A plug-in's operator goes before a function of its name. */
static const ol_function *to_inline(const ol_model *model, const ol_node *node) {
  return ol_plugin_record_of(model, node) ? NULL : ol_function_called(model->functions, node);
}

/* ---- Counting ---- */

static ol_status count_nodes(inliner *in, const ol_graph *graph, int depth, size_t *total);

static ol_status count_function(inliner *in, const ol_function *function, int depth) {
  size_t *size = &in->sizes[function->index];
  if (*size == BEING_COUNTED) {
    return ol_error(ORLOP_INVALID_MODEL, "the function '%s' calls itself", function->name);
  }
  if (*size) return NULL;
  size_t total = 1;
  *size = BEING_COUNTED;
  OL_TRY(count_nodes(in, function->body, depth, &total));
  *size = total;
  return NULL;
}

/* At depth 0, only what calls add is counted. Deeper down, the count may be too high. */
static ol_status count_nodes(inliner *in, const ol_graph *graph, int depth, size_t *total) {
  OL_TRY(check_depth(depth));
  for (const ol_node *node = graph->first; node; node = node->next) {
    const ol_function *function =
        depth ? ol_function_called(in->functions, node) : to_inline(in->source, node);
    if (function) OL_TRY(count_function(in, function, depth + 1));
    *total += function ? in->sizes[function->index] : depth > 0;
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind == OL_ATTR_GRAPH)
        OL_TRY(count_nodes(in, attr->graph, depth + (depth > 0), total));
    }
    if (*total > MOST_NODES) {
      return ol_error(ORLOP_UNSUPPORTED, "the model's functions expand to more than %zu nodes",
                      MOST_NODES);
    }
  }
  return NULL;
}

/* ---- Names ---- */

/* One call. Where `call` is NULL, a graph is copied as it is. */
typedef struct {
  inliner *in;
  const ol_node *call;
  const ol_function *function;
  const char *prefix;
  ol_map names; /* the function's to the model's; "" for an input that is left out */
} scope;

static bool take_names(inliner *in, const ol_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++) {
    ol_value *value = graph->values.items[i];
    if (!ol_map_put(&in->taken, &in->scratch, value->name, value)) return false;
  }
  for (size_t i = 0; i < graph->subgraphs.count; i++) {
    if (!take_names(in, graph->subgraphs.items[i])) return false;
  }
  return true;
}

/* "prefix/name", with room for a suffix. */
#define SUFFIX_SIZE ((size_t)24)

static ol_status join(inliner *in, ol_arena *arena, const char *prefix, const char *name,
                      char **joined) {
  size_t size = strlen(prefix) + strlen(name) + 2 + SUFFIX_SIZE;
  OL_TRY(spend(in, 2 * size));
  *joined = ol_arena_alloc(arena, size, 1);
  if (!*joined) return ol_out_of_memory();
  (void)snprintf(*joined, size, "%s/%s", prefix, name);
  return NULL;
}

static ol_status bind_name(scope *s, const char *inner, const char *outer) {
  return ol_map_put(&s->names, &s->in->scratch, inner, (void *)outer) ? NULL : ol_out_of_memory();
}

static ol_status outer_name(scope *s, const char *inner, const char **outer) {
  *outer = inner;
  if (!s->call) return NULL;
  *outer = ol_map_get(&s->names, inner);
  if (*outer) return NULL;
  inliner *in = s->in;
  char *name;
  OL_TRY(join(in, &in->scratch, s->prefix, inner, &name));
  char *end = name + strlen(name);
  while (ol_map_get(&in->taken, name)) (void)snprintf(end, SUFFIX_SIZE, "_%zu", ++in->suffixes);
  if (!ol_map_put(&in->taken, &in->scratch, name, name)) return ol_out_of_memory();
  *outer = name;
  return bind_name(s, inner, name);
}

/* The value in `graph` that stands for `source`. NULL if that is left out. */
static ol_status translate(scope *s, ol_graph *graph, const ol_value *source, ol_value **value) {
  *value = NULL;
  const char *name = "";
  if (source) OL_TRY(outer_name(s, source->name, &name));
  OL_TRY(spend(s->in, sizeof *value));
  if (!*name) return NULL;
  size_t count = graph->values.count;
  *value = ol_graph_named_value(graph, name);
  if (!*value) return ol_out_of_memory();
  return count == graph->values.count ? NULL : spend(s->in, sizeof **value + strlen(name));
}

/* ---- Copying ---- */

static ol_status copy_node(scope *s, ol_graph *graph, const ol_node *source, ol_node *next,
                           int depth);

static ol_status copy_values(scope *s, ol_graph *graph, const ol_value_list *sources,
                             ol_value_list *list) {
  for (size_t i = 0; i < sources->count; i++) {
    const ol_value *source = sources->items[i];
    ol_value *value;
    OL_TRY(translate(s, graph, source, &value));
    if (!value) {
      return ol_error(ORLOP_INVALID_MODEL, "a subgraph needs '%s', which is left out",
                      source->name);
    }
    ol_value_set_constant(value, source->constant);
    value->type = source->type;
    value->is_input = source->is_input;
    value->is_optional = source->is_optional;
    if (!OL_PUSH(&graph->arena, *list, value)) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status copy_subgraph(scope *s, ol_graph *owner, ol_attr *attr, int depth) {
  const ol_graph *source = attr->graph;
  OL_TRY(check_depth(depth));
  OL_TRY(spend(s->in, SUBGRAPH_BYTES + strlen(source->name)));
  ol_graph *graph = attr->graph = ol_graph_add_subgraph(owner);
  if (graph) graph->name = ol_arena_string(&graph->arena, source->name);
  if (!graph || !graph->name) return ol_out_of_memory();
  OL_TRY(copy_values(s, graph, &source->inputs, &graph->inputs));
  OL_TRY(copy_values(s, graph, &source->initializers, &graph->initializers));
  for (const ol_node *node = source->first; node; node = node->next) {
    OL_TRY(copy_node(s, graph, node, NULL, depth));
  }
  return copy_values(s, graph, &source->outputs, &graph->outputs);
}

/* The attributes go on pointing into the functions and the calls, which live as long as the copy.
 */
static ol_status copy_attrs(scope *s, ol_graph *graph, const ol_node *source, ol_node *node,
                            int depth) {
  OL_TRY(spend(s->in, source->attrs.count * sizeof(ol_attr)));
  ol_attr *attrs = OL_NEW(&graph->arena, ol_attr, source->attrs.count);
  if (!attrs) return ol_out_of_memory();
  node->attrs.items = attrs;
  scope verbatim = {.in = s->in};
  for (size_t i = 0; i < source->attrs.count; i++) {
    const ol_attr *own = &source->attrs.items[i], *given = NULL, *found = own;
    if (own->kind == OL_ATTR_REFERENCE && s->call) {
      given = ol_attr_find(s->call->attrs, own->string);
      found = given ? given : ol_attr_find(s->function->defaults, own->string);
      if (!found) continue;
    }
    ol_attr *attr = &attrs[node->attrs.count++];
    *attr = *found;
    attr->name = own->name;
    if (attr->kind == OL_ATTR_GRAPH)
      OL_TRY(copy_subgraph(given ? &verbatim : s, graph, attr, depth + 1));
  }
  return NULL;
}

static ol_status copy_node(scope *s, ol_graph *graph, const ol_node *source, ol_node *next,
                           int depth) {
  OL_TRY(spend(s->in, sizeof *source));
  ol_node *node = ol_graph_new_node(graph, source->input_count, source->output_count);
  if (!node) return ol_out_of_memory();
  ol_graph_insert(graph, node, next);
  node->name = source->name;
  node->op_type = source->op_type;
  node->domain = source->domain;
  node->overload = source->overload;
  node->opset = source->opset;
  node->caller = s->call ? s->call : source->caller;
  if (s->call)
    node->opset = (int)OL_MIN(ol_opset_in(&s->function->opsets, node->domain), INT32_MAX);
  if (s->call && *source->name) {
    char *name;
    OL_TRY(join(s->in, &graph->arena, s->prefix, source->name, &name));
    node->name = name;
  }
  for (size_t i = 0; i < node->input_count; i++)
    OL_TRY(translate(s, graph, source->in[i], &node->in[i]));
  for (size_t i = 0; i < node->output_count; i++) {
    OL_TRY(translate(s, graph, source->out[i], &node->out[i]));
  }
  return copy_attrs(s, graph, source, node, depth);
}

/* ---- Calls ---- */

static ol_status check_call(const ol_node *call, const ol_function *function) {
  const ol_graph *body = function->body;
  if (function->fault) {
    return ol_error(function->fault->code, "its function is unusable: %s",
                    function->fault->message);
  }
  if (call->input_count > body->inputs.count || call->output_count > body->outputs.count) {
    return ol_error(ORLOP_INVALID_MODEL,
                    "it has %zu inputs and %zu outputs, but its function has %zu and %zu",
                    call->input_count, call->output_count, body->inputs.count, body->outputs.count);
  }
  int depth = 0;
  for (; call; call = call->caller) depth++;
  return check_depth(depth);
}

/* An output that is also an input, or an earlier output, takes an Identity node. */
static ol_status bind_output(scope *s, ol_graph *graph, ol_node *call, size_t index) {
  const ol_value *formal = s->function->body->outputs.items[index];
  if (!ol_map_get(&s->names, formal->name))
    return bind_name(s, formal->name, call->out[index]->name);
  ol_node *node = ol_graph_new_node(graph, 1, 1);
  if (!node) return ol_out_of_memory();
  ol_graph_insert(graph, node, call);
  node->op_type = "Identity";
  node->caller = call;
  node->out[0] = call->out[index];
  OL_TRY(spend(s->in, sizeof *node));
  return translate(s, graph, formal, &node->in[0]);
}

/* A domain that only functions import becomes the model's too. */
static ol_status import_opsets(ol_model *model, const ol_opset_list *opsets) {
  for (size_t i = 0; i < opsets->count; i++) {
    if (ol_model_opset(model, opsets->items[i].domain) || opsets->items[i].version == 0) continue;
    OL_TRY(ol_add_opset(&model->graph->arena, &model->opsets, opsets->items[i]));
  }
  return NULL;
}

/* Puts the body before `call`. Its values are named after the call, or else the function. */
static ol_status expand_call(inliner *in, ol_graph *graph, ol_node *call,
                             const ol_function *function, int depth) {
  OL_TRY(check_call(call, function));
  const ol_graph *body = function->body;
  OL_TRY(spend(in, (body->inputs.count + function->opsets.count) * sizeof(ol_value)));
  OL_TRY(import_opsets(in->model, &function->opsets));
  scope s = {in, call, function, *call->name ? call->name : function->name};
  for (size_t i = 0; i < body->inputs.count; i++) {
    const ol_value *actual = i < call->input_count ? call->in[i] : NULL;
    OL_TRY(bind_name(&s, body->inputs.items[i]->name, actual ? actual->name : ""));
  }
  for (size_t i = 0; i < call->output_count; i++) {
    if (call->out[i]) OL_TRY(bind_output(&s, graph, call, i));
  }
  for (const ol_node *node = body->first; node; node = node->next) {
    OL_TRY(copy_node(&s, graph, node, call, depth));
  }
  return NULL;
}

static ol_status expand_graph(inliner *in, ol_graph *graph, int depth) {
  for (ol_node *node = graph->first; node;) {
    const ol_function *function = to_inline(in->model, node);
    if (function) {
      ol_node *before = node->previous;
      OL_TRY(ol_blame(expand_call(in, graph, node, function, depth), node));
      ol_graph_remove(graph, node);
      node = before ? before->next : graph->first;
      continue;
    }
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind == OL_ATTR_GRAPH) OL_TRY(expand_graph(in, attr->graph, depth + 1));
    }
    node = node->next;
  }
  return NULL;
}

static ol_status inline_all(inliner *in, const ol_model *model) {
  size_t added = 0;
  in->sizes = OL_NEW(&in->scratch, size_t, in->functions->all.count);
  if (!in->sizes) return ol_out_of_memory();
  OL_TRY(count_nodes(in, model->graph, 0, &added));
  if (added == 0) return NULL;
  OL_TRY(ol_model_copy(model, &in->model));
  if (!take_names(in, in->model->graph)) return ol_out_of_memory();
  OL_TRY(expand_graph(in, in->model->graph, 0));
  return ol_model_finish(in->model);
}

ol_status ol_inline_functions(const ol_model *model, ol_model **inlined) {
  inliner in = {.source = model, .functions = model->functions};
  ol_status status = inline_all(&in, model);
  ol_arena_release(&in.scratch);
  if (status) ol_model_release(in.model);
  *inlined = status ? NULL : in.model;
  return status;
}
