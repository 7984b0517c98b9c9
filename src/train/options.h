/* A trainer's options, as a user gave them. Zeroed options are the defaults. */
#ifndef OL_TRAIN_OPTIONS_H
#define OL_TRAIN_OPTIONS_H

#include "graph/model.h"
#include "ops/loss/loss.h"
#include "train/update/settings.h"

typedef OL_LIST(const char *) ol_patterns;

/* An OL_REPORTED term adds nothing to the loss, and is only among the predictions. */
typedef enum { OL_BUILT_IN, OL_IN_MODEL, OL_EXTERNAL, OL_FROM_GRAPH, OL_REPORTED } ol_loss_source;

struct orlop_loss {
  ol_loss_source source;
  ol_loss built_in;   /* holds a reference to its class weights */
  ol_model *graph;    /* a reference */
  const char *output; /* NULL for the default */
  double weight;
};

typedef struct {
  const char *pattern;
  ol_hyperparameter which;
  double value;
} ol_group_setting;

typedef struct {
  const char *pattern;
  const char *to; /* NULL for the equal weight */
} ol_tie;

typedef struct {
  const char *pattern;
  int64_t rank;
  float scale;
} ol_lora_target;

struct orlop_trainer_options {
  ol_arena arena;
  OL_LIST(orlop_loss *) losses;
  ol_settings settings;
  OL_LIST(ol_group_setting) groups;
  ol_patterns trainable, frozen, stopped, untied;
  OL_LIST(ol_tie) ties;
  OL_LIST(ol_lora_target) lora_targets;
  orlop_adapter *adapter; /* a reference, or NULL */
  float lora_dropout;
  uint64_t seed;
  bool recomputes;
};

#endif
