#include "lora/untie.h"

#include <string.h>

#include "graph/emit.h"
#include "graph/nodes.h"

/* Bounds the recursion along nodes that only pass a weight on. */
#define LONGEST_CHAIN 64

/* ---- Finding one's way among subgraphs ---- */

static const ol_graph *graph_of(const ol_graph *root, const ol_value *value) {
  if (value->id < root->values.count && root->values.items[value->id] == value) return root;
  for (size_t i = 0; i < root->subgraphs.count; i++) {
    const ol_graph *found = graph_of(root->subgraphs.items[i], value);
    if (found) return found;
  }
  return NULL;
}

static const ol_graph *graph_around(const ol_graph *root, const ol_graph *inner) {
  for (size_t i = 0; i < root->subgraphs.count; i++) {
    const ol_graph *child = root->subgraphs.items[i];
    const ol_graph *found = child == inner ? root : graph_around(child, inner);
    if (found) return found;
  }
  return NULL;
}

/* What a capture stands for; any other value itself. */
static const ol_value *definition_of(const ol_graph *root, const ol_value *value) {
  const ol_graph *graph = ol_value_defined(value) ? NULL : graph_of(root, value);
  while (graph && (graph = graph_around(root, graph))) {
    const ol_value *outer = ol_graph_find(graph, value->name);
    if (outer) return outer;
  }
  return value;
}

ol_value *ol_draft_value(const ol_draft *draft, const ol_model *model, const ol_value *value) {
  return ol_draft_graph(draft, graph_of(model->graph, value))->values.items[value->id];
}

/* ---- Untying ---- */

/* The node's type, as a static string, if it only passes its first input on. */
static const char *passing_type(const ol_node *node) {
  static const char *const types[] = {"Identity", "Transpose", "Cast", "CastLike", "Reshape"};
  if (!node || *node->domain || !node->input_count || !node->output_count) return NULL;
  for (size_t i = 0; node->in[0] && node->out[0] && i < OL_COUNT(types); i++) {
    if (strcmp(node->op_type, types[i]) == 0) return types[i];
  }
  return NULL;
}

/* How often the elements of `value` are read in the end. */
static size_t count_reads(const ol_graph *graph, const ol_value *value, int depth) {
  size_t reads = 0;
  for (size_t i = 0; i < graph->outputs.count; i++) reads += graph->outputs.items[i] == value;
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count - node->captured_count; i++) {
      if (node->in[i] != value || ol_node_is(node, "Shape")) continue;
      bool passes = i == 0 && depth < LONGEST_CHAIN && passing_type(node);
      reads += passes ? count_reads(graph, node->out[0], depth + 1) : 1;
    }
  }
  for (size_t i = 0; i < graph->subgraphs.count; i++) {
    const ol_graph *subgraph = graph->subgraphs.items[i];
    const ol_value *inner = ol_map_get(&subgraph->names, value->name);
    if (inner && !ol_value_defined(inner)) reads += count_reads(subgraph, inner, depth);
  }
  return reads;
}

typedef struct {
  const ol_graph *root;
  const ol_value *weight;
  const char *own_name;
} rerouting;

/* Repeats the nodes that lead from the weight to `value`. NULL if there is no such way. */
static ol_value *put_chain(ol_emitter *e, const rerouting *r, const ol_value *value, int depth) {
  value = definition_of(r->root, value);
  if (value == r->weight) return ol_put_named(e, r->own_name);
  const ol_node *node = value->producer;
  const char *op_type = depth < LONGEST_CHAIN ? passing_type(node) : NULL;
  ol_value *source = op_type ? put_chain(e, r, node->in[0], depth + 1) : NULL;
  if (!source) return NULL;
  ol_value *like = node->input_count > 1 && node->in[1] ? ol_put_named(e, node->in[1]->name) : NULL;
  return ol_put(e, op_type, like ? OL_IN(source, like) : OL_IN(source), node->attrs);
}

/* `reader` is the site's node, or the one that adds its bias. */
static ol_status reroute(ol_draft *draft, const rerouting *r, const ol_site *site,
                         const ol_node *reader) {
  ol_emitter e = {draft, ol_draft_graph(draft, site->graph), .stem = r->own_name};
  ol_node *node = ol_put_original(&e, reader->out[0])->producer;
  if (site->lacks_bias && ol_node_is(node, "Add")) node = node->in[0]->producer; /* see add_bias */
  e.cursor = node;
  for (size_t i = 0; !e.status && i < node->input_count; i++) {
    const ol_value *input = reader->in[i];
    ol_value *own = input && input != site->x ? put_chain(&e, r, input, 0) : NULL;
    if (!own) continue;
    node->in[i] = own;
    return NULL;
  }
  if (e.status) return e.status;
  return ol_blame(
      ol_error(ORLOP_UNSUPPORTED, "it cannot be given its own copy of '%s'", r->weight->name),
      reader);
}

ol_status ol_untie_weight(ol_draft *draft, const ol_model *model, ol_site_list readers,
                          bool must_be_outermost, ol_value **own) {
  const ol_value *weight = readers.items[0]->weight;
  const ol_graph *graph = ol_draft_graph(draft, graph_of(model->graph, weight));
  *own = graph->values.items[weight->id];
  bool may_stay = !must_be_outermost || graph == draft->model->graph;
  if (may_stay && count_reads(graph, *own, 0) <= readers.count) return NULL;

  rerouting r = {model->graph, weight, ol_draft_fresh_name(draft, weight->name)};
  *own = r.own_name ? ol_draft_add_initializer(draft, r.own_name, ol_stored_tensor(*own)) : NULL;
  if (!*own) return ol_out_of_memory();
  for (size_t i = 0; i < readers.count; i++)
    OL_TRY(reroute(draft, &r, readers.items[i], readers.items[i]->node));
  return NULL;
}

/* ---- Biases ---- */

/* The site's `y` becomes the sum. */
static ol_status add_bias(ol_draft *draft, const ol_site *site, const char *name) {
  ol_emitter e = {draft, ol_draft_graph(draft, site->graph), .stem = name};
  ol_value *y = ol_put_original(&e, site->y);
  e.cursor = y->producer->next;
  ol_value *bias = ol_put_named(&e, name);
  if (site->kind == OL_CONVOLUTION_SITE)
    bias = ol_put_per_channel(&e, bias, site->elements->type.rank);
  ol_value *product = ol_put_value(&e);
  ol_redirect(&e, y, product);
  ol_redirect(&e, ol_put(&e, "Add", OL_IN(product, bias), OL_NO_ATTRS), y);
  return e.status;
}

static bool have_bias_alone(const ol_model *model, ol_site_list readers) {
  const ol_value *bias = readers.items[0]->bias;
  for (size_t i = 0; i < readers.count; i++) {
    if (readers.items[i]->bias != bias) return false;
  }
  return bias && graph_of(model->graph, bias) == model->graph &&
         count_reads(model->graph, bias, 0) <= readers.count;
}

static const char *free_name(ol_draft *draft, const char *name) {
  bool is_taken = ol_map_get(&draft->names, name) || ol_graph_find(draft->model->graph, name);
  return is_taken ? ol_draft_fresh_name(draft, name) : name;
}

ol_status ol_untie_bias(ol_draft *draft, const ol_model *model, ol_site_list readers,
                        const char *name, ol_tensor *elements, ol_value **own) {
  if (have_bias_alone(model, readers)) {
    *own = ol_draft_value(draft, model, readers.items[0]->bias);
    return NULL;
  }
  name = free_name(draft, name);
  *own = name ? ol_draft_add_initializer(draft, name, elements) : NULL;
  if (!*own) return ol_out_of_memory();
  for (size_t i = 0; i < readers.count; i++) {
    const ol_site *site = readers.items[i];
    rerouting r = {model->graph, site->bias, (*own)->name};
    OL_TRY(site->bias ? reroute(draft, &r, site, site->bias_reader)
                      : add_bias(draft, site, r.own_name));
  }
  return NULL;
}
