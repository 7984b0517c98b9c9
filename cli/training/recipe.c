#include "training/recipe.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "arguments/flags.h"
#include "base/console.h"
#include "base/format.h"

/* These names, and the wording of the entries, are part of the checkpoints' format. */
#define PREFIX "orlop.train."
#define EPOCHS PREFIX "epochs"
#define STEPS PREFIX "steps"
#define RATE PREFIX "lr"

/* Takes one entry that must stay, and its text. */
typedef void entry_fn(const job *j, const char *property, const char *text, char **findings);

static void visit(const job *j, entry_fn *take, char **findings, const char *name, char *text) {
  char *property = format_text(PREFIX "%s", name), *valid = valid_text(text);
  take(j, property, valid, findings);
  free(valid);
  free(property);
  free(text);
}

static void visit_all(const job *j, entry_fn *take, char **findings) {
  const dataset *set = &j->training;
  visit(j, take, findings, "samples", format_text("%zu samples", set->count));
  visit(j, take, findings, "data",
        format_text("data with the fingerprint %016" PRIx64, dataset_fingerprint(set)));
  visit(j, take, findings, "batch-size", format_text("--batch-size %zu", j->batch_size));
  char *losses = NULL;
  for (const objective *goal = j->goals.terms; goal < j->goals.terms + j->goals.count; goal++) {
    append_text(&losses, "%s--loss %s --value '%s'", losses ? " " : "", goal->loss, goal->value);
  }
  visit(j, take, findings, "loss", losses);
  char *classes, *preprocessing;
  preparation_write(&j->prepared, &classes, &preprocessing);
  visit(j, take, findings, "classes",
        format_text("the classes %.2000s", classes ? classes : "unnamed"));
  visit(j, take, findings, "preprocessing",
        format_text("the preprocessing %.2000s", preprocessing ? preprocessing : "of arrays"));
  free(classes);
  free(preprocessing);
  for (const flag *f = flags; f->name; f++) {
    if (f->must_stay) visit(j, take, findings, f->name + strlen("--"), flag_as_given(f, &j->given));
  }
}

static void store_text(const job *j, const char *property, const char *text, char **findings) {
  (void)findings;
  orlop_tensor *value;
  check(orlop_tensor_create_strings(NULL, 0, &text, NULL, &value));
  check(orlop_trainer_set_property(j->trainer, property, value));
  orlop_tensor_release(value);
}

static void store_number(const job *j, const char *property, double number) {
  orlop_tensor *value;
  check(orlop_tensor_create(ORLOP_FLOAT64, NULL, 0, &number, &value));
  check(orlop_trainer_set_property(j->trainer, property, value));
  orlop_tensor_release(value);
}

void recipe_record(const job *j) {
  visit_all(j, store_text, NULL);
  store_number(j, EPOCHS, j->given.epochs);
  store_number(j, STEPS, j->given.steps);
  store_number(j, RATE, j->given.lr);
}

static void compare_text(const job *j, const char *property, const char *text, char **findings) {
  const char *stored = orlop_tensor_string(orlop_trainer_property(j->trainer, property), 0, NULL);
  if (!stored || strcmp(stored, text) == 0) return;
  append_text(findings, "\n  it had %s, but this has %s", stored, text);
}

/* 0 unless the property is a number in (0, INT_MAX]. */
static double stored_number(const job *j, const char *property) {
  const orlop_tensor *value = orlop_trainer_property(j->trainer, property);
  if (orlop_tensor_dtype(value) != ORLOP_FLOAT64 || orlop_tensor_count(value) != 1) return 0;
  double number = *(const double *)orlop_tensor_data(value);
  return number > 0 && number <= INT_MAX ? number : 0;
}

static void settle_rate(job *j, const options *typed, char **changes) {
  double before = stored_number(j, RATE);
  if (typed->lr == 0) j->given.lr = before;
  if (before != j->given.lr) {
    append_text(changes, "--lr was %g, and is %g from here on.\n", before, j->given.lr);
  }
  check(orlop_trainer_set_rate(j->trainer, j->given.lr));
}

static void settle_steps(job *j, const options *typed, char **changes) {
  int before = (int)stored_number(j, STEPS);
  if (!typed->epochs && !typed->steps) j->given.steps = before;
  if (before == j->given.steps) return;
  append_text(changes, "--steps was %d, and is now %d; 0 means no limit.\n", before,
              j->given.steps);
}

static void settle_epochs(job *j, const options *typed, const char *path, char **changes) {
  int before = (int)stored_number(j, EPOCHS);
  if (!typed->epochs && !typed->steps) j->given.epochs = before;
  uint64_t epoch;
  uint64_t offset;
  orlop_trainer_position(j->trainer, &epoch, &offset);
  uint64_t begun = epoch + (offset > 0);
  if (begun > (uint64_t)j->given.epochs) {
    fail("cannot resume from '%s': it has reached epoch %" PRIu64 ", but --epochs is %d in all",
         path, begun, j->given.epochs);
  }
  if (before == j->given.epochs) return;
  bool ends_at_zero = !strcmp(j->given.schedule, "linear") || !strcmp(j->given.schedule, "cosine");
  append_text(changes, "--epochs was %d, and is now %d%s.\n", before, j->given.epochs,
              ends_at_zero ? ", which moves the end of the schedule" : "");
}

char *recipe_reconcile(job *j, const options *typed, const char *path) {
  if (stored_number(j, EPOCHS) < 1 || stored_number(j, RATE) == 0) {
    fail("cannot resume from '%s': it is a checkpoint, but not one of 'orlop train'", path);
  }
  char *differences = NULL;
  visit_all(j, compare_text, &differences);
  if (differences) {
    fail(
        "cannot resume from '%s', which is of another run:%s\n"
        "Give the same flags and data as then, or name another checkpoint to start anew.",
        path, differences);
  }
  char *changes = NULL;
  settle_rate(j, typed, &changes);
  settle_steps(j, typed, &changes);
  settle_epochs(j, typed, path, &changes);
  return changes;
}
