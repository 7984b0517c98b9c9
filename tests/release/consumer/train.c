/* A user's program: fits a line, and prints Orlop's version and what the export predicts. */
#include <orlop.h>
#include <stdio.h>
#include <stdlib.h>

static void check(orlop_status *status) {
  if (!status) return;
  fprintf(stderr, "%s\n", orlop_status_message(status));
  exit(EXIT_FAILURE);
}

static orlop_tensor *matrix(int64_t rows, int64_t columns, const float *data) {
  orlop_tensor *tensor;
  check(orlop_tensor_create(ORLOP_FLOAT32, (int64_t[]){rows, columns}, 2, data, &tensor));
  return tensor;
}

static orlop_model *define_line(void) {
  orlop_builder *builder;
  check(orlop_builder_create(/*opset=*/17, &builder));
  orlop_tensor *zeros = matrix(2, 1, NULL);
  orlop_builder_add_input(builder, "x", ORLOP_FLOAT32, (int64_t[]){2, 2}, NULL, 2);
  orlop_builder_set_initializer(builder, "w", zeros);
  orlop_builder_add_node(builder, "MatMul", NULL, (const char *[]){"x", "w"}, 2,
                         (const char *[]){"y"}, 1);
  orlop_builder_add_output(builder, "y");
  orlop_model *model;
  check(orlop_builder_finish(builder, &model));
  orlop_tensor_release(zeros);
  orlop_builder_release(builder);
  return model;
}

static orlop_model *train(const orlop_model *model, orlop_tensor *x, orlop_tensor *y) {
  orlop_trainer_options *options;
  check(orlop_trainer_options_create(&options));
  check(orlop_trainer_options_add_loss(options, "mse", NULL, NULL));
  orlop_trainer *trainer;
  check(orlop_trainer_create(model, options, NULL, &trainer));
  orlop_batch *batch;
  check(orlop_batch_create(&batch));
  check(orlop_batch_set_input(batch, "x", x));
  check(orlop_batch_set_labels(batch, 0, y));

  float loss;
  for (int step = 0; step < 2000; step++) check(orlop_trainer_step(trainer, batch, &loss, NULL));

  orlop_model *trained;
  check(orlop_trainer_export(trainer, NULL, 0, &trained));
  orlop_batch_release(batch);
  orlop_trainer_release(trainer);
  orlop_trainer_options_release(options);
  return trained;
}

int main(void) {
  orlop_tensor *x = matrix(2, 2, (float[]){1, 0, 0, 1});
  orlop_tensor *y = matrix(2, 1, (float[]){0.3f, -0.2f});
  orlop_model *model = define_line();
  orlop_model *trained = train(model, x, y);

  orlop_session *session;
  orlop_tensor *result;
  check(orlop_session_create(trained, NULL, &session));
  check(
      orlop_session_run(session, (const char *[]){"x"}, &x, 1, (const char *[]){"y"}, &result, 1));
  const float *predicted = orlop_tensor_data(result);
  printf("%s %.2f %.2f\n", orlop_version(), predicted[0], predicted[1]);

  orlop_tensor_release(result);
  orlop_session_release(session);
  orlop_model_release(trained);
  orlop_model_release(model);
  orlop_tensor_release(y);
  orlop_tensor_release(x);
  return 0;
}
