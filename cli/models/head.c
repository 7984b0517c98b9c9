#include "models/head.h"

#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "models/probe.h"
#include "tensors/elements.h"

/* A head is a few nodes deep. Further back lies the body. */
#define MOST_NODES_AFTER 16

static bool is_linear(const orlop_node *node) {
  return node_is(node, "Gemm") || node_is(node, "MatMul") || node_is(node, "Conv");
}

static const orlop_node *find_head(const orlop_model *model, const char *output) {
  name_index varying = dependents_of_inputs(model);
  const orlop_node *node = producer_of(model, output);
  for (int i = 0; node && i < MOST_NODES_AFTER; i++) {
    if (is_linear(node) && !name_index_has(&varying, orlop_node_input(node, 1))) {
      name_index_release(&varying);
      return node;
    }
    const char *source = NULL;
    size_t sources = 0;
    for (size_t k = 0; k < orlop_node_input_count(node); k++) {
      bool is_shape = k > 0 && node_is(node, "Reshape");
      if (is_shape || !name_index_has(&varying, orlop_node_input(node, k))) continue;
      source = orlop_node_input(node, k);
      sources++;
    }
    if (sources != 1) break;
    node = producer_of(model, source);
  }
  fail("--new-head needs '%s' to come from a last Gemm, MatMul or Conv, but it comes from %s%s",
       output, node ? "a node of " : "an input", node ? orlop_node_op_type(node) : "");
}

typedef struct {
  orlop_builder *builder;
  const orlop_model *model;
  string_list names; /* owned */
} edit;

static const char *new_name(edit *e, const char *wanted) {
  string_list_add(&e->names, unused_name(e->model, wanted));
  return e->names.items[e->names.count - 1];
}

/* `second` may be NULL. */
static const char *add_node(edit *e, const char *op_type, const char *first, const char *second,
                            const char *output) {
  orlop_builder_add_node(e->builder, op_type, NULL, (const char *[]){first, second}, second ? 2 : 1,
                         &output, 1);
  return output;
}

static void add_linear(edit *e, const char *features, int64_t width, int64_t outputs, uint64_t seed,
                       const char *scores) {
  const char *weight = new_name(e, "new_head.weight"), *bias = new_name(e, "new_head.bias");
  float bound = 1 / sqrtf((float)width);
  orlop_builder_set_random_initializer(e->builder, weight, (int64_t[]){width, outputs}, 2, bound,
                                       seed);
  orlop_builder_set_random_initializer(e->builder, bias, &outputs, 1, bound, seed);
  add_node(e, "Add", add_node(e, "MatMul", features, weight, new_name(e, "new_head/product")), bias,
           scores);
}

orlop_model *with_new_head(orlop_model *model, const options *given, const feed *example,
                           size_t outputs, char **summary) {
  if (orlop_model_output_count(model) == 0) fail("the model has no outputs");
  const char *output = orlop_value_name(orlop_model_output(model, 0));
  const orlop_node *head = find_head(model, output);
  const char *features = orlop_node_input(head, 0);
  orlop_tensor *seen;
  check(probe(model, given, example, features, &seen));
  shape found = shape_of_tensor(seen);
  orlop_tensor_release(seen);
  if (found.rank < 2 || !is_float_type(found.dtype)) {
    fail("--new-head needs a batch of floating-point features, but '%s' is %s", features,
         describe(found).text);
  }
  int64_t width = found.dims[node_is(head, "Conv") ? 1 : found.rank - 1];
  *summary = format_text("%zu output%s from the %zu features of '%s'", outputs, plural(outputs),
                         (size_t)width, features);

  if (orlop_model_output_count(model) > 1) append_text(summary, "; the other outputs are dropped");

  edit e = {.model = model};
  check(orlop_builder_from_model(model, &e.builder));
  for (size_t i = 0; i < orlop_model_output_count(model); i++) {
    orlop_builder_remove_output(e.builder, orlop_value_name(orlop_model_output(model, i)));
  }
  orlop_builder_remove_producer(e.builder, output);
  if (found.dtype != ORLOP_FLOAT32) {
    features = add_node(&e, "Cast", features, NULL, new_name(&e, "new_head/floats"));
    orlop_builder_set_int(e.builder, "to", ORLOP_FLOAT32);
  }
  if (node_is(head, "Conv")) {
    features = add_node(&e, "GlobalAveragePool", features, NULL, new_name(&e, "new_head/pooled"));
    features = add_node(&e, "Flatten", features, NULL, new_name(&e, "new_head/flat"));
  }
  bool had_softmax =
      node_is(producer_of(model, output), "Softmax") && outputs > 1 && !asks_for_regression(given);
  const char *scores = had_softmax ? new_name(&e, "new_head/scores") : output;
  add_linear(&e, features, width, (int64_t)outputs, given->seed, scores);
  if (had_softmax) {
    add_node(&e, "Softmax", scores, NULL, output);
    orlop_builder_set_int(e.builder, "axis", node_is(head, "Conv") ? 1 : found.rank - 1);
  }
  orlop_builder_add_output(e.builder, output);

  orlop_model *edited;
  check(orlop_builder_finish(e.builder, &edited));
  orlop_builder_release(e.builder);
  string_list_free(&e.names);
  orlop_model_release(model);
  return edited;
}
