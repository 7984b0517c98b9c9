#include "graph/hints.h"

#include <string.h>

#include "base/similar.h"
#include "base/text.h"

#define MOST_LISTED ((size_t)20)

/* The node of that name, which may be a call that has been inlined; or NULL. */
static const ol_node *node_called(const ol_graph *graph, const char *name) {
  for (const ol_node *node = graph->first; node && *name; node = node->next) {
    for (const ol_node *named = node; named; named = named->caller) {
      if (strcmp(named->name, name) == 0) return named;
    }
  }
  return NULL;
}

static void add_outputs(ol_text *text, const ol_node *node) {
  size_t listed = 0;
  for (size_t i = 0; i < node->output_count && listed < MOST_LISTED; i++) {
    if (!node->out[i]) continue;
    ol_text_add(text, "%s '%s'", listed++ ? "," : ", which writes", node->out[i]->name);
  }
}

/* The attribute whose subgraph defines the value, at any depth; or NULL. */
static const ol_attr *subgraph_with(const ol_node *node, const char *name) {
  for (size_t i = 0; i < node->attrs.count; i++) {
    const ol_attr *attr = &node->attrs.items[i];
    if (attr->kind != OL_ATTR_GRAPH) continue;
    if (ol_graph_find(attr->graph, name)) return attr;
    for (const ol_node *inner = attr->graph->first; inner; inner = inner->next) {
      if (subgraph_with(inner, name)) return attr;
    }
  }
  return NULL;
}

static bool add_closest(ol_text *text, const ol_graph *graph, const char *name) {
  ol_similar similar = {name};
  for (size_t i = 0; i < graph->values.count; i++) {
    const ol_value *value = graph->values.items[i];
    if (ol_value_defined(value)) ol_similar_offer(&similar, value->name);
  }
  for (size_t i = 0; i < similar.count; i++) {
    const char *lead = i == 0 ? "; did you mean" : i + 1 < similar.count ? "," : " or";
    ol_text_add(text, "%s '%s'", lead, similar.closest[i].name);
  }
  if (similar.count) ol_text_add(text, "?");
  return similar.count > 0;
}

/* False if there is none. */
static bool add_hint(ol_text *text, const ol_graph *graph, const char *name) {
  const ol_node *named = node_called(graph, name);
  if (named) {
    ol_text_add(text, "; that is the name of a node (%s)", named->op_type);
    add_outputs(text, named);
    return true;
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    const ol_attr *attr = subgraph_with(node, name);
    if (!attr) continue;
    ol_text_add(text, "; it lives only inside the subgraph '%s' of the %s node", attr->name,
                node->op_type);
    if (*node->name) ol_text_add(text, " '%s'", node->name);
    add_outputs(text, node);
    return true;
  }
  return add_closest(text, graph, name);
}

ol_status ol_with_name_hint(ol_status error, const ol_graph *graph, const char *name) {
  if (ol_graph_find(graph, name)) return error;
  ol_text text = {0};
  ol_text_add(&text, "%s", error->message);
  add_hint(&text, graph, name);
  orlop_code code = error->code;
  ol_status_free(error);
  return ol_text_to_error(&text, code);
}

ol_status ol_unknown_value(const ol_graph *graph, const char *name, const char *role,
                           const ol_value_list *choices) {
  ol_text text = {0};
  ol_text_add(&text, "the model has no value called '%s'", name);
  if (!add_hint(&text, graph, name)) {
    ol_text_add(&text, "; its %s are:", role);
    for (size_t i = 0; i < OL_MIN(choices->count, MOST_LISTED); i++) {
      ol_text_add(&text, "%s '%s'", i ? "," : "", choices->items[i]->name);
    }
    if (choices->count == 0) ol_text_add(&text, " none");
    if (choices->count > MOST_LISTED) {
      ol_text_add(&text, " and %zu more", choices->count - MOST_LISTED);
    }
  }
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}
