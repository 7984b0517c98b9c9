#include "case.h"

#include <stdio.h>

#include "editor.h"
#include "support/checks.h"

void add_named(named_tensors *list, const char *name, orlop_tensor *tensor) {
  if (list->count == MOST_NAMED) {
    orlop_tensor_release(tensor);
    return;
  }
  list->names[list->count] = name;
  list->tensors[list->count++] = tensor;
}

/* NULL if the items do not make one. */
static orlop_tensor *join_items(const ol_model *model, const ol_value *input) {
  orlop_tensor *items[MOST_NAMED], *joined = NULL;
  size_t count = 0;
  for (; count < MOST_NAMED; count++) {
    char name[256];
    snprintf(name, sizeof name, "%s/%zu", input->name, count);
    if (!fuzz_succeeded(orlop_model_read_initializer(model, name, &items[count]))) break;
  }
  if (input->type.dtype == ORLOP_SEQUENCE) {
    fuzz_succeeded(orlop_sequence_create(items, count, &joined));
  } else if (input->type.dtype == ORLOP_MAP && count == 2) {
    fuzz_succeeded(orlop_map_create(items[0], items[1], &joined));
  }
  ol_tensors_release(items, count);
  return joined;
}

typedef enum { ALL_FIXED, ALL_FIXED_TOO, ALL_DYNAMIC, SOME_DYNAMIC, DECLARATION_KINDS } declaring;

static void make_required(ol_graph *graph, ol_value *input, declaring how, draws *d) {
  ol_value_set_constant(input, NULL);
  unlist(&graph->initializers, input);
  input->declaration = (ol_bytes){0};
  input->dim_names = NULL;
  for (int i = 0; i < input->type.rank; i++) {
    if (how == ALL_DYNAMIC || (how == SOME_DYNAMIC && one_in(d, 2)))
      input->type.dims[i] = OL_UNKNOWN;
  }
  if (how == SOME_DYNAMIC && one_in(d, 8)) input->type.rank = OL_UNKNOWN;
}

bool open_case(ol_bytes bytes, draws *d, graph_case *c) {
  *c = (graph_case){0};
  ol_model *stored;
  if (!fuzz_succeeded(orlop_model_load_buffer(bytes.data, bytes.size, &stored))) return false;
  FUZZ_OK(ol_model_copy(stored, &c->model));
  ol_graph *graph = c->model->graph;
  declaring how = (declaring)draw_below(d, DECLARATION_KINDS);
  for (size_t i = 0; i < graph->inputs.count; i++) {
    ol_value *input = graph->inputs.items[i];
    orlop_tensor *feed;
    if (input->constant) {
      FUZZ_OK(orlop_model_read_initializer(stored, input->name, &feed));
      make_required(graph, input, how, d);
    } else {
      feed = join_items(stored, input);
    }
    if (feed) add_named(&c->feeds, input->name, feed);
  }
  ol_model_release(stored);
  FUZZ_OK(ol_model_finish(c->model));
  return true;
}

void close_case(graph_case *c) {
  ol_tensors_release(c->feeds.tensors, c->feeds.count);
  ol_model_release(c->model);
}
