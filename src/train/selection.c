#include "train/selection.h"

#include <string.h>

#include "autodiff/autodiff.h"
#include "base/text.h"
#include "ops/common.h"
#include "passes/import.h"
#include "passes/sweep.h"
#include "runtime/feeds.h"
#include "runtime/program.h"

enum { READ_AS_WEIGHT = 1, READ_AS_NUMBER = 2, READ_AS_STATISTIC = 4 };

/* The initializer that `value` is, or NULL. Exporters put Identity nodes after some. */
static const ol_value *initializer_behind(const ol_value *value) {
  while (value && value->producer && strcmp(value->producer->op_type, "Identity") == 0 &&
         value->producer->input_count == 1) {
    value = value->producer->in[0];
  }
  return value && value->constant && value->type.dtype == ORLOP_FLOAT32 ? value : NULL;
}

/* A linear layer on a sequence is exported as MatMul and Add. */
static bool adds_bias(const ol_node *node) {
  for (size_t i = 0; strcmp(node->op_type, "Add") == 0 && i < node->input_count; i++) {
    const ol_node *producer = node->in[i] ? node->in[i]->producer : NULL;
    if (producer && strcmp(producer->op_type, "MatMul") == 0) return true;
  }
  return false;
}

/* A lone number is taken for a constant, such as a scale, unless it sits where weights do. */
static unsigned role_of(const ol_node *node, unsigned flags, const ol_type *type) {
  if (flags & OL_STATISTIC) return READ_AS_STATISTIC;
  if (flags & (OL_NOT_WEIGHT | OL_SHAPE_ONLY | OL_SHAPES)) return 0;
  bool is_weight =
      ol_type_count(type) > 1 || (flags & OL_WEIGHT) || (type->rank && adds_bias(node));
  return is_weight ? READ_AS_WEIGHT : READ_AS_NUMBER;
}

static void find_roles(const ol_model *model, unsigned char *roles) {
  for (const ol_node *node = model->graph->first; node; node = node->next) {
    const ol_op *op = ol_record_of(model, node);
    for (size_t i = 0; op->inputs.count && i < node->input_count; i++) {
      const ol_value *value = initializer_behind(node->in[i]);
      if (value)
        roles[value->id] |= role_of(node, ol_op_input(op, i)->flags, &value->constant->type);
    }
  }
}

static bool matches_any(const ol_patterns *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++) {
    if (ol_glob_matches(patterns->items[i], name)) return true;
  }
  return patterns->count == 0;
}

static bool is_named(const ol_patterns *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++) {
    if (strcmp(patterns->items[i], name) == 0) return true;
  }
  return false;
}

static ol_status refuse_shared_statistic(const char *sharers, const char *name) {
  return ol_error(ORLOP_UNSUPPORTED,
                  "%s share the running statistic '%s'. Exporters merge initializers that are "
                  "equal; export the model in training mode and without optimization to keep them "
                  "apart",
                  sharers, name);
}

static ol_status find_candidates(const ol_model *model, const ol_patterns *trainable,
                                 ol_selection *s) {
  unsigned char *roles = OL_NEW(&s->arena, unsigned char, model->graph->values.count);
  if (!roles) return ol_out_of_memory();
  find_roles(model, roles);
  for (size_t i = 0; i < model->graph->initializers.count; i++) {
    ol_value *value = model->graph->initializers.items[i];
    ol_value_list *list = NULL;
    if ((roles[value->id] & READ_AS_STATISTIC) && (roles[value->id] & READ_AS_WEIGHT)) {
      return refuse_shared_statistic("a weight and a BatchNormalization node", value->name);
    }
    if (roles[value->id] & READ_AS_STATISTIC) {
      list = &s->statistics;
    } else if ((roles[value->id] & READ_AS_WEIGHT)
                   ? matches_any(trainable, value->name)
                   : roles[value->id] && is_named(trainable, value->name)) {
      list = &s->parameters;
    }
    if (list && !OL_PUSH(&s->arena, *list, value)) return ol_out_of_memory();
  }
  return NULL;
}

void ol_emit_state(ol_builder *b, const ol_value_list *initializers, ol_value **mapped) {
  for (size_t i = 0; i < initializers->count; i++) {
    const ol_value *value = initializers->items[i];
    if (mapped[value->id]) {
      ol_builder_fail(b, OL_BAD_INPUT("'%s' is being trained, so it cannot be fed", value->name));
    }
    mapped[value->id] = ol_emit_input(b, value->name, &value->constant->type);
  }
}

static void check_updates(ol_builder *b) {
  bool *updated = ol_builder_alloc(b, b->graph->values.count, sizeof(bool));
  for (size_t i = 0; updated && i < b->updates.count; i++) {
    const ol_value *state = b->updates.items[i].state;
    if (!state->is_input) continue;
    if (updated[state->id]) {
      ol_builder_fail(b, refuse_shared_statistic("several BatchNormalization nodes", state->name));
    }
    updated[state->id] = true;
  }
}

/* Differentiates the output once, and keeps only the parameters that it depends on. */
static void try_gradients(ol_builder *b, const ol_model *model, ol_selection *s) {
  ol_value **mapped = ol_emit_declared_inputs(b, model);
  ol_value **wrt = mapped ? ol_builder_alloc(b, s->parameters.count * 2, sizeof(ol_value *)) : NULL;
  if (!wrt) return;
  ol_value **gradients = wrt + s->parameters.count;
  ol_emit_state(b, &s->parameters, mapped);
  ol_emit_state(b, &s->statistics, mapped);
  ol_import(b, model, model->graph, OL_IN(s->output), &(ol_import_options){0}, mapped);
  if (b->status) return;
  check_updates(b);

  ol_value *output = mapped[s->output->id];
  if (output->type.dtype != ORLOP_FLOAT32) {
    ol_builder_fail(b,
                    ol_error(ORLOP_UNSUPPORTED, "the loss needs a float32 output, but '%s' is %s",
                             s->output->name, ol_dtype_name(output->type.dtype)));
  }
  ol_program_add_output(b, output);
  if (!b->status) ol_builder_fail(b, ol_sweep(b->graph));
  for (size_t i = 0; i < s->parameters.count; i++) wrt[i] = mapped[s->parameters.items[i]->id];
  ol_differentiate(b, OL_IN(output), &output, (ol_values){wrt, s->parameters.count}, gradients);

  size_t kept = 0;
  for (size_t i = 0; i < s->parameters.count; i++) {
    if (gradients[i]) s->parameters.items[kept++] = s->parameters.items[i];
  }
  s->parameters.count = kept;
}

static ol_status check_patterns(const ol_patterns *trainable, const ol_selection *s) {
  for (size_t p = 0; p < trainable->count; p++) {
    bool matched = false;
    for (size_t i = 0; !matched && i < s->parameters.count; i++) {
      matched = ol_glob_matches(trainable->items[p], s->parameters.items[i]->name);
    }
    if (!matched) {
      return OL_BAD_INPUT("the pattern '%s' matches no weight that '%s' depends on",
                          trainable->items[p], s->output->name);
    }
  }
  if (s->parameters.count) return NULL;
  return OL_BAD_INPUT("there is nothing to train: no gradient leads from '%s' to a float32 weight",
                      s->output->name);
}

ol_status ol_select(const ol_engine *engine, const char *output, const ol_patterns *trainable,
                    ol_selection *selection) {
  const ol_model *model = engine->model;
  if (output) {
    OL_TRY(ol_find_result(model, output, &selection->output));
  } else if (model->graph->outputs.count) {
    selection->output = model->graph->outputs.items[0];
  } else {
    return ol_error(ORLOP_INVALID_MODEL, "the model has no output");
  }
  OL_TRY(find_candidates(model, trainable, selection));

  ol_builder b = ol_program_begin(engine, (ol_modes){OL_MODE_TRAINING, OL_MODE_TRAINING});
  if (!b.status) try_gradients(&b, model, selection);
  ol_graph_destroy(b.graph);
  return b.status ? b.status : check_patterns(trainable, selection);
}
