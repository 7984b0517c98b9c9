#include "lora/sites/names.h"

#include <string.h>

#include "onnx/wire.h"

/* The numbers of `metadata_props` in ONNX's messages, and of an entry's fields. */
enum { VALUE_PROPERTIES = 4, NODE_PROPERTIES = 9, TENSOR_PROPERTIES = 16 };
enum { PROPERTY_KEY = 1, PROPERTY_VALUE = 2 };

static const char folded_from[] = "pkg.onnxscript.optimizer.folded_from";
static const char name_scopes[] = "pkg.torch.onnx.name_scopes";

typedef struct {
  const char *chars;
  size_t length;
} span;

static span span_of(const char *text) {
  return (span){text, strlen(text)};
}

static bool starts_with(span text, const char *prefix) {
  size_t length = strlen(prefix);
  return text.length >= length && memcmp(text.chars, prefix, length) == 0;
}

static bool cut_suffix(span *text, const char *suffix) {
  size_t length = strlen(suffix);
  if (text->length <= length) return false;
  if (memcmp(text->chars + text->length - length, suffix, length) != 0) return false;
  text->length -= length;
  return true;
}

/* Cuts off `mark` and the digits after it. */
static bool cut_number(span *text, const char *mark) {
  span rest = *text;
  while (rest.length && rest.chars[rest.length - 1] >= '0' && rest.chars[rest.length - 1] <= '9') {
    rest.length--;
  }
  if (rest.length == text->length || !cut_suffix(&rest, mark)) return false;
  *text = rest;
  return true;
}

size_t ol_unnumbered_length(const char *name) {
  span text = span_of(name);
  cut_number(&text, "_");
  return text.length;
}

size_t ol_stem_length(const char *name, const char *suffix) {
  span text = span_of(name);
  return cut_suffix(&text, suffix) ? text.length : 0;
}

bool ol_name_ends_with(const char *name, const char *tail) {
  size_t stem = ol_stem_length(name, tail);
  return stem ? name[stem - 1] == '.' : strcmp(name, tail) == 0;
}

/* Empty if the message has no such entry among its `metadata_props`. */
static span property(ol_bytes message, uint32_t number, const char *key) {
  for (ol_fields entry = ol_fields_of(message); ol_next_numbered(&entry, number);) {
    span name = {"", 0}, value = {"", 0};
    for (ol_fields f = ol_fields_of(entry.payload); ol_next_field(&f);) {
      if (f.type != OL_WIRE_BYTES) continue;
      if (f.number == PROPERTY_KEY) name = (span){f.payload.data, f.payload.size};
      if (f.number == PROPERTY_VALUE) value = (span){f.payload.data, f.payload.size};
    }
    if (name.length == strlen(key) && starts_with(name, key)) return value;
  }
  return (span){"", 0};
}

/* Takes the last string off a list as Python prints it: "['a', 'b']". Empty if there is none. */
static span pop_string(span *list) {
  size_t end = list->length;
  while (end && list->chars[end - 1] != '\'') end--;
  size_t start = end ? end - 1 : 0;
  while (start && list->chars[start - 1] != '\'') start--;
  list->length = start ? start - 1 : 0;
  return start ? (span){list->chars + start, end - 1 - start} : (span){"", 0};
}

static bool keep(ol_arena *arena, span text, const char **name) {
  *name = text.length ? ol_arena_substring(arena, text.chars, text.length) : NULL;
  return *name || !text.length;
}

/* The module of a parameter such as "fc.weight_quantized"; empty if it is not named like one. */
static span module_of(span parameter, const char *kind) {
  static const char *const suffixes[] = {"_quantized", "_transposed", "_Bnb4", "_fp16"};
  for (bool was_cut = true; was_cut;) {
    was_cut = cut_number(&parameter, "_Q") || cut_number(&parameter, "_DQ_Q") ||
              cut_suffix(&parameter, "_DQ") || cut_number(&parameter, "_merged_");
    for (size_t i = 0; i < OL_COUNT(suffixes); i++) was_cut |= cut_suffix(&parameter, suffixes[i]);
  }
  return cut_suffix(&parameter, kind) ? parameter : (span){"", 0};
}

/* TorchScript calls a node "/net/net.1/fc/MatMul": each module on the way is named from its last
 * component that is not a number, so one in a Sequential repeats its parent's name. */
static bool scope_from_path(ol_arena *arena, const char *path, const char **scope) {
  *scope = NULL;
  const char *end = strrchr(path, '/');
  if (path[0] != '/' || end == path) return true;
  char *name = OL_NEW(arena, char, (size_t)(end - path));
  if (!name) return false;
  size_t length = 0;
  span parent = {"", 0};
  for (const char *at = path + 1; at < end; at += parent.length + 1) {
    span part = {at, strcspn(at, "/")};
    bool repeats = parent.length && part.length > parent.length && at[parent.length] == '.' &&
                   memcmp(at, parent.chars, parent.length) == 0;
    size_t skipped = repeats ? parent.length : 0;
    if (length && !repeats) name[length++] = '.';
    memcpy(name + length, at + skipped, part.length - skipped);
    length += part.length - skipped;
    parent = part;
  }
  if (length) *scope = name;
  return true;
}

bool ol_scope_is_exact(const ol_node *node) {
  return property(node->extra, NODE_PROPERTIES, name_scopes).length != 0;
}

bool ol_node_scope(ol_arena *arena, const ol_node *node, const char **scope) {
  span scopes = property(node->extra, NODE_PROPERTIES, name_scopes);
  if (!scopes.length) return scope_from_path(arena, node->name, scope);
  pop_string(&scopes); /* the node's own name */
  return keep(arena, pop_string(&scopes), scope);
}

static bool contains(span text, const char *word) {
  for (; text.length; text.chars++, text.length--) {
    if (starts_with(text, word)) return true;
  }
  return false;
}

static const char *find_obstacle(const ol_site *site, const ol_value *weight, size_t sources) {
  if (sources > 1) return "has a weight that the exporter computed from several tensors";

  /* A fused node has the metadata of the last one that went into it. */
  span scopes = property(site->node->extra, NODE_PROPERTIES, name_scopes);
  span operation = pop_string(&scopes);
  bool is_convolution = site->kind == OL_CONVOLUTION_SITE;
  if (contains(operation, "batch_norm") ||
      (is_convolution && starts_with(span_of(weight->name), "onnx::Conv_")) ||
      starts_with(span_of(weight->name), "ConvBnFusion_")) {
    return "has a BatchNorm or the like folded into its weight; export the model without folding";
  }
  if ((is_convolution && starts_with(operation, "mul")) ||
      starts_with(span_of(weight->name), "ConvMulFusion_")) {
    return "has a scale folded into its weight; export the model without folding";
  }
  return NULL;
}

bool ol_read_site_names(ol_arena *arena, ol_site *site, const ol_value *weight,
                        const ol_value *bias) {
  span names[OL_BY_USER] = {{0}};
  if (bias) names[OL_BY_BIAS] = module_of(span_of(bias->name), ".bias");
  if (weight) {
    names[OL_BY_INITIALIZER] = module_of(span_of(weight->name), ".weight");
    span list = property(weight->declaration, VALUE_PROPERTIES, folded_from);
    if (!list.length) list = property(weight->tensor_extra, TENSOR_PROPERTIES, folded_from);
    size_t sources = 0;
    for (span source = pop_string(&list); source.length; source = pop_string(&list), sources++) {
      span module = module_of(source, ".weight");
      if (module.length) names[OL_BY_METADATA] = module;
    }
    if (!site->obstacle) site->obstacle = find_obstacle(site, weight, sources);
  }
  for (size_t i = 0; i < OL_COUNT(names); i++) {
    if (!keep(arena, names[i], &site->names[i])) return false;
  }
  return ol_node_scope(arena, site->node, &site->names[OL_BY_NODE]);
}
