#include "train/pass/not_finite.h"

#include <math.h>

#include "base/memory.h"

/* From best to worst. A value that no step touches, since it only renames another, stays unseen. */
typedef enum { FINITE = 1, MINUS_INFINITY, PLUS_INFINITY, NOT_A_NUMBER } health;

typedef struct {
  ol_watcher watcher;
  const ol_graph *graph;
  unsigned char *healths; /* by id */
  size_t differentiated;  /* the first outputs, with which the forward pass ends */
} examiner;

static health health_of(orlop_dtype dtype, ol_bytes elements) {
  if (!ol_dtype_in(dtype, OL_TRAINED_TYPES)) return FINITE;
  ol_tensor view = {.type.dtype = dtype, .data = (void *)elements.data};
  size_t count = elements.size / ol_dtype_size(dtype);
  health worst = FINITE;
  float floats[256];
  for (size_t done = 0; done < count; done += OL_COUNT(floats)) {
    size_t part = OL_MIN(count - done, OL_COUNT(floats));
    ol_read_floats(&view, done, part, floats);
    for (size_t i = 0; i < part; i++) {
      if (isnan(floats[i])) return NOT_A_NUMBER;
      if (isinf(floats[i])) worst = OL_MAX(worst, floats[i] < 0 ? MINUS_INFINITY : PLUS_INFINITY);
    }
  }
  return worst;
}

static void see(ol_watcher *self, const ol_value *value, ol_bytes elements) {
  examiner *e = (examiner *)self;
  bool is_ours = value->id < e->graph->values.count && e->graph->values.items[value->id] == value;
  if (is_ours && value->type.dtype && !e->healths[value->id])
    e->healths[value->id] = health_of(value->type.dtype, elements);
}

static void fill_in_unseen(const examiner *e) {
  for (const ol_node *node = e->graph->last; node; node = node->previous) {
    bool has_source = node->input_count && ol_reads(node, 0) && node->out[0];
    if (has_source && !e->healths[node->in[0]->id])
      e->healths[node->in[0]->id] = e->healths[node->out[0]->id];
  }
  for (const ol_node *node = e->graph->first; node; node = node->next) {
    bool has_source = node->input_count && ol_reads(node, 0) && node->out[0];
    if (has_source && !e->healths[node->out[0]->id])
      e->healths[node->out[0]->id] = e->healths[node->in[0]->id];
  }
}

/* NULL if all are finite. A constant, such as a mask, is blamed only if nothing else is as bad. */
static const ol_value *worst_input(const examiner *e, const ol_node *node) {
  const ol_value *worst = NULL;
  for (size_t i = 0; i < node->input_count; i++) {
    if (!ol_reads(node, i) || e->healths[node->in[i]->id] <= FINITE) continue;
    int worse_by = worst ? e->healths[node->in[i]->id] - e->healths[worst->id] : 1;
    if (worse_by > 0 || (worse_by == 0 && worst->is_constant)) worst = node->in[i];
  }
  return worst;
}

static bool is_backward(const examiner *e, const ol_node *node) {
  for (; node; node = node->next) {
    for (size_t i = 0; i < e->differentiated; i++) {
      if (e->graph->outputs.items[i]->producer == node) return false;
    }
  }
  return true;
}

static void add_node(ol_text *text, const ol_node *node) {
  ol_text_add(text, "the ");
  if (node->origin) {
    ol_text_add_node(text, node->origin);
  } else {
    ol_text_add(text, "loss");
  }
}

static void describe_origin(ol_text *text, const examiner *e, const ol_value *value) {
  const ol_node *reader = NULL;
  while (value->producer) {
    const ol_value *input = worst_input(e, value->producer);
    /* A mask may be fused into the product that overflows, which is then worse than the mask. */
    if (!input || (input->is_constant && e->healths[input->id] < e->healths[value->id])) break;
    reader = value->producer;
    value = input;
  }
  const char *what = e->healths[value->id] == NOT_A_NUMBER ? "a NaN" : "an infinity";
  ol_text_add(text, ". It began with %s ", what);
  if (value->producer) {
    ol_text_add(text, "from ");
    add_node(text, value->producer);
    if (is_backward(e, value->producer)) ol_text_add(text, " in the backward pass");
    ol_text_add(text, "; check the data, or lower the learning rate");
    return;
  }
  if (value->is_late) {
    ol_text_add(text, "in the gradient that was given for '%s'", value->name);
    return;
  }
  if (value->is_input) {
    ol_text_add(text, "in '%s'", value->name);
  } else {
    ol_text_add(text, "in a constant");
  }
  if (!reader) return;
  ol_text_add(text, ", read by ");
  add_node(text, reader);
}

void ol_text_add_origin(ol_text *text, const ol_pass *pass, size_t output) {
  ol_program *program = pass->run.program;
  examiner e = {{see},
                program->graph,
                ol_alloc(program->graph->values.count, 1),
                1 + pass->trainer->objective.external_count};
  if (!e.healths) {
    text->failed = true;
    return;
  }
  ol_paused_run run;
  ol_engine engine = pass->trainer->engine;
  engine.watcher = &e.watcher;
  engine.interrupt.ask = NULL;
  ol_status status =
      ol_program_start(program, &engine, pass->inputs, pass->outputs, pass->seed, &run);
  if (!status) status = ol_program_resume(&run, &engine, pass->inputs);
  ol_paused_run_release(&run);

  if (status) {
    text->failed = true; /* it ran before, so only memory can be lacking */
  } else {
    fill_in_unseen(&e);
    describe_origin(text, &e, e.graph->outputs.items[output]);
  }
  ol_status_free(status);
  ol_free(e.healths);
}
