/* Nodes' attributes, and the reader with which an operator turns them into its parameters. */
#ifndef OL_GRAPH_ATTRIBUTE_H
#define OL_GRAPH_ATTRIBUTE_H

#include "base/arena.h"
#include "tensor/tensor.h"

typedef struct ol_graph ol_graph;

/* Numbered as in ONNX. Kinds that are not listed are carried along in `extra`. */
typedef enum {
  OL_ATTR_FLOAT = 1,
  OL_ATTR_INT = 2,
  OL_ATTR_STRING = 3,
  OL_ATTR_TENSOR = 4,
  OL_ATTR_GRAPH = 5,
  OL_ATTR_FLOATS = 6,
  OL_ATTR_INTS = 7,
  OL_ATTR_STRINGS = 8,
  OL_ATTR_SPARSE_TENSOR = 11, /* in `extra`; `tensor` is its dense form, or NULL if it has none */
  OL_ATTR_REFERENCE = -1      /* in a function: the call's attribute that `string` names */
} ol_attr_kind;

typedef struct {
  const char *name;
  ol_attr_kind kind;
  size_t count; /* of a list's items, or of a string's bytes */
  union {
    float f;
    int64_t i;
    const char *string; /* in a graph, strings have a zero after them */
    ol_tensor *tensor;
    ol_graph *graph;
    const float *floats;
    const int64_t *ints;
    const ol_string *strings;
  };
  ol_bytes extra; /* protobuf fields that are only carried from reading to writing */
} ol_attr;

typedef struct {
  const ol_attr *items;
  size_t count;
} ol_attrs;

/* Literals, for building nodes: OL_ATTRS(OL_INT("axis", 1), OL_FLOAT("alpha", 2)). */
#define OL_INT(key, value) ((ol_attr){.name = (key), .kind = OL_ATTR_INT, .i = (value)})
#define OL_FLOAT(key, value) ((ol_attr){.name = (key), .kind = OL_ATTR_FLOAT, .f = (value)})
#define OL_INTS(key, values, n) \
  ((ol_attr){.name = (key), .kind = OL_ATTR_INTS, .count = (size_t)(n), .ints = (values)})
#define OL_STRING(key, text) \
  ((ol_attr){                \
      .name = (key), .kind = OL_ATTR_STRING, .count = __builtin_strlen(text), .string = (text)})
#define OL_ATTRS(...) \
  ((ol_attrs){(const ol_attr[]){__VA_ARGS__}, OL_COUNT(((const ol_attr[]){__VA_ARGS__}))})
#define OL_NO_ATTRS ((ol_attrs){NULL, 0})

/* NULL if there is none of that name. */
const ol_attr *ol_attr_find(ol_attrs attrs, const char *name);

/* Keeps its first error, so that an operator's parser needs no checks. */
typedef struct {
  ol_attrs attrs;
  int opset;       /* the version of the operator's domain that the node was written for */
  ol_arena *arena; /* lives as long as the parameters */
  ol_status status;
} ol_attr_reader;

/* A list that the node owns. `items` is NULL if the attribute is absent. */
typedef struct {
  const int64_t *items;
  size_t count;
} ol_int_list;

OL_PRINTF(2) void ol_attr_reject(ol_attr_reader *reader, const char *format, ...);

/* Zeroed memory for parameters. On NULL, the reader has failed. */
void *ol_attr_alloc(ol_attr_reader *reader, size_t count, size_t size);

/* Fails if the attribute is absent. */
void ol_attr_require(ol_attr_reader *reader, const char *name);

/* NULL if the attribute is absent or, after failing, if it is of another kind. */
const ol_attr *ol_attr_get(ol_attr_reader *reader, const char *name, ol_attr_kind kind);

int64_t ol_attr_int(ol_attr_reader *reader, const char *name, int64_t fallback);
bool ol_attr_bool(ol_attr_reader *reader, const char *name, bool fallback);
float ol_attr_float(ol_attr_reader *reader, const char *name, float fallback);
ol_int_list ol_attr_ints(ol_attr_reader *reader, const char *name);

/* The place of a string attribute among `choices`, which end in NULL. The first is the default. */
int ol_attr_choice(ol_attr_reader *reader, const char *name, const char *const *choices);

#endif
