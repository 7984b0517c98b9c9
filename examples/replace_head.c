/* Gives a classifier a new, untrained last layer for another number of classes. That layer can then
 * be trained alone:
 *
 *   replace_head resnet18.onnx 5 flowers.onnx
 *   orlop train flowers.onnx --trainable 'new_head.*' --data x.npy --labels y.npy -o tuned.onnx */
#include <math.h>
#include <orlop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "replace_head: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(orlop_status *status) {
  if (status) fail(orlop_status_message(status));
}

/* PyTorch exports a classifier's last nn.Linear as the Gemm that writes the output. */
static const orlop_node *find_head(const orlop_model *model, const char *output) {
  for (size_t i = 0; i < orlop_model_node_count(model); i++) {
    const orlop_node *node = orlop_model_node(model, i);
    if (strcmp(orlop_node_op_type(node), "Gemm") != 0) continue;
    if (strcmp(orlop_node_output(node, 0), output) == 0) return node;
  }
  fail("the model's first output does not come from a Gemm");
}

/* The old weight holds one number for each feature and class, whichever way it is transposed. */
static int64_t count_features(const orlop_model *model, const orlop_node *head) {
  int64_t old_classes = orlop_value_dim(orlop_model_output(model, 0), 1);
  if (old_classes < 1) fail("the model does not say how many classes it has");
  orlop_tensor *weight;
  check(orlop_model_read_initializer(model, orlop_node_input(head, 1), &weight));
  int64_t features = (int64_t)orlop_tensor_count(weight) / old_classes;
  orlop_tensor_release(weight);
  return features;
}

int main(int argc, char **argv) {
  if (argc != 4) fail("usage: replace_head MODEL.onnx CLASSES OUTPUT.onnx");
  char *end;
  int64_t classes = strtoll(argv[2], &end, 10);
  if (*end || classes < 1) fail("CLASSES must be a whole number above 0");

  orlop_model *model;
  check(orlop_model_load(argv[1], &model));
  check(orlop_model_check(model));
  if (orlop_model_output_count(model) == 0) fail("the model has no outputs");
  const char *output = orlop_value_name(orlop_model_output(model, 0));
  const orlop_node *head = find_head(model, output);
  int64_t features = count_features(model, head);

  /* The old head's weights are dropped once nothing reads them. */
  orlop_builder *b;
  check(orlop_builder_from_model(model, &b));
  orlop_builder_remove_output(b, output);
  orlop_builder_remove_producer(b, output);

  const char *inputs[] = {orlop_node_input(head, 0), "new_head.weight", "new_head.bias"};
  int64_t dims[] = {classes, features};
  float bound = 1 / sqrtf((float)features);
  orlop_builder_set_random_initializer(b, inputs[1], dims, 2, bound, /*seed=*/0);
  orlop_builder_set_random_initializer(b, inputs[2], dims, 1, bound, /*seed=*/0);
  orlop_builder_add_node(b, "Gemm", "new_head", inputs, 3, &output, 1);
  orlop_builder_set_int(b, "transB", 1);
  orlop_builder_add_output(b, output);

  orlop_model *edited;
  check(orlop_builder_finish(b, &edited));
  check(orlop_model_save(edited, argv[3]));
  printf("wrote %s, whose head maps %lld features to %lld classes\n", argv[3], (long long)features,
         (long long)classes);

  orlop_model_release(edited);
  orlop_builder_release(b);
  orlop_model_release(model);
  return EXIT_SUCCESS;
}
