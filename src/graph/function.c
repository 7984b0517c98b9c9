#include "graph/function.h"

ol_functions *ol_functions_create(void) {
  ol_graph *owner = ol_graph_create();
  ol_functions *functions = owner ? OL_NEW(&owner->arena, ol_functions, 1) : NULL;
  if (!functions) {
    ol_graph_destroy(owner);
    return NULL;
  }
  *functions = (ol_functions){.references = 1, .owner = owner};
  return functions;
}

ol_functions *ol_functions_retain(ol_functions *functions) {
  if (functions) atomic_fetch_add(&functions->references, 1);
  return functions;
}

void ol_functions_release(ol_functions *functions) {
  if (!functions || atomic_fetch_sub(&functions->references, 1) != 1) return;
  for (size_t i = 0; i < functions->all.count; i++) ol_status_free(functions->all.items[i]->fault);
  ol_graph_destroy(functions->owner);
}

static ol_hash identity_of(const char *domain, const char *name, const char *overload) {
  ol_hash hash = ol_keyed_hash();
  ol_hash_string(&hash, domain);
  ol_hash_string(&hash, name);
  ol_hash_string(&hash, overload ? overload : "");
  return hash;
}

ol_function *ol_functions_add(ol_functions *functions, const char *domain, const char *name,
                              const char *overload) {
  ol_arena *arena = &functions->owner->arena;
  ol_function *function = OL_NEW(arena, ol_function, 1);
  ol_hash *identity = OL_NEW(arena, ol_hash, 1);
  if (!function || !identity) return NULL;
  function->index = functions->all.count;
  function->name = ol_arena_string(arena, name);
  function->body = ol_graph_add_subgraph(functions->owner);
  if (!function->name || !function->body || !OL_PUSH(arena, functions->all, function)) return NULL;
  *identity = identity_of(domain, name, overload);
  ol_bytes key = {identity, sizeof *identity};
  if (ol_map_get_bytes(&functions->by_identity, key)) {
    function->fault = ol_error(ORLOP_INVALID_MODEL, "it is defined twice");
    if (function->fault->code == ORLOP_OUT_OF_MEMORY) return NULL;
  }
  return ol_map_put_bytes(&functions->by_identity, arena, key, function) ? function : NULL;
}

const ol_function *ol_function_called(const ol_functions *functions, const ol_node *node) {
  ol_hash identity = identity_of(node->domain, node->op_type, node->overload);
  return ol_map_get_bytes(&functions->by_identity, (ol_bytes){&identity, sizeof identity});
}
