#include "train/loss/objective.h"

#include "graph/nodes.h"
#include "ops/common.h"
#include "passes/check.h"
#include "passes/import.h"
#include "runtime/feeds.h"
#include "train/loss/probabilities.h"
#include "train/update/store.h"

typedef struct {
  ol_objective *objective;
  const ol_model *model;
  ol_notes *notes;
} matcher;

static ol_status want(const matcher *m, ol_value *value) {
  ol_objective *o = m->objective;
  return OL_PUSH(&o->arena, o->wanted, value) ? NULL : ol_out_of_memory();
}

static ol_status add_label(const matcher *m, const char *name) {
  ol_objective *o = m->objective;
  return OL_PUSH(&o->arena, o->labels, name) ? NULL : ol_out_of_memory();
}

static ol_status find_output(const ol_model *model, const orlop_loss *loss, size_t index,
                             ol_value **value) {
  if (loss->output) return ol_find_result(model, loss->output, value);
  const ol_value_list *outputs = &model->graph->outputs;
  *value = loss->source == OL_IN_MODEL ? ol_graph_find(model->graph, "loss") : NULL;
  if (!*value && index < outputs->count) *value = outputs->items[index];
  if (*value) return NULL;
  return OL_BAD_INPUT("the model has %zu output%s, so term %zu of the loss must name its value",
                      outputs->count, outputs->count == 1 ? "" : "s", index + 1);
}

/* Before opset 13, Softmax spans all axes from its own on. */
static void take_class_axis(const ol_model *model, const ol_node *softmax, ol_loss *loss) {
  if (loss->kind != OL_CROSS_ENTROPY || loss->has_class_axis) return;
  if (ol_node_opset(model, softmax) < 13) return;
  int64_t axis = ol_node_int(softmax, "axis", -1);
  loss->has_class_axis = true;
  loss->class_axis = (int)OL_MAX(OL_MIN(axis, OL_MAX_RANK), -OL_MAX_RANK - 1);
}

/* A loss on logits applies its own Softmax or Sigmoid, and a second would flatten the gradients. */
static ol_status find_logits(const matcher *m, ol_term *term) {
  ol_loss *loss = &term->loss.built_in;
  if (loss->kind != OL_CROSS_ENTROPY && loss->kind != OL_BCE_WITH_LOGITS) return NULL;
  bool is_reshaped;
  const ol_node *node = ol_final_node(term->prediction, &is_reshaped);
  bool is_softmax = ol_node_is(node, "Softmax");
  if (!is_reshaped && (is_softmax || ol_node_is(node, "LogSoftmax")))
    take_class_axis(m->model, node, loss);

  ol_text text = {0};
  if (is_softmax || ol_node_is(node, "Sigmoid")) {
    term->logits = node->in[0];
    OL_TRY(want(m, term->logits));
    ol_text_add(&text, "'%s' comes from a %s, so the loss reads the logits before it, '%s'.",
                term->prediction->name, node->op_type, term->logits->name);
  } else if (ol_holds_probabilities(term->prediction)) {
    term->is_probability = true;
    ol_text_add(&text, "'%s' holds probabilities, so the loss turns them back into logits.",
                term->prediction->name);
  } else {
    return NULL;
  }
  return ol_note(m->notes, &text);
}

static ol_status match_graph(const matcher *m, const char *output, size_t index, ol_term *term) {
  ol_status status = ol_check_model(term->loss.graph);
  if (status) return ol_add_context(status, "the loss graph");
  const ol_value_list *inputs = &term->loss.graph->required_inputs;
  if (!inputs->count || !term->loss.graph->graph->outputs.count)
    return OL_BAD_INPUT("the loss graph needs an input and an output");
  term->graph_inputs = OL_NEW(&m->objective->arena, ol_value *, inputs->count);
  if (!term->graph_inputs) return ol_out_of_memory();
  for (size_t i = inputs->count; i-- > 0;) {
    ol_value *value = term->graph_inputs[i] =
        ol_graph_find(m->model->graph, inputs->items[i]->name);
    if (value && !(value->is_input && !value->constant)) term->prediction = value;
  }
  if (output || !term->prediction) {
    OL_TRY(find_output(m->model, &(orlop_loss){.output = output}, index, &term->prediction));
    term->graph_inputs[0] = term->prediction;
  }
  for (size_t i = 0; i < inputs->count; i++) {
    ol_value *value = term->graph_inputs[i];
    OL_TRY(value ? want(m, value) : add_label(m, inputs->items[i]->name));
  }
  return NULL;
}

static ol_status add_term(const matcher *m, const orlop_loss *loss, size_t index) {
  ol_objective *o = m->objective;
  if (!OL_PUSH(&o->arena, o->terms, (ol_term){*loss})) return ol_out_of_memory();
  ol_term *term = &o->terms.items[index];
  term->loss.output = NULL;
  ol_model_retain(loss->graph);
  ol_tensor_retain(loss->built_in.class_weights);
  if (loss->source == OL_FROM_GRAPH) return match_graph(m, loss->output, index, term);

  OL_TRY(find_output(m->model, loss, index, &term->prediction));
  OL_TRY(want(m, term->prediction));
  o->external_count += loss->source == OL_EXTERNAL;
  if (loss->source != OL_BUILT_IN) return NULL;
  OL_TRY(add_label(m, term->prediction->name));
  return find_logits(m, term);
}

ol_status ol_objective_init(ol_objective *objective, const ol_model *model,
                            const orlop_trainer_options *options, ol_notes *notes) {
  matcher m = {objective, model, notes};
  for (size_t i = 0; i < options->losses.count; i++)
    OL_TRY(add_term(&m, options->losses.items[i], i));
  return options->losses.count ? NULL : add_term(&m, &(orlop_loss){.weight = 1}, 0);
}

void ol_objective_release(ol_objective *objective) {
  for (size_t i = 0; i < objective->terms.count; i++) {
    ol_model_release(objective->terms.items[i].loss.graph);
    ol_tensor_release(objective->terms.items[i].loss.built_in.class_weights);
  }
  ol_arena_release(&objective->arena);
}

ol_status ol_check_labels(const ol_objective *objective, ol_tensor *const *labels, ol_hash *key) {
  for (size_t i = 0; i < objective->labels.count; i++) {
    if (!labels[i])
      return OL_BAD_INPUT("the labels for '%s' are missing", objective->labels.items[i]);
    ol_hash_word(key, labels[i]->type.dtype);
    ol_hash_word(key, (uint64_t)labels[i]->type.rank);
  }
  return NULL;
}

static ol_value *emit_labels(ol_builder *b, const char *name, const ol_tensor *labels) {
  ol_type type = labels->type;
  ol_type_set_rank(&type, type.rank);
  return ol_emit_input(b, name, &type);
}

static ol_value *reduced(ol_builder *b, const ol_term *term, ol_value *x, const char *name) {
  if (!b->status && !ol_dtype_in(x->type.dtype, OL_TRAINED_TYPES)) {
    return ol_builder_fail(b, OL_BAD_INPUT("'%s' is %s, but a loss must be a float", name,
                                           ol_dtype_name(x->type.dtype)));
  }
  x = ol_cast(b, x, ORLOP_FLOAT32);
  if (x->type.rank == 0) return x;
  const ol_op *reduction = term->is_summed ? &ol_op_reduce_sum : &ol_op_reduce_mean;
  return ol_emit(b, reduction, OL_IN(x), OL_ATTRS(OL_INT("keepdims", 0)));
}

/* Each input is cast to the type that the graph declares. */
static ol_value *emit_graph(ol_builder *b, const ol_term *term, ol_tensor *const **labels,
                            ol_value *const *mapped) {
  const ol_model *model;
  ol_builder_fail(b, ol_model_runnable(term->loss.graph, &model));
  ol_value **own = ol_builder_alloc(b, model->graph->values.count, sizeof(ol_value *));
  if (b->status) return &b->placeholder;
  for (size_t i = 0; i < model->required_inputs.count; i++) {
    const ol_value *input = model->required_inputs.items[i];
    const ol_value *read = term->graph_inputs[i];
    ol_value *value = read ? mapped[read->id] : emit_labels(b, input->name, *(*labels)++);
    if (input->type.rank >= 0 && input->type.rank != value->type.rank) {
      ol_builder_fail(
          b, OL_BAD_INPUT("the loss graph's input '%s' is given %s, but expects %s", input->name,
                          ol_describe(&value->type).text, ol_describe(&input->type).text));
    }
    own[input->id] = input->type.dtype ? ol_cast(b, value, input->type.dtype) : value;
  }
  ol_value *output = model->graph->outputs.items[0];
  ol_import(b, model, model->graph, OL_IN(output), &(ol_import_options){0}, own);
  return b->status ? &b->placeholder : reduced(b, term, own[output->id], output->name);
}

/* Takes the labels that it needs from *labels. */
static ol_value *emit_term(ol_builder *b, const ol_term *term, ol_tensor *const **labels,
                           ol_value *const *mapped) {
  ol_value *prediction = mapped[term->prediction->id];
  if (term->loss.source == OL_FROM_GRAPH) return emit_graph(b, term, labels, mapped);
  if (term->loss.source == OL_IN_MODEL) return reduced(b, term, prediction, term->prediction->name);
  ol_value *targets = emit_labels(b, "labels", *(*labels)++);
  if (term->logits) prediction = ol_reshape_like(b, mapped[term->logits->id], prediction);
  if (term->is_probability) prediction = ol_emit_logits(b, term->loss.built_in.kind, prediction);
  return ol_emit_loss(b, &term->loss.built_in, prediction, targets);
}

ol_value *ol_emit_objective(ol_builder *b, const ol_objective *objective, ol_tensor *const *labels,
                            ol_value *const *mapped) {
  ol_value *total = NULL;
  for (size_t i = 0; i < objective->terms.count; i++) {
    const ol_term *term = &objective->terms.items[i];
    if (term->loss.source == OL_EXTERNAL || term->loss.source == OL_REPORTED) continue;
    ol_value *loss = emit_term(b, term, &labels, mapped);
    if (term->loss.weight != 1) loss = ol_times(b, loss, term->loss.weight);
    total = total ? ol_add(b, total, loss) : loss;
  }
  return total ? total : ol_scalar(b, ORLOP_FLOAT32, 0);
}
