#include "train/artifacts/optimizer_graph.h"

#include <string.h>

#include "graph/nodes.h"
#include "ops/common.h"

static void read_number(ol_attr_reader *reader, const char *name, float fallback,
                        ol_hyperparameter which, ol_settings *settings) {
  settings->values[which] = ol_attr_float(reader, name, fallback);
  settings->given[which] = true;
  if (!reader->status) reader->status = ol_check_hyperparameter(which, settings->values[which]);
}

static void read_adamw(ol_attr_reader *reader, ol_settings *settings) {
  settings->optimizer = OL_ADAMW;
  read_number(reader, "alpha", 0.9f, OL_BETA1, settings);
  read_number(reader, "beta", 0.999f, OL_BETA2, settings);
  read_number(reader, "epsilon", 1e-8f, OL_EPS, settings);
  read_number(reader, "weight_decay", 0.01f, OL_WEIGHT_DECAY, settings);
  int64_t mode = ol_attr_int(reader, "adam_mode", 0);
  bool corrects = ol_attr_bool(reader, "correct_bias", true);
  if (mode == 1) {
    settings->adam_form = corrects ? OL_ADAM_CORRECTS_RATE : OL_ADAM_UNCORRECTED;
  } else if (mode != 0 || !corrects) {
    ol_attr_reject(reader, "'adam_mode' must be 1, or 0 with 'correct_bias'");
  }
}

static void read_clipping(ol_attr_reader *reader, ol_settings *settings) {
  ol_attr_choice(reader, "norm_type", (const char *const[]){"fro", NULL});
  read_number(reader, "max_norm", 1, OL_CLIP_NORM, settings);
  if (settings->values[OL_CLIP_NORM] == 0) ol_attr_reject(reader, "'max_norm' must be above 0");
}

/* The graph's input that a node reads, perhaps after clipping; "" for anything else. */
static const char *source_of(const ol_node *node, size_t index) {
  const ol_value *value = index < node->input_count ? node->in[index] : NULL;
  if (value && value->producer && value->producer != node &&
      ol_node_is_ort(value->producer, "InplaceClipGradNorm")) {
    return source_of(value->producer, 0);
  }
  return value && value->is_input ? value->name : "";
}

/* `names` end in NULL. */
static ol_status check_sources(const ol_node *node, const char *const *names) {
  size_t count = 0;
  for (; names[count]; count++) {
    if (strcmp(source_of(node, count), names[count]) == 0) continue;
    return OL_BAD_INPUT("its input %zu must be the graph's input '%s'", count, names[count]);
  }
  for (; count < node->input_count; count++) {
    if (node->in[count]) return ol_error(ORLOP_UNSUPPORTED, "its update may not be conditional");
  }
  return NULL;
}

static ol_status read_node(const ol_node *node, ol_settings *settings, size_t *optimizers) {
  ol_attr_reader reader = {node->attrs};
  if (ol_node_is_ort(node, "AdamWOptimizer")) {
    OL_TRY(check_sources(
        node, (const char *const[]){"learning_rate", "step", "params", "gradients",
                                    "first_order_moments", "second_order_moments", NULL}));
    read_adamw(&reader, settings);
    ++*optimizers;
  } else if (ol_node_is_ort(node, "SGDOptimizerV2")) {
    OL_TRY(
        check_sources(node, (const char *const[]){"learning_rate", "params", "gradients", NULL}));
    settings->optimizer = OL_SGD;
    ++*optimizers;
  } else if (ol_node_is_ort(node, "InplaceClipGradNorm") && !settings->given[OL_CLIP_NORM]) {
    OL_TRY(check_sources(node, (const char *const[]){"gradients", NULL}));
    read_clipping(&reader, settings);
  } else {
    return OL_BAD_INPUT(
        "an optimizer graph has one AdamWOptimizer or SGDOptimizerV2 node, perhaps after an "
        "InplaceClipGradNorm, and nothing else");
  }
  return reader.status;
}

ol_status ol_read_optimizer_graph(const ol_model *model, ol_settings *settings) {
  size_t optimizers = 0;
  for (const ol_node *node = model->graph->first; node; node = node->next)
    OL_TRY(ol_blame(read_node(node, settings, &optimizers), node));
  if (optimizers == 1) return NULL;
  return OL_BAD_INPUT("it has %zu optimizer nodes, but must have one", optimizers);
}
