#include "train/distributions.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "graph/nodes.h"

/* ---- What is computed from initializers alone ---- */

/* After these, the axis that a product sums over is as long as before, or nearly always so. */
static const char *const keeps_axes[] = {"Identity", "Cast",   "CastLike",       "Slice",
                                         "Split",    "Concat", "QuantizeLinear", "DequantizeLinear",
                                         NULL};
static const char *const changes_axes[] = {"Transpose", "Reshape",   "Flatten",
                                           "Squeeze",   "Unsqueeze", NULL};

static bool rearranges(const ol_node *node) {
  return ol_node_is_any(node, keeps_axes) || ol_node_is_any(node, changes_axes);
}

/* For a value of a graph. */
typedef struct {
  bool is_stored; /* it is an initializer, or a rearranged one */
  ol_type shape;  /* if so; of unknown rank where that cannot be told */
} form;

static ol_type transposed(const ol_node *node, const ol_type *type) {
  const ol_attr *perm = ol_attr_find(node->attrs, "perm");
  ol_type result = *type;
  for (int i = 0; i < type->rank; i++) {
    bool is_given = perm && perm->kind == OL_ATTR_INTS && (size_t)i < perm->count;
    int64_t from = is_given ? perm->ints[i] : type->rank - 1 - i;
    if (from >= 0 && from < type->rank) result.dims[i] = type->dims[from];
  }
  return result;
}

static void follow_forms(const ol_graph *graph, form *forms) {
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    forms[value->id] = (form){true, value->constant->type};
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!rearranges(node) || !node->input_count || !node->in[0]) continue;
    form result = forms[node->in[0]->id];
    if (!result.is_stored) continue;
    if (ol_node_is(node, "Transpose")) {
      result.shape = transposed(node, &result.shape);
    } else if (ol_node_is_any(node, changes_axes)) {
      result.shape.rank = OL_UNKNOWN;
    }
    for (size_t i = 0; i < node->output_count; i++) {
      const ol_value *out = node->out[i];
      if (!out) continue;
      forms[out->id] = result;
      if (ol_type_concrete(&out->type)) forms[out->id].shape = out->type;
    }
  }
}

/* ---- Layers ---- */

typedef enum { NO_LAYER, PRODUCT, CONVOLUTION, RECURRENT, BLOCK_PRODUCT } layer_kind;

/* A letter for each input:
 *   w  uniform within 1 / sqrt(fan-in)      1  ones      n  standard normal
 *   b  the same, by the layer before this   0  zeros     p  PRelu's slope     -  no weight */
typedef struct {
  const char *op_type; /* in the standard's domain or Microsoft's */
  const char *inputs;
  layer_kind kind;
} layer;

static const layer layers[] = {
    {"MatMul", "ww", PRODUCT},
    {"FusedMatMul", "ww", PRODUCT},
    {"Gemm", "www", PRODUCT},
    {"FusedGemm", "www", PRODUCT},
    {"GroupedMatMul", "-w-w", PRODUCT},
    {"Attention", "-ww", PRODUCT},
    {"QAttention", "--w", PRODUCT},
    {"DynamicQuantizeMatMul", "----w", PRODUCT},
    {"MatMulIntegerToFloat", "------w", PRODUCT},
    {"MatMulNBits", "-----w", BLOCK_PRODUCT},
    {"MatMulBnb4", "", BLOCK_PRODUCT},
    {"Conv", "-ww", CONVOLUTION},
    {"FusedConv", "-ww", CONVOLUTION},
    {"ConvTranspose", "-ww", CONVOLUTION},
    {"CausalConvWithState", "-ww", CONVOLUTION},
    {"DeformConv", "-w-w", CONVOLUTION},
    {"RNN", "-www", RECURRENT},
    {"GRU", "-www", RECURRENT},
    {"LSTM", "-www---w", RECURRENT},
    {"GRUTraining", "-www", RECURRENT},
    {"LSTMTraining", "-www---w", RECURRENT},
    {"BiasGelu", "-b"},
    {"FastGelu", "-b"},
    {"MultiHeadAttention", "---b"},
    {"Gather", "n"},
    {"EmbedLayerNormalization", "--nnn10"},
    {"BatchNormalization", "-1001"},
    {"BatchNormInternal", "-1001"},
    {"InstanceNormalization", "-10"},
    {"GroupNormalization", "-10"},
    {"LayerNormalization", "-10"},
    {"RMSNormalization", "-1"},
    {"SimplifiedLayerNormalization", "-1"},
    {"SkipLayerNormalization", "--10b"},
    {"SkipSimplifiedLayerNormalization", "--1b"},
    {"PRelu", "-p"},
};

static layer layer_of(const ol_node *node) {
  for (size_t i = 0; i < OL_COUNT(layers); i++) {
    if (ol_node_is_standard_or_ort(node, layers[i].op_type)) return layers[i];
  }
  return (layer){"", "", NO_LAYER};
}

/* NULL unless the input is a stored tensor with known dimensions. */
static const ol_type *stored_shape(const ol_node *node, size_t input, const form *forms) {
  if (input >= node->input_count || !node->in[input]) return NULL;
  const form *f = &forms[node->in[input]->id];
  return f->is_stored && f->shape.rank > 0 ? &f->shape : NULL;
}

static int64_t matrix_side(const ol_type *shape, bool is_last) {
  return shape->dims[is_last || shape->rank == 1 ? shape->rank - 1 : shape->rank - 2];
}

/* How many inputs each of the layer's outputs sums; for a recurrent one, its hidden size. 0 if the
 * node, which may be NULL, does not tell. */
static int64_t fan_in(const ol_node *node, const form *forms) {
  layer_kind kind = layer_of(node).kind;
  if (kind == NO_LAYER) return 0;
  if (kind == BLOCK_PRODUCT) return ol_node_int(node, "K", 0);
  if (kind == RECURRENT) {
    const ol_type *recurrence = stored_shape(node, 2, forms);
    int64_t hidden = ol_node_int(node, "hidden_size", 0);
    return hidden || !recurrence ? hidden : matrix_side(recurrence, true);
  }
  const ol_type *right = stored_shape(node, 1, forms);
  if (kind == CONVOLUTION) return right ? ol_dims_product(right, 1, right->rank) : 0;
  if (right) return matrix_side(right, ol_node_int(node, "transB", 0) != 0);
  const ol_type *left = stored_shape(node, 0, forms);
  return left ? matrix_side(left, ol_node_int(node, "transA", 0) == 0) : 0;
}

static ol_distribution by_fan_in(int64_t fan) {
  if (fan <= 0) return (ol_distribution){OL_UNDECIDED};
  return (ol_distribution){OL_UNIFORM, (float)(1 / sqrt((double)fan))};
}

static ol_distribution by_layer_before(const ol_value *value, const form *forms) {
  return by_fan_in(value ? fan_in(value->producer, forms) : 0);
}

static bool is_vector(const ol_type *shape) {
  int long_axes = 0;
  for (int i = 0; i < shape->rank; i++) long_axes += shape->dims[i] != 1;
  return long_axes <= 1;
}

static ol_distribution by_reader(const ol_node *node, size_t input, const form *forms) {
  /* Biases, and the scales of normalizations, that are written as nodes of their own. */
  if (node->input_count == 2 && is_vector(&forms[node->in[input]->id].shape)) {
    if (ol_node_is(node, "Add")) return by_layer_before(node->in[1 - input], forms);
    if (ol_node_is(node, "Mul") || ol_node_is(node, "Div")) return (ol_distribution){OL_FILLED, 1};
  }
  const char *letters = layer_of(node).inputs;
  switch (input < strlen(letters) ? letters[input] : '-') {
    case 'w':
      return by_fan_in(fan_in(node, forms));
    case 'b':
      return by_layer_before(node->in[0], forms);
    case 'n':
      return (ol_distribution){OL_STANDARD_NORMAL};
    case '1':
      return (ol_distribution){OL_FILLED, 1};
    case '0':
      return (ol_distribution){OL_FILLED, 0};
    case 'p':
      return (ol_distribution){OL_FILLED, 0.25f};
    default:
      return (ol_distribution){OL_UNDECIDED};
  }
}

/* ---- From the readers back to the initializers ---- */

static void decide(ol_distribution *distribution, ol_distribution by_earlier_reader) {
  if (by_earlier_reader.kind != OL_UNDECIDED) *distribution = by_earlier_reader;
}

static ol_distribution *find_in(const ol_graph *graph, form *forms, ol_arena *arena);

static bool decide_captured(const ol_node *node, const form *forms, ol_arena *arena,
                            ol_distribution *distributions) {
  for (size_t a = 0; a < node->attrs.count; a++) {
    if (node->attrs.items[a].kind != OL_ATTR_GRAPH) continue;
    const ol_graph *subgraph = node->attrs.items[a].graph;
    const ol_value_list *captures = &subgraph->captures;
    form *inner_forms = OL_NEW(arena, form, subgraph->values.count);
    if (!inner_forms) return false;
    for (size_t i = 0; i < captures->count; i++)
      inner_forms[captures->items[i]->id] = forms[node->in[captures->items[i]->outer_input]->id];
    const ol_distribution *inside = find_in(subgraph, inner_forms, arena);
    if (!inside) return false;
    for (size_t i = 0; i < captures->count; i++) {
      const ol_value *capture = captures->items[i];
      decide(&distributions[node->in[capture->outer_input]->id], inside[capture->id]);
    }
  }
  return true;
}

/* It goes backwards, so of several readers the first decides. */
static ol_distribution *find_in(const ol_graph *graph, form *forms, ol_arena *arena) {
  ol_distribution *distributions = OL_NEW(arena, ol_distribution, graph->values.count);
  if (!distributions) return NULL;
  follow_forms(graph, forms);
  for (const ol_node *node = graph->last; node; node = node->previous) {
    if (!decide_captured(node, forms, arena, distributions)) return NULL;
    for (size_t i = 0; i < node->input_count - node->captured_count; i++) {
      if (!node->in[i] || !forms[node->in[i]->id].is_stored) continue;
      ol_distribution *distribution = &distributions[node->in[i]->id];
      decide(distribution, by_reader(node, i, forms));
      bool passes_on = rearranges(node) && (i == 0 || ol_node_is(node, "Concat"));
      for (size_t k = 0; passes_on && k < node->output_count; k++) {
        if (node->out[k]) decide(distribution, distributions[node->out[k]->id]);
      }
    }
  }
  return distributions;
}

/* A vector is taken for a bias, and anything else for a layer's weight with its outputs first. */
static ol_distribution by_shape(const ol_type *shape) {
  if (is_vector(shape) || ol_type_count(shape) == 0) return (ol_distribution){OL_FILLED, 0};
  return by_fan_in(ol_dims_product(shape, 1, shape->rank));
}

ol_distribution *ol_find_distributions(const ol_model *model, ol_arena *arena) {
  const ol_graph *graph = model->graph;
  form *forms = OL_NEW(arena, form, graph->values.count);
  ol_distribution *distributions = forms ? find_in(graph, forms, arena) : NULL;
  for (size_t i = 0; distributions && i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    if (distributions[value->id].kind == OL_UNDECIDED)
      distributions[value->id] = by_shape(&value->constant->type);
  }
  return distributions;
}

/* ---- Drawing ---- */

/* The Box-Muller transform. */
static void draw_normal(uint64_t stream, float *elements, size_t count) {
  for (size_t i = 0; i < count; i += 2) {
    double radius = sqrt(-2 * log(1 - (double)ol_random_float(stream, i)));
    double angle = 2 * M_PI * ol_random_float(stream, i + 1);
    elements[i] = (float)(radius * cos(angle));
    if (i + 1 < count) elements[i + 1] = (float)(radius * sin(angle));
  }
}

void ol_draw(ol_distribution d, const char *name, uint64_t seed, ol_tensor *tensor) {
  ol_hash hash = {0};
  ol_hash_word(&hash, seed);
  ol_hash_string(&hash, name);
  float *elements = tensor->data;
  size_t count = ol_type_count(&tensor->type);
  if (d.kind == OL_STANDARD_NORMAL) {
    draw_normal(hash.low, elements, count);
  } else if (d.kind == OL_UNIFORM) {
    for (size_t i = 0; i < count; i++)
      elements[i] = (2 * ol_random_float(hash.low, i) - 1) * d.number;
  } else {
    for (size_t i = 0; i < count; i++) elements[i] = d.number;
  }
}
