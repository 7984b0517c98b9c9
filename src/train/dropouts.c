#include "train/dropouts.h"

#include <math.h>

#include "graph/edit.h"
#include "graph/emit.h"
#include "graph/nodes.h"
#include "train/update/store.h"

#define FIRST_OPSET_WITH_EXPAND 8

static const char *const copies[] = {"Cast", "CastLike", "Identity", NULL};

/* The node that computes input `index` of `node`, or NULL. */
static ol_node *source_of(const ol_node *node, size_t index) {
  return node && index < node->input_count && node->in[index] ? node->in[index]->producer : NULL;
}

/* The scalar float constant that the node's second input is; NaN if it is none. */
static float second_operand(const ol_node *node) {
  const ol_value *value = node->input_count == 2 ? ol_node_input(node, 1) : NULL;
  while (value && ol_node_is_any(value->producer, copies))
    value = value->producer->input_count ? value->producer->in[0] : NULL;
  const ol_tensor *tensor = value ? ol_stored_tensor(value) : NULL;
  if (value && !tensor && ol_node_is(value->producer, "Constant"))
    return ol_node_float(value->producer, "value_float", NAN);
  float number = NAN;
  if (tensor && tensor->type.rank == 0 && ol_dtype_in(tensor->type.dtype, OL_TRAINED_TYPES))
    ol_read_floats(tensor, 0, 1, &number);
  return number;
}

static bool has_one_reader(const ol_node *node, const size_t *readers) {
  return node && node->output_count == 1 && node->out[0] && readers[node->out[0]->id] == 1;
}

/* The node that draws the numbers, if `division` ends a mask that nothing else has a part in. */
static ol_node *find_draw(const ol_node *division, const size_t *readers) {
  const float half_precision = 0x1p-7f;
  if (!ol_node_is(division, "Div") || division->output_count != 1 || !division->out[0]) return NULL;
  const ol_node *node = source_of(division, 0);
  while (ol_node_is_any(node, copies) && has_one_reader(node, readers)) node = source_of(node, 0);
  if (!ol_node_is(node, "Less") || !has_one_reader(node, readers)) return NULL;
  float kept = second_operand(node);
  if (!(kept > 0 && kept <= 1 && fabsf(second_operand(division) - kept) <= kept * half_precision))
    return NULL;

  ol_node *draw = source_of(node, 0);
  if (!ol_node_is(draw, "RandomUniformLike") || !has_one_reader(draw, readers)) return NULL;
  bool is_unit = ol_node_float(draw, "low", 0) == 0 && ol_node_float(draw, "high", 1) == 1;
  return is_unit && draw->input_count == 1 && draw->in[0] ? draw : NULL;
}

/* The draw's value becomes the ones, the casts stay to give the mask its type, and the division
 * becomes a copy. */
static ol_status replace(ol_draft *draft, ol_node *division, ol_node *draw) {
  ol_graph *graph = draft->model->graph;
  ol_node *reader = division;
  while (!ol_node_is(source_of(reader, 0), "Less")) reader = source_of(reader, 0);
  ol_value *mask = reader->in[0];
  ol_value *drawn = draw->out[0];
  ol_emitter e = {draft, graph, draw, mask->name};
  ol_value *shape = ol_put(&e, "Shape", OL_IN(draw->in[0]), OL_NO_ATTRS);
  ol_value *ones = ol_put(&e, "Expand", OL_IN(ol_put_scalar(&e, 1), shape), OL_NO_ATTRS);
  ol_value *dropped = ol_put_dropout(&e, drawn, 1 - second_operand(mask->producer));
  OL_TRY(e.status);

  ol_value *const replaced[] = {drawn, mask};
  for (size_t i = 0; i < OL_COUNT(replaced); i++) {
    ol_draft_undefine(draft, graph, replaced[i]);
    ol_value_forget_type(replaced[i]);
  }
  ol_redirect(&e, ones, drawn);
  reader->in[0] = dropped;
  division->op_type = "Identity";
  ol_node_keep_inputs(division, 1);
  return NULL;
}

ol_status ol_restore_dropouts(ol_draft *draft) {
  const ol_graph *graph = draft->model->graph;
  if (ol_model_opset(draft->model, "") < FIRST_OPSET_WITH_EXPAND) return NULL;
  size_t *readers = OL_NEW(&draft->arena, size_t, graph->values.count);
  if (!readers) return ol_out_of_memory();
  for (size_t i = 0; i < graph->outputs.count; i++) readers[graph->outputs.items[i]->id]++;
  OL_LIST(ol_node *) divisions = {0};
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      bool takes_a_draws_type = i == 1 && ol_node_is(node, "CastLike") &&
                                ol_node_is(source_of(node, i), "RandomUniformLike");
      if (node->in[i] && !takes_a_draws_type) readers[node->in[i]->id]++;
    }
  }
  for (ol_node *node = graph->first; node; node = node->next) {
    if (find_draw(node, readers) && !OL_PUSH(&draft->arena, divisions, node))
      return ol_out_of_memory();
  }
  for (size_t i = 0; i < divisions.count; i++)
    OL_TRY(replace(draft, divisions.items[i], find_draw(divisions.items[i], readers)));
  return divisions.count ? ol_draft_finish(draft) : NULL;
}
