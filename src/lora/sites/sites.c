#include "lora/sites/sites.h"

#include "graph/nodes.h"
#include "lora/sites/bias.h"
#include "lora/sites/index.h"
#include "lora/sites/names.h"
#include "lora/sites/weight.h"

enum { FIRST_OPSET_TO_BROADCAST = 7 };

typedef enum { MATMUL, GEMM, CONV, GATHER, BLOCKS, FUSED } product_form;

/* An operator that multiplies its first input. The numbers are places of inputs, or 0 for none.
 * A zero point follows its scale, unless its place is given. */
typedef struct {
  const char *op_type;
  product_form form;
  uint8_t weight, weight_scale, bias;
  uint8_t x_scale, x_zero_point, y_scale;
  bool gives_integers;
} product;

static const product products[] = {
    {"MatMul", MATMUL, .weight = 1},
    {"FusedMatMul", MATMUL, .weight = 1},
    {"MatMulInteger", MATMUL, .weight = 1, .gives_integers = true},
    {"DynamicQuantizeMatMul", MATMUL, .weight = 1, .weight_scale = 2, .bias = 4},
    {"MatMulIntegerToFloat", MATMUL, .weight = 1, .weight_scale = 3, .bias = 6, .x_scale = 2,
     .x_zero_point = 4},
    {"QLinearMatMul", MATMUL, .weight = 3, .weight_scale = 4, .x_scale = 1, .y_scale = 6},
    {"MatMulNBits", BLOCKS, .weight = 1, .weight_scale = 2, .bias = 5},
    {"MatMulBnb4", BLOCKS, .weight = 1, .weight_scale = 2},
    {"Gemm", GEMM, .weight = 1, .bias = 2},
    {"FusedGemm", GEMM, .weight = 1, .bias = 2},
    {"QGemm", GEMM, .weight = 3, .weight_scale = 4, .bias = 6, .x_scale = 1, .y_scale = 7},
    {"Conv", CONV, .weight = 1, .bias = 2},
    {"FusedConv", CONV, .weight = 1, .bias = 2},
    {"ConvInteger", CONV, .weight = 1, .gives_integers = true},
    {"QLinearConv", CONV, .weight = 3, .weight_scale = 4, .bias = 8, .x_scale = 1, .y_scale = 6},
    {"Gather", GATHER, .weight = 0},
    {"GatherBlockQuantized", GATHER, .weight = 0, .weight_scale = 2},
    {"Attention", FUSED, .weight = 1},
    {"QAttention", FUSED, .weight = 1},
    {"PackedAttention", FUSED, .weight = 1},
    {"EmbedLayerNormalization", FUSED, .weight = 2},
};

typedef struct {
  ol_nesting nesting;
  ol_sites *sites;
  const ol_node **readers; /* by a value's id: the only node that reads it, or `several` */
} finder;

static const ol_node several = {.op_type = "", .domain = ""};

/* A site while it is being described. */
typedef struct {
  const product *op;
  ol_site site;
  ol_stored_weight weight;
} candidate;

static const ol_node *only_reader(const finder *f, const ol_value *value, const char *op_type) {
  const ol_node *reader = f->readers[value->id];
  if (!ol_node_is_standard_or_ort(reader, op_type)) return NULL;
  return reader->output_count && reader->out[0] ? reader : NULL;
}

static const ol_value *other_operand(const ol_node *node, const ol_value *operand) {
  return ol_node_input(node, ol_node_input(node, 0) == operand);
}

static bool is_float(orlop_dtype dtype) {
  return ol_dtype_in(dtype, OL_FLOAT_TYPES | OL_HALF_TYPES);
}

static bool describe_linear(const finder *f, candidate *c) {
  ol_site *site = &c->site;
  const ol_node *node = site->node;
  if (ol_node_int(node, "transBatchA", 0) || ol_node_int(node, "transBatchB", 0)) return false;
  bool flips_left = ol_node_int(node, "transA", 0), flips_right = ol_node_int(node, "transB", 0);
  if (c->weight.value) {
    site->x_is_transposed = flips_left;
    site->inputs_first = flips_right == c->weight.is_transposed;
  } else {
    if (c->op->weight_scale || c->op->gives_integers) return false;
    c->weight = ol_trace_weight(&f->nesting, site->x);
    site->x = ol_node_input(node, 1);
    site->x_is_transposed = !flips_right;
    site->y_is_transposed = true;
    site->inputs_first = flips_left != c->weight.is_transposed;
  }
  if (!c->weight.value || c->weight.elements->type.rank != 2) return false;
  site->inputs = c->weight.elements->type.dims[!site->inputs_first];
  site->outputs = c->weight.elements->type.dims[site->inputs_first];
  site->factor = ol_node_float(node, "alpha", 1);
  return true;
}

static bool describe_blocks(candidate *c) {
  c->site.inputs = ol_node_int(c->site.node, "K", 0);
  c->site.outputs = ol_node_int(c->site.node, "N", 0);
  return c->weight.value && ol_node_int(c->site.node, "transB", 1);
}

static bool describe_convolution(candidate *c) {
  ol_site *site = &c->site;
  if (!c->weight.value || c->weight.elements->type.rank < 3) return false;
  site->kind = OL_CONVOLUTION_SITE;
  site->groups = ol_node_int(site->node, "group", 1);
  site->outputs = c->weight.elements->type.dims[0];
  return site->groups > 0 && site->outputs % site->groups == 0 &&
         OL_CHECKED_MUL(c->weight.elements->type.dims[1], site->groups, &site->inputs);
}

static bool describe_embedding(const finder *f, candidate *c) {
  ol_site *site = &c->site;
  const ol_node *node = site->node;
  if (!c->weight.value || c->weight.elements->type.rank != 2) return false;
  int64_t axis = ol_node_int(node, c->op->weight_scale ? "gather_axis" : "axis", 0);
  if (axis != 0 && axis != -2) return false;
  site->kind = OL_EMBEDDING_SITE;
  site->x = ol_node_input(node, 1);
  site->inputs_first = !c->weight.is_transposed;
  site->inputs = c->weight.elements->type.dims[!site->inputs_first];
  site->outputs = c->weight.elements->type.dims[site->inputs_first];
  if (c->op->weight_scale) {
    int64_t bits = ol_node_int(node, "bits", 4);
    if (c->weight.dtype == ORLOP_UINT8 && bits > 0) site->outputs *= 8 / bits;
    return true;
  }

  /* Dynamic quantization looks the codes up first. */
  const ol_node *decoder = only_reader(f, site->y, "DequantizeLinear");
  if (decoder && ol_node_input(decoder, 0) == site->y) {
    site->y = decoder->out[0];
    site->dtype = ol_trace_weight(&f->nesting, ol_node_input(decoder, 1)).dtype;
    c->weight.is_quantized = true;
  }
  return true;
}

/* NULL unless `codes` are made by dynamic quantization. */
static const ol_value *floats_behind(const ol_value *codes) {
  bool is_dynamic = ol_node_is(codes->producer, "DynamicQuantizeLinear");
  return is_dynamic ? ol_node_input(codes->producer, 0) : NULL;
}

/* Moves `y` from an integer product past its bias, its Cast, and the Mul by both scales. */
static bool follow_rescaling(const finder *f, ol_site *site) {
  const ol_node *add = only_reader(f, site->y, "Add");
  const ol_node *cast = only_reader(f, add ? add->out[0] : site->y, "Cast");
  const ol_node *mul = cast ? only_reader(f, cast->out[0], "Mul") : NULL;
  const ol_value *scales = mul ? other_operand(mul, cast->out[0]) : NULL;
  if (!scales || !ol_node_is(scales->producer, "Mul") || !floats_behind(site->x)) return false;
  int64_t dtype = ol_node_int(cast, "to", 0);
  if (!ol_dtype_valid(dtype)) return false;
  site->dtype = (orlop_dtype)dtype;
  site->x = floats_behind(site->x);
  site->y = mul->out[0];
  return true;
}

static bool describe_codes(const finder *f, candidate *c) {
  ol_site *site = &c->site;
  const product *op = c->op;
  if (op->gives_integers) return follow_rescaling(f, site);
  if (!op->weight_scale) return true;
  site->dtype = ol_trace_weight(&f->nesting, ol_node_input(site->node, op->weight_scale)).dtype;
  if (op->y_scale && ol_node_input(site->node, op->y_scale)) {
    site->y_codes.scale = ol_node_input(site->node, op->y_scale);
    site->y_codes.zero_point = ol_node_input(site->node, op->y_scale + 1);
  }
  if (op->x_scale && floats_behind(site->x) && site->dtype == ORLOP_FLOAT32) {
    site->x = floats_behind(site->x);
  } else if (op->x_scale) {
    size_t zero_point = op->x_zero_point ? op->x_zero_point : op->x_scale + 1;
    site->x_codes.scale = ol_node_input(site->node, op->x_scale);
    site->x_codes.zero_point = ol_node_input(site->node, zero_point);
    return site->x_codes.scale;
  }
  return true;
}

static bool describe(const finder *f, candidate *c) {
  switch (c->op->form) {
    case MATMUL:
    case GEMM:
      return describe_linear(f, c);
    case BLOCKS:
      return describe_blocks(c);
    case CONV:
      return describe_convolution(c);
    case GATHER:
      return describe_embedding(f, c);
    case FUSED:
      return c->weight.value && *c->site.node->domain;
  }
  return false;
}

static const char *fusion_of(const candidate *c) {
  if (c->op->form == FUSED) return "fuses several modules";
  const ol_attr *activation = ol_attr_find(c->site.node->attrs, "activation");
  return activation && activation->count ? "fuses an activation with the product" : NULL;
}

static bool add_site(const finder *f, const ol_node *node, const product *op) {
  candidate c = {
      .op = op,
      .site = {.graph = f->nesting.graph, .node = node, .groups = 1, .factor = 1},
      .weight = ol_trace_weight(&f->nesting, ol_node_input(node, op->weight)),
  };
  ol_site *site = &c.site;
  site->x = ol_node_input(node, 0);
  site->y = node->output_count ? node->out[0] : NULL;
  if (!site->x || !site->y || !describe(f, &c) || !site->x || !describe_codes(f, &c)) return true;

  bool has_codes = op->weight_scale || op->gives_integers || c.weight.is_quantized;
  if (!site->dtype) site->dtype = is_float(c.weight.dtype) ? c.weight.dtype : ORLOP_FLOAT32;
  site->weight = c.weight.value;
  site->elements = c.weight.elements;
  site->is_plain = !has_codes && is_float(site->elements->type.dtype);
  site->obstacle = fusion_of(&c);
  bool is_fused = site->obstacle;
  if (!is_fused && !(has_codes || is_float(c.weight.dtype))) return true;
  if (!is_fused && (!is_float(site->dtype) || site->inputs < 1 || site->outputs < 1)) return true;

  const ol_value *own_bias = op->bias ? ol_node_input(node, op->bias) : NULL;
  const ol_value *bias = ol_find_bias(&f->nesting, f->readers, own_bias, site);
  site->lacks_bias &= ol_model_opset(f->sites->model, "") >= FIRST_OPSET_TO_BROADCAST;
  ol_arena *arena = &f->sites->arena;
  if (!ol_read_site_names(arena, site, c.weight.alias, bias)) return false;
  if (is_fused) site->x = site->y = NULL;
  return is_fused ? OL_PUSH(arena, f->sites->fused, *site) : OL_PUSH(arena, f->sites->items, *site);
}

static const product *product_of(const ol_node *node) {
  for (size_t i = 0; i < OL_COUNT(products); i++) {
    if (ol_node_is_standard_or_ort(node, products[i].op_type)) return &products[i];
  }
  return NULL;
}

static bool search(ol_sites *sites, ol_nesting nesting, ol_arena *scratch) {
  const ol_graph *graph = nesting.graph;
  finder f = {nesting, sites, OL_NEW(scratch, const ol_node *, graph->values.count + 1)};
  if (!f.readers) return false;
  for (size_t i = 0; i < graph->outputs.count; i++) {
    f.readers[graph->outputs.items[i]->id] = &several;
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      const ol_value *in = node->in[i];
      if (in) f.readers[in->id] = f.readers[in->id] ? &several : node;
    }
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    const product *op = product_of(node);
    if (op && !add_site(&f, node, op)) return false;
    for (size_t i = 0; i < node->attrs.count; i++) {
      const ol_attr *attr = &node->attrs.items[i];
      if (attr->kind != OL_ATTR_GRAPH) continue;
      if (!search(sites, (ol_nesting){attr->graph, node, &f.nesting}, scratch)) return false;
    }
  }
  return true;
}

ol_status ol_find_sites(const ol_model *model, ol_sites *sites) {
  *sites = (ol_sites){.model = model};
  ol_arena scratch = {0};
  bool ok = search(sites, (ol_nesting){.graph = model->graph}, &scratch) && ol_index_sites(sites);
  ol_arena_release(&scratch);
  return ok ? NULL : ol_out_of_memory();
}
