/* A step's work as plain data, for a device to do. Like a kernel, a command knows no graph.
 *
 * Elements are float32 unless a kind says otherwise, and strides count elements. A result may lie
 * over an input wherever the CPU's kernel allows that. */
#ifndef OL_KERNELS_COMMANDS_H
#define OL_KERNELS_COMMANDS_H

#include "kernels/epilogue.h"
#include "kernels/losses.h"
#include "kernels/optimizer.h"
#include "kernels/pooling.h"
#include "kernels/reduce.h"
#include "kernels/window.h"
#include "orlop.h"

/* A command addresses memory by the number of a region, whose place is known only in a run. */
enum {
  OL_NO_REGION,      /* the operand is left out */
  OL_FAULT_REGION,   /* a uint32, which a command sets to 1 if it meets a bad index or label */
  OL_SEED_REGION,    /* the run's seed, a uint64 */
  OL_SCRATCH_REGION, /* for the back end's own use */
  OL_FIRST_FREE_REGION
};

typedef struct {
  size_t region;
  bool is_written;
  size_t offset; /* in bytes */
  orlop_dtype dtype;
  size_t count;
} ol_command_operand;

/* Each kind's operands are listed in their order. "Epilogue" stands for the optional bias, addend
 * and gate of kernels/epilogue.h, and a question mark for another that is optional. */
typedef enum {
  OL_DO_ZERO,             /* y, of any type */
  OL_DO_MOVE,             /* y, x, of any one type and size */
  OL_DO_COPY,             /* y, x, of any one type */
  OL_DO_MAP,              /* y, inputs..., of any types */
  OL_DO_REDUCE,           /* y, x */
  OL_DO_GATHER,           /* y, data, indices, fault; the data is of any type */
  OL_DO_GATHER_GRAD,      /* d_data, dy, indices, fault */
  OL_DO_PRODUCT,          /* y, a, b, epilogue */
  OL_DO_CONV,             /* y, x, weights, epilogue */
  OL_DO_CONV_INPUT_GRAD,  /* dx, dy, weights, epilogue */
  OL_DO_CONV_WEIGHT_GRAD, /* d_weights, dy, x */
  OL_DO_POOL,             /* y, x */
  OL_DO_POOL_GRAD,        /* dx, dy, x?, y? */
  OL_DO_COLUMN_MOMENTS,   /* mean, variance, x */
  OL_DO_COLUMN_NORM,      /* y, x, mean, epilogue, inverse deviation, gamma */
  OL_DO_COLUMN_NORM_GRAD, /* dx, d_gamma, d_beta, dy, x, mean, inverse deviation, gamma, beta? */
  OL_DO_ROW_NORM,         /* y, x, gamma?, beta? */
  OL_DO_ROW_NORM_GRAD,    /* dx, d_gamma, d_beta, dy, x, gamma? */
  OL_DO_SOFTMAX,          /* y, x, bias? */
  OL_DO_LOG_SOFTMAX,      /* y, x */
  OL_DO_SOFTMAX_GRAD,     /* dx, dy, y */
  OL_DO_DROPOUT_MASK,     /* bools, seed */
  OL_DO_CROSS_ENTROPY,    /* loss, gradient, logits, labels of any type, class weights?, fault */
  OL_DO_POINTWISE_LOSS,   /* the same */
  OL_DO_ADAM,             /* weights, gradients, means, squares */
  OL_DO_SGD,              /* weights, gradients, velocities? */
  OL_DO_BLEND,            /* y, x? */
  OL_DO_SUM_OF_SQUARES,   /* sum, x */
  OL_COMMAND_KINDS
} ol_command_kind;

enum { OL_COMMAND_OPERANDS = 9, OL_FIRST_EPILOGUE_OPERAND = 3 };
enum { OL_WALK_AXES = 8, OL_MAP_INPUTS = 5, OL_MAP_STEPS = 12, OL_STEP_CONSTANTS = 3 };

/* Visits the places of a shape, the last axis fastest, in each of a command's operands. */
typedef struct {
  int rank;
  struct {
    size_t size;
    ptrdiff_t strides[1 + OL_MAP_INPUTS];
  } axes[OL_WALK_AXES];
} ol_walk;

/* An operand below OL_MAP_INPUTS is an input, and the rest count the steps' results. */
typedef struct {
  const char *function; /* the name of an element-wise operator, or of one of its forms */
  int operands[3];
  float constants[OL_STEP_CONSTANTS];
} ol_map_step;

typedef struct {
  ol_walk walk;
  size_t step_count;
  ol_map_step steps[OL_MAP_STEPS];
} ol_map_command;

typedef struct {
  ol_reduce_kind reducer;
  int rank;
  size_t dims[ORLOP_MAX_RANK];
  uint32_t axes; /* a bit for each that is reduced */
} ol_reduce_command;

/* See ops/index/addressing.h. The walk is over the entries, and gives the slot of their place. */
typedef struct {
  size_t blocks, block_slots, slot_elements, entries;
  ol_walk places;
  int index_count;
  struct {
    size_t size, stride;
  } indexed[OL_WALK_AXES];
} ol_gather_command;

typedef struct {
  size_t m, n, k;
  size_t a_row_stride, a_column_stride, b_row_stride, b_column_stride, y_row_stride;
  ol_walk batch;
  float scale;
} ol_product_command;

typedef struct {
  ol_window window;
  size_t groups, filters;
  bool depthwise; /* which decides the weights' layout; see ops/conv/conv.h */
  ol_pool_kind pool;
} ol_window_command;

/* Normalizations and Softmax. */
typedef struct {
  size_t rows, columns;
  float epsilon;
  ol_walk walk;    /* of Softmax; its last axis is the row, even if that has one element */
  bool clears_nan; /* likewise */
} ol_rows_command;

typedef struct {
  ol_loss_kind kind;
  float delta, smoothing;
  size_t classes, class_stride;
  bool soft;
  int64_t ignore_index;
} ol_loss_command;

typedef struct {
  ol_command_kind kind;
  ol_command_operand operands[OL_COMMAND_OPERANDS];
  ol_epilogue_params epilogue; /* of OL_DO_COLUMN_NORM_GRAD too, where `bounds` gate dy */
  union {
    ol_walk copy;
    ol_map_command map;
    ol_reduce_command reduce;
    ol_gather_command gather;
    ol_product_command product;
    ol_window_command window;
    ol_rows_command rows;
    ol_loss_command loss;
    ol_adam_step adam;
    ol_sgd_step sgd;
    struct {
      uint64_t salt;      /* mixed into the seed */
      uint32_t threshold; /* a draw of 32 bits below it drops its element */
    } dropout;
    float keep; /* of OL_DO_BLEND: y = y * keep + x */
  };
} ol_command;

/* Adds the next faster axis, joining it to the last where all operands allow. False if there are
 * too many. */
bool ol_walk_add_axis(ol_walk *walk, size_t size, const ptrdiff_t strides[1 + OL_MAP_INPUTS]);

#endif
