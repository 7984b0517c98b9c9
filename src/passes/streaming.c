#include "passes/streaming.h"

#include "ops/linear/product.h"
#include "ops/ops.h"

/* A constant that takes more nodes than this is no mere form of a weight. */
#define MOST_NODES 64

typedef struct {
  ol_graph *graph;
  const bool *kept;
} streamer;

bool ol_is_constant_node(const ol_node *node) {
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) return node->out[i]->is_constant && !node->shape_only;
  }
  return false;
}

static bool is_simple(const ol_value *value, int *nodes_left) {
  if (value->constant) return true;
  if (--*nodes_left < 0 || !ol_type_concrete(&value->type)) return false;
  if (ol_dtype_in(value->type.dtype, OL_POINTER_TYPES)) return false;
  const ol_node *node = value->producer;
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_reads(node, i) && !is_simple(node->in[i], nodes_left)) return false;
  }
  return true;
}

bool ol_can_stream(const ol_value *value) {
  return is_simple(value, &(int){MOST_NODES});
}

static bool is_ready(const streamer *s, const ol_value *value) {
  return value->constant || s->kept[value->id];
}

/* Replaces *value by one that a run computes before `reader`, or last if that is NULL. */
static bool compute_before(const streamer *s, ol_value **value, ol_node *reader) {
  if (is_ready(s, *value)) return true;
  const ol_node *source = (*value)->producer;
  ol_node *node = ol_graph_clone_node(s->graph, source);
  if (!node) return false;
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_reads(node, i) && !compute_before(s, &node->in[i], reader)) return false;
  }
  for (size_t i = 0; i < node->output_count; i++) {
    if (source->out[i] == *value) *value = node->out[i];
  }
  ol_graph_insert(s->graph, node, reader);
  return true;
}

/* What a Cast makes `value` from, if a run would have to do that Cast. */
static ol_value *source_of_cast(const streamer *s, const ol_value *value) {
  return !is_ready(s, value) && value->producer->op == &ol_op_cast ? value->producer->in[0] : NULL;
}

/* The product can pack, align and widen a block at a time, which needs no room for the whole. */
static bool stream_product(const streamer *s, ol_node *product) {
  ol_value *weights = product->in[OL_UNPACKED];
  ol_value *narrow = source_of_cast(s, weights);
  bool widens = narrow && ol_dtype_in(narrow->type.dtype, OL_HALF_TYPES);
  bool aligns = weights->constant && !ol_dtype_aligned(ORLOP_FLOAT32, weights->constant->data);
  if (widens || aligns) product->op = &ol_op_streamed_product;
  product->in[OL_WEIGHTS] = widens ? narrow : weights;
  product->in[OL_UNPACKED] = NULL;
  return compute_before(s, &product->in[OL_WEIGHTS], product);
}

static bool stream_input(const streamer *s, ol_node *node, size_t index) {
  if (node->op == &ol_op_product && index == OL_WEIGHTS && node->in[OL_UNPACKED]) {
    return stream_product(s, node);
  }
  return compute_before(s, &node->in[index], node);
}

ol_status ol_stream_constants(ol_graph *graph, const bool *streamed, const bool *kept) {
  const streamer s = {graph, kept};
  for (ol_node *node = graph->first; node; node = node->next) {
    if (ol_is_constant_node(node)) continue;
    for (size_t i = 0; i < node->input_count; i++) {
      if (!ol_needs_elements(node, i) || !streamed[node->in[i]->id]) continue;
      if (!stream_input(&s, node, i)) return ol_out_of_memory();
    }
  }
  for (size_t i = 0; i < graph->outputs.count; i++) {
    ol_value **output = &graph->outputs.items[i];
    if (streamed[(*output)->id] && !compute_before(&s, output, NULL)) return ol_out_of_memory();
  }
  return NULL;
}

ol_status ol_align_on_each_run(ol_graph *graph, ol_node *node, size_t index) {
  ol_node *align = ol_graph_new_node(graph, 1, 1);
  ol_value *aligned = ol_graph_add_value(graph);
  if (!align || !aligned) return ol_out_of_memory();
  aligned->type = node->in[index]->type;
  aligned->producer = align;
  align->op = &ol_op_align;
  align->op_type = ol_op_align.name;
  align->origin = node->origin;
  align->in[0] = node->in[index];
  align->out[0] = node->in[index] = aligned;
  ol_graph_insert(graph, align, node);
  return NULL;
}
