/* The operator record: everything that Orlop knows about one operator.
 *
 * The drivers check the number and types of inputs against the record, and name the node in
 * errors. Arrays of inputs and outputs always have room for all that the record declares, with NULL
 * for those that are left out. */
#ifndef OL_GRAPH_OP_H
#define OL_GRAPH_OP_H

#include "base/pool.h"
#include "graph/graph.h"
#include "kernels/commands.h"
#include "kernels/kernels.h"

/* The newest version of the standard's operators that the records follow. Nodes that rules and
 * expansions emit have this version's meaning. */
#define OL_NEWEST_OPSET 29

/* The domain of the operators that only rules and expansions emit. */
#define OL_INTERNAL "orlop.internal"

/* That of ONNX Runtime's own operators. */
#define OL_CONTRIB_DOMAIN "com.microsoft"

typedef struct ol_builder ol_builder;

enum {
  OL_OPTIONAL = 1 << 0,
  OL_VARIADIC = 1 << 1,     /* the last input; it may repeat */
  OL_SHAPES = 1 << 2,       /* its elements decide shapes, so `infer` and `bind` get them */
  OL_SHAPE_ONLY = 1 << 3,   /* its elements are never read, so they need not exist */
  OL_UNALIGNED_OK = 1 << 4, /* only read by memcpy and never aliased, so it can stay in a file */
  OL_WEIGHT = 1 << 5,       /* an initializer here is a weight, even if it has one element */
  OL_NOT_WEIGHT = 1 << 6,   /* an initializer here is never trained */
  OL_NO_GRADIENT = 1 << 7,  /* differentiation treats it as a constant */
  OL_STATISTIC = 1 << 8,    /* an initializer here is a running statistic */
  OL_MIXED = 1 << 9,        /* the repeats of a variadic input may differ in type */
  OL_CODES = 1 << 10        /* quantized codes here get a gradient; see autodiff/carriers.h */
};

/* In place of a set of types: the type of an earlier input. */
#define OL_LIKE_BIT OL_BIT(63)
#define OL_LIKE(input) (OL_LIKE_BIT | (input))
#define OL_ANY_TYPE (OL_LIKE_BIT - 1)

typedef struct {
  const char *name;
  ol_dtypes dtypes;
  unsigned flags;
} ol_input;

typedef struct {
  const ol_input *items;
  size_t count;
} ol_inputs;

#define OL_INPUTS(...) \
  {(const ol_input[]){__VA_ARGS__}, OL_COUNT(((const ol_input[]){__VA_ARGS__}))}

/* Given to `types` and `infer`. Outputs start with the first input's element type and no shape. */
typedef struct {
  const void *params;
  size_t input_count, output_count;
  const ol_type *const *in;
  const void *const *values; /* the elements of OL_SHAPES inputs; NULL while they are unknown */
  ol_type *out;
  const ol_node *node; /* for plug-ins' records, which share their hooks */
} ol_infer;

/* Given to `run`. Elements are aligned for their type, and nothing past their end may be read. */
typedef struct {
  const void *args;
  const void *const *in;
  void *const *out;
  void *scratch; /* uninitialized, and aligned to OL_ALIGNMENT */
  ol_pool *pool;
  uint64_t seed; /* differs between nodes, and from run to run */
} ol_run;

typedef ol_status ol_run_fn(const ol_run *r);

/* The work of a node's `run`, as commands for a device; see ops/offer.h. Their free regions count
 * the node's inputs and then its outputs. */
typedef struct {
  OL_LIST(ol_command) commands;
  bool is_out_of_memory;
} ol_offer;

/* Given to `bind`, unless every output is empty. All shapes are concrete. */
typedef struct {
  const void *params;
  size_t input_count, output_count;
  const ol_type *const *in;
  const void *const *values;
  const ol_type *out;
  const ol_kernels *kernels;
  size_t threads;
  ol_arena *arena;     /* lives as long as `args` */
  const ol_node *node; /* likewise; for plug-ins' records, which share their hooks */
  ol_offer *offer;     /* NULL unless there is a device */

  /* What `bind` decides. */
  void *args;          /* `args_size` zeroed bytes for `run`; never point them at `in` or `out` */
  ol_run_fn *run;      /* starts as the record's */
  size_t scratch_size; /* in bytes */
  double multiplications; /* of a product or convolution, for which denormal floats count as 0 */
  bool aliases;           /* the first output is the first input's bytes, and nothing runs */
  uint32_t
      may_overwrite; /* bit i: the first output may be written over input i, if equal in size */
} ol_bind;

/* Given to `evaluate`. Inputs are aligned; an OL_SHAPE_ONLY one may have no elements. */
typedef struct ol_call {
  const ol_node *node; /* an output is wanted if the node has it */
  const void *params;
  size_t input_count, output_count;
  ol_tensor *const *in;

  /* Set each to a new tensor, or to a new reference to an input or an item of one, but never to a
   * view of an input's memory. The runtime releases what is unwanted, or left after a failure. */
  ol_tensor **out;

  const ol_kernels *kernels;
  ol_pool *pool;
  ol_arena *scratch; /* released after the call */
  uint64_t seed;

  /* Runs one of the node's subgraphs, with its captures. `in` has a tensor for each of its required
   * inputs, and each of its outputs gives a reference in `out`. */
  ol_status (*run_subgraph)(const struct ol_call *c, const ol_graph *subgraph, ol_tensor *const *in,
                            ol_tensor **out, uint64_t seed);

  /* Runs a subgraph again, with the same `in` and `seed`, and then its backward pass. `d_out` has
   * the gradient of each output, or NULL. `wanted` and `d_in` have a place for each required input
   * and then for each capture; each wanted place gets a reference, or NULL if none leads there. */
  ol_status (*differentiate_subgraph)(const struct ol_call *c, const ol_graph *subgraph,
                                      ol_tensor *const *in, ol_tensor *const *d_out,
                                      const bool *wanted, ol_tensor **d_in, uint64_t seed);
  void *runtime;
} ol_call;

/* Given to `grad`, which sets `d_in` for the inputs that have a gradient. What nobody needs of them
 * is removed later, so `wanted` matters only where one node computes several. At least one of
 * `d_out` is not NULL. */
typedef struct {
  const ol_node *node;
  const void *params;
  ol_value *const *in, *const *out, *const *d_out;
  ol_value **d_in;
  const bool *wanted; /* for each input */
} ol_grad;

enum {
  /* `infer` copes with unknown dimensions and unknown `values`; ranks are still known. Without this
   * it sees only concrete shapes. */
  OL_PARTIAL_SHAPES = 1 << 0,
  /* Each output element depends on the same element of the broadcast inputs. Layouts pass through
   * such a node, and the gradient driver sums its rule's results back to each input's shape. */
  OL_ELEMENTWISE = 1 << 1,
  /* Never folded, nor merged with an equal node. */
  OL_RANDOM = 1 << 2,
  OL_VARIADIC_OUTPUTS = 1 << 3,
  /* Even the first output may be left out. */
  OL_OPTIONAL_OUTPUTS = 1 << 4,
  /* Later nodes can be fused into it; see ops/epilogue.h. */
  OL_HAS_EPILOGUE = 1 << 5,
  /* Stays for its shapes even if nothing needs it. */
  OL_ALWAYS_INFERRED = 1 << 6,
  /* The first output carries a gradient even if it is made of integers, and the others never do. */
  OL_QUANTIZES = 1 << 7
};

struct ol_op {
  const char *name;
  const char *domain; /* NULL for the standard's */
  int since, until;   /* the opset versions that it serves; an `until` of 0 is no limit */
  ol_inputs inputs;
  size_t extra_outputs; /* how many may follow the first */
  unsigned flags;
  uint32_t float32_outputs; /* bit i: output i stays float32 when the inputs are OL_NARROW_TYPES */

  size_t params_size;
  void (*parse)(ol_attr_reader *reader, void *params);

  /* Builds the node from other operators instead, by setting `out`. If it leaves all of `out` NULL,
   * the node stays. An operator that always expands needs nothing below. */
  void (*expand)(ol_builder *b, const ol_node *node, ol_value **out);

  /* Sets the outputs' element types, where they are not the first input's. It is called whatever
   * is known of the shapes, and may set those too. */
  ol_status (*types)(ol_infer *c);

  /* Checks the inputs' shapes and sets the outputs'. */
  ol_status (*infer)(ol_infer *c);

  /* Once for each set of shapes: decides all that a run needs. */
  size_t args_size;
  ol_status (*bind)(ol_bind *c);

  /* Allocates nothing, and fails only on bad elements, such as an index out of range. */
  ol_run_fn *run;

  /* In place of `bind` and `run`, where the sizes of the outputs depend on elements, or they hold
   * new strings or sequences. `infer` is then optional, and is called only while the graph is
   * built, so this must check all shapes itself. The node splits the plan around it. If `types`
   * leaves an output's type or rank unknown, what reads that output is only built once it is known.
   */
  ol_status (*evaluate)(ol_call *c);

  void (*grad)(ol_builder *b, ol_grad *g);

  /* Why it has no gradient although it maps floats to floats, such as "its result is piecewise
   * constant". Gradients then stop here. With neither this nor a rule, they fail here. */
  const char *no_gradient;

  /* Of a plug-in's record, whose address may be used again once it is freed. Otherwise 0. */
  uint64_t serial;
};

/* How the record declares input `index` of a node. */
static inline const ol_input *ol_op_input(const ol_op *op, size_t index) {
  return &op->inputs.items[OL_MIN(index, op->inputs.count - 1)];
}

static inline bool ol_input_has(const ol_node *node, size_t index, unsigned flag) {
  return node->in[index] && (ol_op_input(node->op, index)->flags & flag);
}

/* Whether the node has input `index`, and reads its elements. */
static inline bool ol_reads(const ol_node *node, size_t index) {
  return node->in[index] && !ol_input_has(node, index, OL_SHAPE_ONLY);
}

/* Whether a run or its plan needs those elements. A node that is kept for its shapes needs fewer.
 */
static inline bool ol_needs_elements(const ol_node *node, size_t index) {
  return node->shape_only ? ol_input_has(node, index, OL_SHAPES) : ol_reads(node, index);
}

#endif
