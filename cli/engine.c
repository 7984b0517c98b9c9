#include "engine.h"

#include "console.h"

orlop_model *open_model(const options *given) {
  orlop_model *model;
  check(orlop_model_load(given->model, &model));
  return model;
}

orlop_session_options *session_options(const options *given) {
  orlop_session_options *settings;
  check(orlop_session_options_create(&settings));
  check(orlop_session_options_set_threads(settings, given->threads));
  return settings;
}

orlop_session *open_session(const orlop_model *model, const options *given) {
  orlop_session_options *settings = session_options(given);
  orlop_session *session;
  check(orlop_session_create(model, settings, &session));
  orlop_session_options_release(settings);
  return session;
}

orlop_trainer *open_trainer(const orlop_model *model, const options *given, const objective *goal) {
  orlop_trainer_options *training;
  check(orlop_trainer_options_create(&training));
  check(orlop_trainer_options_add_loss(training, objective_loss(goal), goal->value, NULL));
  check(orlop_trainer_options_set_optimizer(training, given->optimizer));
  check(orlop_trainer_options_set_hyperparameter(training, "lr", given->lr));
  check(orlop_trainer_options_set_seed(training, given->seed));
  for (size_t i = 0; i < given->trainable.count; i++) {
    check(orlop_trainer_options_add_trainable(training, given->trainable.items[i]));
  }

  orlop_session_options *settings = session_options(given);
  orlop_trainer *trainer;
  check(orlop_trainer_create(model, training, settings, &trainer));
  orlop_session_options_release(settings);
  orlop_trainer_options_release(training);
  return trainer;
}

orlop_batch *trainer_batch(const feed *inputs, orlop_tensor *labels) {
  orlop_batch *made;
  check(orlop_batch_create(&made));
  for (size_t i = 0; i < inputs->count; i++)
    check(orlop_batch_set_input(made, inputs->names[i], inputs->tensors[i]));
  check(orlop_batch_set_labels(made, 0, labels));
  return made;
}

void print_trainer(const orlop_trainer *trainer, const options *given) {
  size_t tensors = orlop_trainer_parameter_count(trainer);
  size_t parameters = 0;
  for (size_t i = 0; i < tensors; i++) {
    shape weight = shape_of_value(orlop_trainer_parameter(trainer, i));
    parameters += shape_count(&weight);
  }
  say_field("optimizer", "%s, learning rate %g\n", given->optimizer, given->lr);
  say_field("trainable", "%zu parameter%s in %zu tensor%s\n", parameters, plural(parameters),
            tensors, plural(tensors));
}

void print_threads(int threads) {
  const char *isa;
  check(orlop_isa(&isa));
  say_field("threads", "%d (%s)\n", threads, isa);
}
