#include "train/update/optimizer.h"

#include <math.h>

#include "base/text.h"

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

ol_status ol_optimizer_prepare(ol_optimizer *optimizer, const ol_value_list *parameters,
                               const ol_engine *engine) {
  for (size_t i = 0; i < optimizer->state_count; i++) {
    if (!optimizer->state[i].buffer) OL_TRY(ol_store_init(&optimizer->state[i], parameters));
    OL_TRY(ol_store_place(&optimizer->state[i], engine));
  }
  return NULL;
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

static ol_status update_group(const ol_optimizer *o, const ol_engine *engine, const ol_group *group,
                              const ol_store *gradients, float scale, ol_store *weights) {
  const double *values = group->values;
  double rate = (group->has_own_rate ? values : o->settings.values)[OL_RATE] *
                values[OL_RATE_SCALE] * ol_schedule_factor(&o->settings, o->steps);
  const ol_store *stores[OL_UPDATE_STORES] = {weights, gradients};
  ol_command update = {o->settings.optimizer == OL_SGD ? OL_DO_SGD : OL_DO_ADAM};
  if (update.kind == OL_DO_SGD) {
    update.sgd = (ol_sgd_step){scale, (float)rate, (float)values[OL_WEIGHT_DECAY],
                               (float)values[OL_MOMENTUM], values[OL_NESTEROV] != 0};
    if (update.sgd.momentum != 0) stores[OL_FIRST_STATE_STORE] = &o->state[0];
  } else {
    update.adam = adam_step(o, values, rate);
    update.adam.gradient_scale = scale;
    for (size_t i = 0; i < o->state_count; i++) stores[OL_FIRST_STATE_STORE + i] = &o->state[i];
  }
  return ol_store_update(&update, stores, group->first, group->end, engine);
}

double ol_clip_factor(const ol_optimizer *optimizer, double norm) {
  const double clip_epsilon = 1e-6;
  double limit = optimizer->settings.values[OL_CLIP_NORM];
  return limit > 0 ? fmin(1, limit / (norm + clip_epsilon)) : 1;
}

ol_status ol_optimizer_step(ol_optimizer *optimizer, const ol_engine *engine,
                            const ol_store *gradients, double scale, ol_store *weights) {
  uint64_t start = ol_profile_clock(engine->profile);
  for (size_t i = 0; i < optimizer->groups.count; i++)
    OL_TRY(update_group(optimizer, engine, &optimizer->groups.items[i], gradients, (float)scale,
                        weights));
  optimizer->steps++;
  if (!start) return NULL;
  if (engine->device) OL_TRY(ol_device_wait(engine->device));
  ol_profile_record(engine->profile, ol_profile_update(engine->profile, engine->device), start);
  return NULL;
}
