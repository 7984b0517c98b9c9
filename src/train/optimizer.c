#include "train/optimizer.h"

#include <math.h>

#include "base/text.h"
#include "kernels/optimizer.h"

static ol_status check_group_setting(const ol_settings *settings, const ol_group_setting *setting,
                                     const ol_value_list *parameters) {
  OL_TRY(ol_check_applies(settings, setting->which));
  for (size_t i = 0; i < parameters->count; i++) {
    if (ol_glob_matches(setting->pattern, parameters->items[i]->name)) return NULL;
  }
  return ol_error(ORLOP_INVALID_ARGUMENT, "the group '%s' matches no weight that trains",
                  setting->pattern);
}

static ol_group group_of(const ol_settings *settings, const orlop_trainer_options *options,
                         const char *name) {
  ol_group group = {0};
  for (size_t i = 0; i < OL_COUNT(group.values); i++) group.values[i] = settings->values[i];
  for (size_t i = 0; i < options->groups.count; i++) {
    const ol_group_setting *setting = &options->groups.items[i];
    if (!ol_glob_matches(setting->pattern, name)) continue;
    group.values[setting->which] = setting->value;
    if (setting->which == OL_RATE) group.has_own_rate = true;
  }
  return group;
}

static bool are_alike(const ol_group *a, const ol_group *b) {
  for (size_t i = 0; i < OL_COUNT(a->values); i++) {
    if (a->values[i] != b->values[i]) return false;
  }
  return a->has_own_rate == b->has_own_rate;
}

static ol_status add_to_groups(ol_optimizer *o, ol_group group, size_t index) {
  if (group.values[OL_NESTEROV] != 0 && group.values[OL_MOMENTUM] == 0)
    return ol_error(ORLOP_INVALID_ARGUMENT, "'nesterov' needs a 'momentum' above 0");
  if (group.values[OL_MOMENTUM] != 0) o->state_count = 1;
  group.first = index;
  bool is_new = index == 0 || !are_alike(&group, &o->groups.items[o->groups.count - 1]);
  if (is_new && !OL_PUSH(&o->arena, o->groups, group)) return ol_out_of_memory();
  o->groups.items[o->groups.count - 1].end = index + 1;
  return NULL;
}

ol_status ol_optimizer_init(ol_optimizer *optimizer, const orlop_trainer_options *options,
                            const ol_value_list *parameters) {
  *optimizer = (ol_optimizer){.settings = options->settings};
  const ol_settings *settings = &optimizer->settings;
  OL_TRY(ol_complete_settings(&optimizer->settings));
  for (size_t i = 0; i < options->groups.count; i++)
    OL_TRY(check_group_setting(settings, &options->groups.items[i], parameters));
  for (size_t i = 0; i < parameters->count; i++)
    OL_TRY(add_to_groups(optimizer, group_of(settings, options, parameters->items[i]->name), i));
  if (settings->optimizer != OL_SGD) optimizer->state_count = 2;
  return NULL;
}

void ol_optimizer_release(ol_optimizer *optimizer) {
  for (size_t i = 0; i < OL_COUNT(optimizer->state); i++) ol_store_release(&optimizer->state[i]);
  ol_arena_release(&optimizer->arena);
}

ol_status ol_optimizer_prepare(ol_optimizer *optimizer, const ol_value_list *parameters) {
  for (size_t i = 0; i < optimizer->state_count; i++) {
    if (!optimizer->state[i].buffer) OL_TRY(ol_store_init(&optimizer->state[i], parameters));
  }
  return NULL;
}

/* The arrays start at one group. */
typedef struct {
  const ol_optimizer_kernels *kernels;
  const float *gradients;
  float *weights;
  float *state[2];
  ol_adam_step adam;
  ol_sgd_step sgd;
} update;

static void adam_range(const void *context, size_t begin, size_t end, size_t thread) {
  const update *u = context;
  u->kernels->adam(&u->adam, end - begin, u->gradients + begin, u->weights + begin,
                   u->state[0] + begin, u->state[1] + begin);
}

static void sgd_range(const void *context, size_t begin, size_t end, size_t thread) {
  const update *u = context;
  u->kernels->sgd(&u->sgd, end - begin, u->gradients + begin, u->weights + begin,
                  u->sgd.momentum != 0 ? u->state[0] + begin : NULL);
}

static ol_adam_step adam_step(const ol_optimizer *o, const double *values, double rate) {
  bool decouples = o->settings.optimizer == OL_ADAMW;
  double keep = decouples ? 1 - rate * values[OL_WEIGHT_DECAY] : 1;
  double step = (double)o->steps + 1;
  double step_size = rate / (1 - pow(values[OL_BETA1], step));
  double square_correction = 1 / sqrt(1 - pow(values[OL_BETA2], step));
  if (o->settings.adam_form != OL_ADAM_CORRECTS_MOMENTS) {
    bool corrects = o->settings.adam_form == OL_ADAM_CORRECTS_RATE;
    step_size = keep * (corrects ? step_size / square_correction : rate);
    square_correction = 1;
  }
  return (ol_adam_step){
      .decay = decouples ? 0 : (float)values[OL_WEIGHT_DECAY],
      .keep = (float)keep,
      .mean_step = (float)(1 - values[OL_BETA1]),
      .square_step = (float)(1 - values[OL_BETA2]),
      .square_keep = (float)values[OL_BETA2],
      .step_size = (float)step_size,
      .square_correction = (float)square_correction,
      .eps = (float)values[OL_EPS],
  };
}

static void update_group(const ol_optimizer *o, const ol_engine *engine, const ol_group *group,
                         const ol_store *gradients, float scale, ol_store *weights) {
  size_t first = group->first;
  update u = {engine->kernels->optimizer, gradients->tensors[first]->data,
              weights->tensors[first]->data};
  for (size_t i = 0; i < o->state_count; i++) u.state[i] = o->state[i].tensors[first]->data;

  const double *values = group->values;
  double rate = (group->has_own_rate ? values : o->settings.values)[OL_RATE] *
                values[OL_RATE_SCALE] * ol_schedule_factor(&o->settings, o->steps);
  size_t count = ol_store_offset(weights, group->end) - ol_store_offset(weights, first);
  if (o->settings.optimizer == OL_SGD) {
    u.sgd = (ol_sgd_step){scale, (float)rate, (float)values[OL_WEIGHT_DECAY],
                          (float)values[OL_MOMENTUM], values[OL_NESTEROV] != 0};
    ol_parallel_ranges(engine->pool, count, OL_TASK_ELEMENTS, sgd_range, &u);
  } else {
    u.adam = adam_step(o, values, rate);
    u.adam.gradient_scale = scale;
    ol_parallel_ranges(engine->pool, count, OL_TASK_ELEMENTS, adam_range, &u);
  }
}

double ol_clip_factor(const ol_optimizer *optimizer, double norm) {
  const double clip_epsilon = 1e-6;
  double limit = optimizer->settings.values[OL_CLIP_NORM];
  return limit > 0 ? fmin(1, limit / (norm + clip_epsilon)) : 1;
}

void ol_optimizer_step(ol_optimizer *optimizer, const ol_engine *engine, const ol_store *gradients,
                       double scale, ol_store *weights) {
  uint64_t start = ol_profile_clock(engine->profile);
  for (size_t i = 0; i < optimizer->groups.count; i++)
    update_group(optimizer, engine, &optimizer->groups.items[i], gradients, (float)scale, weights);
  optimizer->steps++;
  ol_profile_record(engine->profile, &ol_weight_update, start);
}
