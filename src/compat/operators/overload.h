/* What an OrtCustomOp says of itself. Those of one name differ in their types or versions. */
#ifndef OL_COMPAT_OVERLOAD_H
#define OL_COMPAT_OVERLOAD_H

#include "compat/operators/custom_op.h"
#include "graph/graph.h"

typedef struct {
  orlop_dtype dtype; /* ORLOP_UNDEFINED for any */
  OrtCharacteristic kind;
  int aliased_input; /* of an output that starts with an input's elements; otherwise -1 */
} ol_ort_parameter;

/* The inputs, or the outputs. Only the last may be variadic. */
typedef struct {
  ol_ort_parameter *items;
  size_t count;
  size_t fewest_repeats;
  bool is_mixed; /* the repeats may differ in type */
} ol_ort_parameters;

typedef struct {
  const OrtCustomOp *op;
  const char *name;
  const char *provider; /* NULL for the CPU */
  int since, until;
  ol_ort_parameters inputs, outputs;
} ol_ort_overload;

typedef OL_LIST(const ol_ort_overload *) ol_ort_overloads;

/* Fails for an operator that lacks a function that it needs, or that contradicts itself. */
ol_status ol_ort_overload_read(const OrtCustomOp *op, ol_arena *arena, ol_ort_overload **overload);

/* The parameter that a node's input or output `index` stands for. */
static inline const ol_ort_parameter *ol_ort_parameter_at(const ol_ort_parameters *parameters,
                                                          size_t index) {
  return &parameters->items[OL_MIN(index, parameters->count - 1)];
}

/* A model's node, with the types of its inputs. */
typedef struct {
  const ol_node *node;
  int64_t opset;            /* 0 if the model imports none */
  const ol_type *const *in; /* NULL where one is left out */
} ol_ort_use;

static inline size_t ol_ort_input_count(const ol_node *node) {
  return node->input_count - node->captured_count;
}

/* Checks the node, and finds the overload that serves it. An unknown element type fits any. */
ol_status ol_ort_choose_overload(const ol_ort_overloads *overloads, const ol_ort_use *use,
                                 const ol_ort_overload **chosen);

#endif
