#include "passes/fingerprint.h"

#include "graph/builder.h"

static void hash_type(ol_hash *hash, const ol_type *type) {
  ol_hash_word(hash, type->dtype);
  ol_hash_bytes(hash, type->dims, (size_t)type->rank * sizeof type->dims[0]);
}

static void hash_tensor(ol_hash *hash, const ol_tensor *tensor) {
  size_t size = ol_type_size(&tensor->type);
  const ol_buffer *buffer = tensor->buffer;
  hash_type(hash, &tensor->type);
  if (size <= OL_SMALL_CONSTANT_BYTES && !ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES)) {
    ol_hash_bytes(hash, tensor->data, size);
  } else if (buffer && !ol_hash_equal(buffer->identity, (ol_hash){0})) {
    ol_hash_bytes(hash, &buffer->identity, sizeof buffer->identity);
    ol_hash_word(hash, (uint64_t)((const char *)tensor->data - (const char *)buffer->data));
  } else {
    ol_hash_word(hash, tensor->serial);
  }
}

static void hash_attr(ol_hash *hash, const ol_attr *attr) {
  ol_hash_string(hash, attr->name);
  ol_hash_word(hash, attr->kind);
  switch (attr->kind) {
    case OL_ATTR_FLOAT:
      ol_hash_bytes(hash, &attr->f, sizeof attr->f);
      break;
    case OL_ATTR_INT:
      ol_hash_word(hash, (uint64_t)attr->i);
      break;
    case OL_ATTR_STRING:
      ol_hash_bytes(hash, attr->string, attr->count);
      break;
    case OL_ATTR_FLOATS:
      ol_hash_bytes(hash, attr->floats, attr->count * sizeof(float));
      break;
    case OL_ATTR_INTS:
      ol_hash_bytes(hash, attr->ints, attr->count * sizeof(int64_t));
      break;
    case OL_ATTR_TENSOR:
      hash_tensor(hash, attr->tensor);
      break;
    case OL_ATTR_STRINGS:
      ol_hash_word(hash, attr->count);
      for (size_t i = 0; i < attr->count; i++) {
        ol_hash_bytes(hash, attr->strings[i].data, attr->strings[i].size);
      }
      break;
    case OL_ATTR_GRAPH:
      ol_hash_word(hash, attr->graph->serial);
      break;
    default:
      if (attr->kind == OL_ATTR_SPARSE_TENSOR && attr->tensor) {
        hash_tensor(hash, attr->tensor);
      } else {
        ol_hash_bytes(hash, attr->extra.data, attr->extra.size);
      }
  }
}

void ol_fingerprint_leaf(ol_value *value) {
  if (!ol_hash_equal(value->fingerprint, (ol_hash){0})) return;
  value->fingerprint = ol_keyed_hash();
  if (value->constant) {
    hash_tensor(&value->fingerprint, value->constant);
  } else {
    ol_hash_word(&value->fingerprint, (uintptr_t)value);
  }
}

static void hash_input(ol_hash *hash, const ol_node *node, size_t index) {
  ol_value *input = node->in[index];
  ol_hash_word(hash, input != NULL);
  if (!input) return;
  if (!ol_reads(node, index) && ol_type_concrete(&input->type)) {
    hash_type(hash, &input->type);
    return;
  }
  if (!input->producer) ol_fingerprint_leaf(input);
  ol_hash_bytes(hash, &input->fingerprint, sizeof input->fingerprint);
}

ol_hash ol_fingerprint_node(const ol_node *node) {
  ol_hash hash = ol_keyed_hash();
  ol_hash_word(&hash, (uintptr_t)node->op);
  ol_hash_word(&hash, node->op->serial);
  ol_hash_word(&hash, (uint64_t)node->opset);
  if (node->op->flags & OL_RANDOM) ol_hash_word(&hash, (uintptr_t)node);
  for (size_t i = 0; i < node->attrs.count; i++) hash_attr(&hash, &node->attrs.items[i]);
  for (size_t i = 0; i < node->input_count; i++) hash_input(&hash, node, i);
  for (size_t i = 0; i < node->output_count; i++) ol_hash_word(&hash, node->out[i] != NULL);

  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    node->out[i]->fingerprint = hash;
    ol_hash_word(&node->out[i]->fingerprint, i);
  }
  return hash;
}
