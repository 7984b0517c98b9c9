/* The kernels' parameters. The host compiles this too, so it is plain C without includes; the fixed
 * widths give it one layout everywhere. */
#ifndef OL_GPU_KERNELS_PARAMS_H
#define OL_GPU_KERNELS_PARAMS_H

#ifndef GROUP_SIZE
#include <stdint.h>
#endif

enum { WALK_AXES = 8, WALK_OPERANDS = 6, WINDOW_AXES = 3, MAP_CONSTANTS = 36 };

/* As the enumerations of src/kernels/ have them; lowering.c checks that. */
enum {
  ACTIVATE_NONE,
  ACTIVATE_GELU,
  ACTIVATE_GELU_TANH,
  ACTIVATE_SIGMOID,
  ACTIVATE_TANH,
  ACTIVATE_HARD_SWISH
};
enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN, REDUCE_PRODUCT };
enum { POOL_MAX, POOL_AVERAGE, POOL_AVERAGE_WITH_PADDING, POOL_SUM };
enum { LOSS_CROSS_ENTROPY, LOSS_BCE_WITH_LOGITS, LOSS_MSE, LOSS_L1, LOSS_HUBER };

/* As ONNX numbers them. */
enum {
  TYPE_FLOAT32 = 1,
  TYPE_UINT8,
  TYPE_INT8,
  TYPE_UINT16,
  TYPE_INT16,
  TYPE_INT32,
  TYPE_INT64,
  TYPE_BOOL = 9,
  TYPE_FLOAT16,
  TYPE_FLOAT64,
  TYPE_UINT32,
  TYPE_BFLOAT16 = 16
};

/* The fastest axis comes first. */
typedef struct {
  uint32_t rank;
  uint32_t sizes[WALK_AXES];
  int32_t strides[WALK_AXES][WALK_OPERANDS];
} walk_params;

/* Each of `items` is worked on by a team of `lanes` threads, a power of two. With `across`,
 * neighbouring threads take neighbouring items, and otherwise neighbouring lanes. */
typedef struct {
  uint32_t items, lanes, across;
} team_params;

typedef struct {
  uint32_t count, columns; /* of the result */
  uint32_t activation;
  float low, high, gate_low, gate_high;
} finish_params;

typedef struct {
  uint64_t count;
  uint32_t unit; /* the size of an element: 1, 2, 4 or 8 */
  float keep;
} flat_params;

typedef struct {
  uint32_t count, unit;
  walk_params walk;
} copy_params;

typedef struct {
  uint32_t count;
  walk_params walk;
  uint32_t types[WALK_OPERANDS];
  float constants[MAP_CONSTANTS];
} map_params;

/* Reduces [outer, length, inner] to [outer, chunks, inner]. */
typedef struct {
  team_params teams;
  uint32_t kind, length, inner, chunk, chunks;
  float divisor;
} reduce_params;

typedef struct {
  uint32_t count; /* of threads */
  uint32_t entries, block_slots, slot_elements, unit;
  uint32_t index_count, has_wide_indices;
  uint32_t sizes[WALK_AXES], strides[WALK_AXES];
  walk_params places;
} gather_params;

typedef struct {
  uint32_t count, run;
} sort_params;

typedef struct {
  int32_t input, output, taps, stride, dilation, pad, end_pad;
} axis_params;

typedef struct {
  axis_params axes[WINDOW_AXES];
  uint32_t taps, channels, group_channels;
  uint32_t count; /* of threads */
  uint32_t pool;
  finish_params finish;

  /* For sums over the output's pixels. */
  team_params teams;
  uint32_t pixels, chunk;
} window_params;

typedef struct {
  team_params teams;
  uint32_t rows, columns;
  uint32_t chunk, chunks; /* of rows, for sums down the columns */
  float epsilon;
  finish_params finish;
} norm_params;

typedef struct {
  team_params teams;
  uint32_t length, x_step, bias_step, clears_nan;
  walk_params rows;
} softmax_params;

typedef struct {
  team_params teams;
  uint32_t kind, count, classes, class_stride, soft;
  float ignored, smoothing, delta;
} loss_params;

typedef struct {
  uint64_t salt;
  uint32_t count, threshold;
} dropout_params;

/* See kernels/optimizer.h. */
typedef struct {
  uint64_t count;
  float gradient_scale, decay, keep, mean_step, square_step, square_keep, step_size,
      square_correction, eps;
} adam_params;

typedef struct {
  uint64_t count;
  float gradient_scale, rate, decay, momentum;
  uint32_t nesterov;
} sgd_params;

#endif
