#include "training/checkpoints.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/interrupts.h"
#include "base/outputs.h"
#include "base/results.h"
#include "mpi/cluster.h"
#include "training/recipe.h"

#define SECONDS_BETWEEN_SAVES 60.0

/* A name beside the output. With `must_be_new`, one that no earlier run has taken. */
static char *default_path(const char *output, bool must_be_new) {
  char *path = format_text("%s.checkpoint", output);
  for (unsigned serial = 2; must_be_new && file_exists(path); serial++) {
    free(path);
    path = format_text("%s.%u.checkpoint", output, serial);
  }
  return path;
}

static void check_is_apart(const job *j, const char *path) {
  if (is_same_place(path, j->given.model)) fail("the checkpoint would overwrite the model");
  if (is_same_place(path, j->given.output)) fail("-o would overwrite the checkpoint '%s'", path);
  if (j->given.report && is_same_place(path, j->given.report))
    fail("--report would overwrite the checkpoint");
  job_check_kept(j, path, "the checkpoint");
}

checkpoints checkpoints_plan(const job *j) {
  if (!is_leader()) return (checkpoints){0};
  const options *given = &j->given;
  const char *resumed = given->resume && *given->resume ? given->resume : NULL;
  const char *named = given->checkpoint ? given->checkpoint : resumed;
  checkpoints c = {.is_regular = named || given->resume || given->checkpoint_steps};
  c.path = named ? format_text("%s", named) : default_path(given->output, !c.is_regular);
  check_is_apart(j, c.path);
  check_writable(c.path);

  bool goes_on_in_place = given->resume && (!resumed || is_same_place(resumed, c.path));
  if (goes_on_in_place) {
    c.source = file_exists(c.path) ? c.path : NULL;
  } else if (file_exists(c.path)) {
    fail("'%s' exists already: go on from it with --resume%s, or delete it to start anew", c.path,
         resumed ? " alone" : "");
  } else if (resumed) {
    check_is_apart(j, resumed);
    c.source = resumed;
  }
  return c;
}

void checkpoints_release(checkpoints *c) {
  free(c->path);
  free(c->changes);
}

void checkpoints_resume(checkpoints *c, job *j, const options *typed) {
  if (c->source) {
    orlop_status *status = orlop_trainer_load(j->trainer, 0, c->source);
    if (status) fail("cannot resume: %s", orlop_status_message(status));
    c->changes = recipe_reconcile(j, typed, c->source);
    history_restore(&j->past, j->trainer);
  }
  if (is_leader()) {
    recipe_record(j);
    history_store(&j->past, j->trainer);
  }
  cluster_connect(j->trainer);
  if (is_leader()) return;
  free(recipe_reconcile(j, typed, "rank 0")); /* so that a rank with other data or flags stops */
  history_restore(&j->past, j->trainer);
}

/* The caller frees it. */
static char *describe_position(const job *j) {
  uint64_t epoch;
  uint64_t offset;
  orlop_trainer_position(j->trainer, &epoch, &offset);
  if (!offset) return format_text("after %" PRIu64 " of %d epochs", epoch, j->given.epochs);
  return format_text("after sample %" PRIu64 " of epoch %" PRIu64, offset, epoch + 1);
}

void checkpoints_print(const checkpoints *c, const job *j) {
  if (!is_leader()) return;
  int steps = j->given.checkpoint_steps;
  say_field("checkpoint", "%s, ", c->path);
  if (steps) {
    say("each epoch and every %d update%s\n", steps, plural((size_t)steps));
  } else {
    say("%s\n", c->is_regular ? "each epoch and once a minute" : "only if interrupted");
  }
  if (c->source) {
    char *position = describe_position(j);
    say_field("resuming", "%s, %s\n", c->source, position);
    free(position);
    say_lines("changed", c->changes);
  } else if (j->given.resume) {
    say_field("resuming", "from the start, since there is no checkpoint yet\n");
  }
}

static void restart_period(checkpoints *c, const job *j) {
  c->saved_step = orlop_trainer_step_count(j->trainer);
  c->saved_time = now();
}

void checkpoints_start(checkpoints *c, const job *j) {
  if (is_leader()) remove_abandoned_writes(c->path);
  restart_period(c, j);
}

static void save(checkpoints *c, const job *j) {
  history_store(&j->past, j->trainer);
  check(orlop_trainer_save(j->trainer, j->given.checkpoint_frozen ? ORLOP_CHECKPOINT_FROZEN : 0,
                           c->path));
  restart_period(c, j);
}

void checkpoints_after_batch(checkpoints *c, const job *j) {
  uint64_t period = (uint64_t)j->given.checkpoint_steps;
  uint64_t step = orlop_trainer_step_count(j->trainer);
  bool is_due = period ? step != c->saved_step && step % period == 0
                       : now() - c->saved_time >= SECONDS_BETWEEN_SAVES;
  uint64_t offset;
  orlop_trainer_position(j->trainer, NULL, &offset);
  bool ends_epoch = offset == job_epoch_samples(j); /* which is about to be saved anyway */
  if (c->is_regular && is_due && !ends_epoch) save(c, j);
}

void checkpoints_after_epoch(checkpoints *c, const job *j) {
  if (c->is_regular) save(c, j);
}

static void save_and_advise(checkpoints *c, const job *j, const char *event) {
  save(c, j);
  char *position = describe_position(j);
  say_aside("%s %s, and saved '%s'", event, position, c->path);
  free(position);
  if (j->given.resume && (!c->source || c->source == c->path)) {
    say_aside("to go on, run the same command again");
  } else {
    say_aside("to go on, run the same command with --resume '%s'", c->path);
  }
}

void checkpoints_after_interrupt(checkpoints *c, const job *j) {
  if (is_leader()) save_and_advise(c, j, "interrupted");
  cluster_sum(&(double){0}, 1); /* a launcher ends all ranks once the first has gone */
  put_bool("interrupted", true);
  results_finish();
  fflush(stdout);
  exit_interrupted();
}

void checkpoints_after_failure(checkpoints *c, const job *j, const char *problem) {
  if (is_leader() && orlop_trainer_step_count(j->trainer) > c->saved_step)
    save_and_advise(c, j, "stopped");
  fail("%s", problem);
}
