/* The places in a model where a stored weight is multiplied, and so can be adapted. */
#ifndef OL_LORA_SITES_H
#define OL_LORA_SITES_H

#include "graph/model.h"

typedef enum { OL_LINEAR_SITE, OL_CONVOLUTION_SITE, OL_EMBEDDING_SITE } ol_site_kind;

/* Where a site's data is quantized: the values that turn its codes into floats. */
typedef struct {
  const ol_value *scale, *zero_point; /* `scale` is NULL for floats */
} ol_site_codes;

/* Where a site's name comes from, in the order in which they are tried. */
typedef enum { OL_BY_INITIALIZER, OL_BY_METADATA, OL_BY_NODE, OL_BY_BIAS, OL_BY_USER } ol_evidence;

/* Its values belong to `graph`, which is the model's or a subgraph. */
typedef struct {
  ol_site_kind kind;
  const ol_graph *graph;
  const ol_node *node; /* that multiplies; a convolution's attributes are its own */

  /* `y` is linear in `x`, but for a bias. A site of several nodes, such as a dynamically quantized
   * product, has the `x` of its first and the `y` of its last. An embedding's `x` are indices. */
  const ol_value *x, *y;
  ol_site_codes x_codes, y_codes;
  orlop_dtype dtype; /* of both, as floats */
  int64_t inputs, outputs;
  int64_t groups; /* of a convolution, whose `inputs` count all channels; otherwise 1 */

  /* Of a linear site. Features lie along the last axis, or if these are set, the one before it. */
  bool x_is_transposed, y_is_transposed;
  float factor; /* of the product, such as Gemm's alpha */

  const ol_value *weight; /* the initializer or constant behind it, in the graph that defines it */
  ol_tensor *elements;    /* the weight's; the value of a Constant node does not hold them itself */
  bool is_plain;          /* it holds floats, and the node reads them, at most transposed or cast */
  bool inputs_first;      /* a plain one is stored as [inputs, outputs] */

  const ol_value *bias;       /* stored like `weight`, or NULL */
  const ol_node *bias_reader; /* `node`, or the Add after it */
  bool lacks_bias;            /* none is added later either, and one can be added to `y` */

  const char *module; /* PyTorch's name for it, as far as the model tells; NULL if it does not */
  const char *names[OL_BY_USER]; /* the module's by each kind of evidence, or NULL */

  /* NULL, or why a delta for PyTorch's weight would be wrong here, as in "has a BatchNorm folded
   * into it". Such a site has no `module`. */
  const char *obstacle;
} ol_site;

/* It borrows from its model, and is immutable once it is made. */
typedef struct {
  ol_arena arena;
  const ol_model *model;
  OL_LIST(ol_site) items;
  OL_LIST(ol_site) fused; /* for messages: products with an `obstacle`, and no `x` or `y` */
  ol_map by_module;       /* see index.h */
  ol_map by_target;
} ol_sites;

/* For a runnable model. Release the arena even if this fails. */
ol_status ol_find_sites(const ol_model *model, ol_sites *sites);

#endif
