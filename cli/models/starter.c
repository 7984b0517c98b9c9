#include "models/starter.h"

#include <math.h>
#include <stdio.h>

#include "base/console.h"

#define OPSET 17
#define DENSE_WIDTH 128
#define FIRST_CHANNELS 32
#define MOST_CHANNELS 256

/* By default, convolutions go on until no side is longer than this. */
#define LAST_SIDE 8

typedef struct {
  char text[48];
} name;

typedef struct {
  orlop_builder *builder;
  uint64_t seed;
  name value;    /* the latest */
  int64_t width; /* its features, or channels */
} network;

static name name_of(const char *layer, int number, const char *suffix) {
  name made;
  snprintf(made.text, sizeof made.text, "%.24s%.0d%s", layer, number, suffix);
  return made;
}

static network start(const starter *s) {
  network n = {.seed = s->seed, .value = {"x"}};
  shape batch = shape_of_batch(s->sample, 1);
  batch.dims[0] = DYNAMIC;
  check(orlop_builder_create(OPSET, &n.builder));
  orlop_builder_add_input(n.builder, n.value.text, ORLOP_FLOAT32, batch.dims,
                          (const char *[MAX_RANK]){"batch"}, (size_t)batch.rank);
  return n;
}

static void add_function(network *n, const char *op_type, name output) {
  orlop_builder_add_node(n->builder, op_type, output.text, (const char *[]){n->value.text}, 1,
                         (const char *[]){output.text}, 1);
  n->value = output;
}

/* The weights start as PyTorch's do. */
static void add_layer(network *n, const char *op_type, name output, shape weights) {
  name weight = name_of(output.text, 0, ".weight"), bias = name_of(output.text, 0, ".bias");
  shape one_filter = shape_of_sample(weights);
  float bound = 1 / sqrtf((float)shape_count(&one_filter));
  orlop_builder_set_random_initializer(n->builder, weight.text, weights.dims, (size_t)weights.rank,
                                       bound, n->seed);
  orlop_builder_set_random_initializer(n->builder, bias.text, weights.dims, 1, bound, n->seed);
  orlop_builder_add_node(n->builder, op_type, output.text,
                         (const char *[]){n->value.text, weight.text, bias.text}, 3,
                         (const char *[]){output.text}, 1);
  n->value = output;
  n->width = weights.dims[0];
}

static void add_dense(network *n, name output, int64_t width) {
  add_layer(n, "Gemm", output, (shape){ORLOP_FLOAT32, 2, {width, n->width}});
  orlop_builder_set_int(n->builder, "transB", 1);
}

static orlop_model *finish(network *n, shape features, shape widths, int64_t outputs) {
  if (features.rank != 1) add_function(n, "Flatten", name_of("flat", 0, ""));
  n->width = (int64_t)shape_count(&features);
  for (int i = 1; i <= widths.rank; i++) {
    add_dense(n, name_of("dense", i, ""), widths.dims[i - 1]);
    add_function(n, "Relu", name_of("dense", i, ".relu"));
  }
  add_dense(n, name_of("scores", 0, ""), outputs);
  orlop_builder_add_output(n->builder, n->value.text);
  orlop_model *model;
  check(orlop_builder_finish(n->builder, &model));
  orlop_builder_release(n->builder);
  return model;
}

orlop_model *starter_mlp(starter s) {
  network n = start(&s);
  shape usual = {.rank = 2, .dims = {DENSE_WIDTH, DENSE_WIDTH / 2}};
  return finish(&n, s.sample, s.widths.rank ? s.widths : usual, s.outputs);
}

static shape usual_channels(int64_t longest_side) {
  shape widths = {0};
  for (int64_t width = FIRST_CHANNELS;
       widths.rank == 0 || (longest_side > LAST_SIDE && widths.rank < MAX_RANK);
       longest_side /= 2, width = MIN(2 * width, MOST_CHANNELS)) {
    widths.dims[widths.rank++] = width;
  }
  return widths;
}

orlop_model *starter_cnn(starter s) {
  network n = start(&s);
  shape features = s.sample;
  int64_t *sides = features.dims + 1;
  shape widths = s.widths.rank ? s.widths : usual_channels(MAX(sides[0], sides[1]));
  for (int i = 1; i <= widths.rank; i++) {
    shape filters = {ORLOP_FLOAT32, 4, {widths.dims[i - 1], features.dims[0], 3, 3}};
    add_layer(&n, "Conv", name_of("conv", i, ""), filters);
    orlop_builder_set_ints(n.builder, "pads", (int64_t[]){1, 1, 1, 1}, 4);
    add_function(&n, "Relu", name_of("conv", i, ".relu"));
    add_function(&n, "MaxPool", name_of("conv", i, ".pool"));
    const int64_t window[] = {MIN(sides[0], 2), MIN(sides[1], 2)};
    orlop_builder_set_ints(n.builder, "kernel_shape", window, 2);
    orlop_builder_set_ints(n.builder, "strides", window, 2);
    features = (shape){ORLOP_FLOAT32, 3, {n.width, sides[0] / window[0], sides[1] / window[1]}};
  }
  return finish(&n, features, (shape){.rank = 1, .dims = {DENSE_WIDTH}}, s.outputs);
}
