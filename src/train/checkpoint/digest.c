/* The digests by which a checkpoint tells that it is whole, and that it is for this model. */
#include <inttypes.h>

#include "base/crc32.h"
#include "graph/nodes.h"
#include "train/checkpoint/format.h"

static uint32_t add_text(uint32_t crc, const char *text) {
  return ol_crc32(crc, text, strlen(text) + 1);
}

static uint32_t add_number(uint32_t crc, uint64_t number) {
  return ol_crc32(crc, &number, sizeof number);
}

static uint32_t add_type(uint32_t crc, const ol_type *type) {
  crc = add_number(add_number(crc, type->dtype), (uint64_t)type->rank);
  return ol_crc32(crc, type->dims, (size_t)type->rank * sizeof type->dims[0]);
}

ol_digest ol_digest_of(uint32_t crc) {
  ol_digest digest;
  snprintf(digest.text, sizeof digest.text, "%08" PRIx32, crc);
  return digest;
}

ol_digest ol_checkpoint_checksum(const ol_tensor_set *set) {
  uint32_t sum = 0;
  for (size_t i = 0; i < set->metadata.count; i++) {
    ol_metadata entry = set->metadata.items[i];
    if (ol_after_prefix(entry.key, OL_KEY_PREFIX) && strcmp(entry.key, OL_KEY_CHECKSUM) != 0)
      sum += add_text(add_text(0, entry.key), entry.value);
  }
  for (size_t i = 0; i < set->tensors.count; i++) {
    const ol_tensor *tensor = set->tensors.items[i].tensor;
    uint32_t crc = add_type(add_text(0, set->tensors.items[i].name), &tensor->type);
    sum += ol_crc32(crc, tensor->data, ol_type_size(&tensor->type));
    ol_tensor_evict(tensor);
  }
  return ol_digest_of(sum);
}

static uint32_t sample(const ol_tensor *tensor) {
  const size_t block_count = 16;
  const size_t block_size = 4096;
  uint32_t crc = add_type(0, &tensor->type);
  if (ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES)) return crc;
  size_t size = ol_type_size(&tensor->type);
  if (size <= block_count * block_size) return ol_crc32(crc, tensor->data, size);
  for (size_t i = 0; i < block_count; i++) {
    size_t offset = i * (size - block_size) / (block_count - 1);
    crc = ol_crc32(crc, (const char *)tensor->data + offset, block_size);
  }
  ol_tensor_evict(tensor);
  return crc;
}

ol_digest ol_weight_digest(const ol_tensor *tensor) {
  return ol_digest_of(sample(tensor));
}

/* `holder` is NULL for the main graph, and `outer` has the digests of the graph that it is in.
 * Returns NULL if memory ran out. */
static uint32_t *digest_values(const ol_graph *graph, const ol_node *holder, const uint32_t *outer,
                               ol_arena *arena);

static bool digest_attr(const ol_node *node, const ol_attr *attr, const uint32_t *digests,
                        ol_arena *arena, uint32_t *crc) {
  *crc = add_text(0, attr->name);
  if (attr->kind == OL_ATTR_FLOAT) {
    *crc = ol_crc32(*crc, &attr->f, sizeof attr->f);
  } else if (attr->kind == OL_ATTR_INT) {
    *crc = add_number(*crc, (uint64_t)attr->i);
  } else if (attr->kind == OL_ATTR_STRING) {
    *crc = ol_crc32(*crc, attr->string, attr->count);
  } else if (attr->kind == OL_ATTR_FLOATS) {
    *crc = ol_crc32(*crc, attr->floats, attr->count * sizeof(float));
  } else if (attr->kind == OL_ATTR_INTS) {
    *crc = ol_crc32(*crc, attr->ints, attr->count * sizeof(int64_t));
  } else if (attr->kind == OL_ATTR_STRINGS) {
    for (size_t i = 0; i < attr->count; i++)
      *crc = ol_crc32(*crc, attr->strings[i].data, attr->strings[i].size);
  } else if (attr->kind == OL_ATTR_TENSOR) {
    *crc = add_number(*crc, sample(attr->tensor));
  } else if (attr->kind == OL_ATTR_GRAPH) {
    const uint32_t *inside = digest_values(attr->graph, node, digests, arena);
    if (!inside) return false;
    for (size_t i = 0; i < attr->graph->outputs.count; i++)
      *crc = add_number(*crc, inside[attr->graph->outputs.items[i]->id]);
  }
  return true;
}

/* Leaves out all that an export changes: Dropout, and the mode of BatchNormalization. */
static bool digest_node(const ol_node *node, uint32_t *digests, ol_arena *arena) {
  static const char *const transparent[] = {"Dropout", "Identity", NULL};
  bool is_transparent = ol_node_is_any(node, transparent) && node->input_count && node->in[0];
  uint32_t attrs = 0;
  for (size_t i = 0; i < node->attrs.count; i++) {
    const ol_attr *attr = &node->attrs.items[i];
    if (strcmp(attr->name, "training_mode") == 0 || strcmp(attr->name, "is_test") == 0) continue;
    uint32_t crc;
    if (!digest_attr(node, attr, digests, arena, &crc)) return false;
    attrs += crc;
  }
  uint32_t crc = add_number(add_text(add_text(0, node->domain), node->op_type), attrs);
  for (size_t i = 0; i < node->input_count - node->captured_count; i++) {
    if (node->in[i]) crc = add_number(add_number(crc, i), digests[node->in[i]->id]);
  }
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    digests[node->out[i]->id] = is_transparent ? digests[node->in[0]->id] : add_number(crc, i);
  }
  return true;
}

static uint32_t *digest_values(const ol_graph *graph, const ol_node *holder, const uint32_t *outer,
                               ol_arena *arena) {
  uint32_t *digests = OL_NEW(arena, uint32_t, graph->values.count);
  if (!digests) return NULL;
  for (size_t i = 0; i < graph->initializers.count; i++) {
    const ol_value *value = graph->initializers.items[i];
    digests[value->id] = holder ? sample(value->constant) : add_text(0, value->name);
  }
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const ol_value *value = graph->inputs.items[i];
    digests[value->id] = holder ? add_number(0, i) : add_text(0, value->name);
  }
  for (size_t i = 0; holder && i < graph->captures.count; i++) {
    const ol_value *value = graph->captures.items[i];
    digests[value->id] = outer[holder->in[value->outer_input]->id];
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    if (!digest_node(node, digests, arena)) return NULL;
  }
  return digests;
}

ol_status ol_graph_digests(const ol_graph *graph, ol_arena *arena, const uint32_t **digests) {
  *digests = digest_values(graph, NULL, NULL, arena);
  return *digests ? NULL : ol_out_of_memory();
}
