/* Defines a small convolutional network, trains it on Fashion-MNIST, saves it as a plain .onnx
 * file, loads that file again and measures its accuracy.
 *
 *   fashion_mnist /usr/share/datasets/fashion-mnist cnn.onnx */
#include <math.h>
#include <orlop.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10, BATCH = 64, EPOCHS = 2, SEED = 1 };

static const char *const input_name = "image";
static const char *const output_name = "logits";

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "fashion_mnist: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(orlop_status *status) {
  if (status) fail(orlop_status_message(status));
}

/* ---- The network. Values are known by name; errors wait for orlop_builder_finish. ---- */

static void add_op(orlop_builder *b, const char *op, const char *in, const char *out) {
  orlop_builder_add_node(b, op, NULL, &in, 1, &out, 1);
}

/* A node with a weight of shape `dims` and a bias, which start as PyTorch's would. */
static void add_layer(orlop_builder *b, const char *op, const char *in, const char *out,
                      const int64_t *dims, size_t rank) {
  char weight[32];
  char bias[32];
  snprintf(weight, sizeof weight, "%s.weight", out);
  snprintf(bias, sizeof bias, "%s.bias", out);
  float fan_in = 1;
  for (size_t i = 1; i < rank; i++) fan_in *= (float)dims[i];
  orlop_builder_set_random_initializer(b, weight, dims, rank, 1 / sqrtf(fan_in), SEED);
  orlop_builder_set_random_initializer(b, bias, dims, 1, 1 / sqrtf(fan_in), SEED);
  orlop_builder_add_node(b, op, NULL, (const char *[]){in, weight, bias}, 3, &out, 1);
}

static void add_conv(orlop_builder *b, const char *in, const char *out, int from, int to) {
  add_layer(b, "Conv", in, out, (int64_t[]){to, from, 3, 3}, 4);
  orlop_builder_set_ints(b, "pads", (int64_t[]){1, 1, 1, 1}, 4);
}

static void add_linear(orlop_builder *b, const char *in, const char *out, int from, int to) {
  add_layer(b, "Gemm", in, out, (int64_t[]){to, from}, 2);
  orlop_builder_set_int(b, "transB", 1);
}

static void add_pool(orlop_builder *b, const char *in, const char *out) {
  add_op(b, "MaxPool", in, out);
  orlop_builder_set_ints(b, "kernel_shape", (int64_t[]){2, 2}, 2);
  orlop_builder_set_ints(b, "strides", (int64_t[]){2, 2}, 2);
}

static orlop_model *define_network(void) {
  orlop_builder *b;
  check(orlop_builder_create(/*opset=*/17, &b));
  orlop_builder_add_input(b, input_name, ORLOP_FLOAT32, (int64_t[]){-1, 1, SIDE, SIDE},
                          (const char *[4]){"batch"}, 4);
  add_conv(b, input_name, "conv1", 1, 32);
  add_op(b, "Relu", "conv1", "relu1");
  add_pool(b, "relu1", "pool1");
  add_conv(b, "pool1", "conv2", 32, 64);
  add_op(b, "Relu", "conv2", "relu2");
  add_pool(b, "relu2", "pool2");
  add_op(b, "Flatten", "pool2", "flat");
  add_linear(b, "flat", "hidden", 64 * 7 * 7, 128);
  add_op(b, "Relu", "hidden", "features");
  add_linear(b, "features", output_name, 128, CLASSES);
  orlop_builder_add_output(b, output_name);

  orlop_model *model;
  check(orlop_builder_finish(b, &model));
  orlop_builder_release(b);
  return model;
}

/* ---- The data: a byte for each pixel, and one for each label. ---- */

typedef struct {
  orlop_tensor *images, *labels;
  size_t count;
} dataset;

static orlop_tensor *load_bytes(const char *folder, const char *part, const char *kind) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part, kind);
  orlop_tensor *tensor;
  check(orlop_tensor_load(path, &tensor));
  if (orlop_tensor_dtype(tensor) != ORLOP_UINT8) fail("this is not Fashion-MNIST");
  return tensor;
}

static dataset load(const char *folder, const char *part) {
  dataset set = {load_bytes(folder, part, "images-idx3"), load_bytes(folder, part, "labels-idx1")};
  set.count = orlop_tensor_count(set.labels);
  if (orlop_tensor_count(set.images) != set.count * PIXELS) fail("this is not Fashion-MNIST");
  return set;
}

static void unload(dataset *set) {
  orlop_tensor_release(set->images);
  orlop_tensor_release(set->labels);
}

/* Fills a batch with the samples that the training loop asks for, with pixels in [0, 1]. */
static orlop_answer fill_batch(void *user, const uint64_t *samples, size_t count,
                               orlop_batch *batch) {
  const dataset *set = user;
  int64_t dims[] = {(int64_t)count, 1, SIDE, SIDE};
  orlop_tensor *x, *y;
  check(orlop_tensor_create(ORLOP_FLOAT32, dims, 4, NULL, &x));
  check(orlop_tensor_create(ORLOP_INT64, dims, 1, NULL, &y));

  const uint8_t *all_pixels = orlop_tensor_data(set->images);
  const uint8_t *all_labels = orlop_tensor_data(set->labels);
  float *pixels = orlop_tensor_mutable_data(x);
  int64_t *labels = orlop_tensor_mutable_data(y);
  for (size_t i = 0; i < count; i++) {
    const uint8_t *image = all_pixels + samples[i] * PIXELS;
    for (size_t p = 0; p < PIXELS; p++) *pixels++ = (float)image[p] / 255;
    labels[i] = all_labels[samples[i]];
  }
  check(orlop_batch_set_input(batch, input_name, x));
  check(orlop_batch_set_labels(batch, 0, y));
  orlop_tensor_release(x);
  orlop_tensor_release(y);
  return ORLOP_CONTINUE;
}

/* ---- Training and testing. ---- */

static orlop_answer print_epoch(void *user, const orlop_progress *progress) {
  printf("epoch %d/%d: loss %.4f\n", (int)progress->epoch, EPOCHS, progress->loss);
  fflush(stdout);
  return ORLOP_CONTINUE;
}

static orlop_model *train(const orlop_model *model, dataset *set) {
  orlop_trainer *trainer; /* by default, cross-entropy and AdamW at 1e-3 */
  check(orlop_trainer_create(model, NULL, NULL, &trainer));
  orlop_fit fit = {.size = sizeof fit,
                   .epochs = EPOCHS,
                   .training_samples = set->count,
                   .batch_size = BATCH,
                   .shuffle = 1,
                   .next_training_batch = fill_batch,
                   .next_training_batch_user = set,
                   .after_epoch = print_epoch};
  check(orlop_trainer_fit(trainer, &fit));
  orlop_model *trained;
  check(orlop_trainer_export(trainer, NULL, 0, &trained));
  orlop_trainer_release(trainer);
  return trained;
}

static int best_class(const float *scores) {
  int best = 0;
  for (int i = 1; i < CLASSES; i++) {
    if (scores[i] > scores[best]) best = i;
  }
  return best;
}

static double accuracy(const orlop_model *model, dataset *set) {
  orlop_session *session;
  orlop_batch *batch;
  check(orlop_session_create(model, NULL, &session));
  check(orlop_batch_create(&batch));
  size_t correct = 0;
  for (uint64_t sample = 0; sample < set->count; sample++) {
    fill_batch(set, &sample, 1, batch);
    orlop_tensor *x = orlop_batch_input(batch, input_name);
    orlop_tensor *logits;
    check(orlop_session_run(session, &input_name, &x, 1, &output_name, &logits, 1));
    const int64_t *label = orlop_tensor_data(orlop_batch_labels(batch, 0));
    correct += best_class(orlop_tensor_data(logits)) == *label;
    orlop_tensor_release(logits);
  }
  orlop_batch_release(batch);
  orlop_session_release(session);
  return (double)correct / (double)set->count;
}

int main(int argc, char **argv) {
  if (argc != 3) fail("usage: fashion_mnist DATA_FOLDER OUTPUT.onnx");
  const char *folder = argv[1];
  const char *path = argv[2];
  dataset training = load(folder, "train");
  dataset test = load(folder, "t10k");

  orlop_model *network = define_network();
  printf("training on %zu images\n", training.count);
  orlop_model *trained = train(network, &training);
  check(orlop_model_save(trained, path));
  printf("wrote %s\n", path);

  orlop_model *reloaded;
  check(orlop_model_load(path, &reloaded));
  printf("test accuracy: %.2f%%\n", 100 * accuracy(reloaded, &test));

  orlop_model_release(reloaded);
  orlop_model_release(trained);
  orlop_model_release(network);
  unload(&test);
  unload(&training);
  return EXIT_SUCCESS;
}
