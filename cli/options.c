#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "suggest.h"

typedef enum { SWITCH, TEXT, TEXT_LIST, POSITIVE_INT, UNSIGNED, RATE, TOLERANCE } flag_kind;

typedef struct {
  const char *name;
  const char *placeholder;
  flag_kind kind;
  size_t offset;
  unsigned commands;
  const char *help;
  const char *short_name;
} flag;

#define AT(field) offsetof(options, field)

/* In the order of the help. A flag that needs other words for another command has a second row. */
static const flag flags[] = {
    {"--data", "[NAME=]FILE", TEXT_LIST, AT(data), TRAIN | EVAL,
     "the samples; one file for each input of the model"},
    {"--labels", "FILE", TEXT, AT(labels), TRAIN | EVAL, "class indices, one-hot rows or targets"},
    {"--val-data", "[NAME=]FILE", TEXT_LIST, AT(val_data), TRAIN,
     "samples to validate on after each epoch"},
    {"--val-labels", "FILE", TEXT, AT(val_labels), TRAIN, "their labels"},
    {"--rtol", "NUMBER", TOLERANCE, AT(rtol), CHECK, "the relative tolerance (default: 1e-3)"},
    {"--atol", "NUMBER", TOLERANCE, AT(atol), CHECK, "the absolute tolerance (default: see below)"},
    {"--rewrites", "", SWITCH, AT(rewrites), CHECK, "compare a model with and without rewrites"},
    {"--input", "[NAME=]FILE", TEXT_LIST, AT(inputs), RUN | BENCH | CHECK,
     "an input; NAME may be left out if there is only one", "-i"},
    {"--value", "NAME", TEXT_LIST, AT(values), RUN,
     "compute this value instead of the outputs; repeatable"},
    {"--output", "FILE", TEXT, AT(output), TRAIN, "where to write the trained model", "-o"},
    {"--output", "FILE", TEXT, AT(output), RUN,
     "write the results: .npz, .safetensors, or .npy for one", "-o"},
    {"--shape", "[NAME=]DIMS", TEXT_LIST, AT(shapes), BENCH | CHECK,
     "the shape of a random input, such as x=1x3x224x224"},
    {"--runs", "N", POSITIVE_INT, AT(runs), BENCH, "how many runs to time (default: 2 s of them)"},
    {"--train", "", SWITCH, AT(train), BENCH, "time a training step, with random labels"},
    {"--epochs", "N", POSITIVE_INT, AT(epochs), TRAIN, "passes over the data (default: 1)"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), TRAIN | EVAL,
     "samples in a batch (default: 64)"},
    {"--batch-size", "N", POSITIVE_INT, AT(batch_size), BENCH | CHECK,
     "the size of a dynamic first dimension (default: 1)"},
    {"--loss", "NAME", TEXT, AT(loss), TRAIN | EVAL | BENCH,
     "cross_entropy or mse (default: what suits the labels)"},
    {"--value", "NAME", TEXT, AT(compared_value), TRAIN | EVAL | BENCH,
     "the value that the loss reads (default: first output)"},
    {"--optimizer", "NAME", TEXT, AT(optimizer), TRAIN | BENCH, "adamw or sgd (default: adamw)"},
    {"--lr", "RATE", RATE, AT(lr), TRAIN | BENCH, "the learning rate (default: 0.001)"},
    {"--trainable", "PATTERN", TEXT_LIST, AT(trainable), TRAIN | BENCH,
     "train only weights that match, as in 'fc.*'; repeatable"},
    {"--seed", "N", UNSIGNED, AT(seed), TRAIN, "decides the shuffling and Dropout (default: 0)"},
    {"--seed", "N", UNSIGNED, AT(seed), BENCH | CHECK, "decides the random inputs (default: 0)"},
    {"--no-scale", "", SWITCH, AT(no_scale), TRAIN | EVAL | RUN | BENCH | CHECK,
     "leave uint8 data as 0 to 255, not scaled to [0, 1]"},
    {"--threads", "N", POSITIVE_INT, AT(threads), TRAIN | EVAL | RUN | BENCH | CHECK,
     "how many threads to use (default: one for each CPU)"},
};

static _Noreturn void fail_unknown(const command *chosen, const char *name) {
  suggestion guess = {name};
  for (const flag *f = flags; f < flags + COUNT(flags); f++) {
    if (f->commands & chosen->id) suggestion_offer(&guess, f->name);
  }
  suggestion_offer(&guess, "--help");
  if (guess.best && strlen(name) > 2) {
    fail_usage(chosen->name, "%s has no flag '%s'; did you mean '%s'?", chosen->name, name,
               guess.best);
  }
  fail_usage(chosen->name, "%s has no flag '%s'", chosen->name, name);
}

static const flag *find_flag(const command *chosen, const char *name) {
  for (const flag *f = flags; f < flags + COUNT(flags); f++) {
    if (!(f->commands & chosen->id)) continue;
    if (strcmp(f->name, name) == 0) return f;
    if (f->short_name && strcmp(f->short_name, name) == 0) return f;
  }
  fail_unknown(chosen, name);
}

static uint64_t parse_whole(const options *given, const flag *f, const char *text, uint64_t least,
                            uint64_t most) {
  char *end;
  errno = 0;
  unsigned long long number = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || number < least) {
    fail_usage(given->command, "%s takes a whole number of at least %d, not '%s'", f->name,
               (int)least, text);
  }
  if (errno || number > most) fail_usage(given->command, "%s %s is too large", f->name, text);
  return number;
}

static double parse_real(const options *given, const flag *f, const char *text) {
  char *end;
  double number = strtod(text, &end);
  bool zero_allowed = f->kind == TOLERANCE;
  if (*end || !isfinite(number) || number < 0 || (number == 0 && !zero_allowed)) {
    fail_usage(given->command, "%s takes a number %s 0, not '%s'", f->name,
               zero_allowed ? "of at least" : "above", text);
  }
  return number;
}

void string_list_add(string_list *list, const char *item) {
  list->items = (const char **)reallocate((void *)list->items, (list->count + 1) * sizeof item);
  list->items[list->count++] = item;
}

static void store(options *given, const flag *f, const char *text) {
  void *field = (char *)given + f->offset;
  switch (f->kind) {
    case SWITCH:
      *(bool *)field = true;
      break;
    case TEXT:
      *(const char **)field = text;
      break;
    case TEXT_LIST:
      string_list_add(field, text);
      break;
    case POSITIVE_INT:
      *(int *)field = (int)parse_whole(given, f, text, 1, INT_MAX);
      break;
    case UNSIGNED:
      *(uint64_t *)field = parse_whole(given, f, text, 0, UINT64_MAX);
      break;
    case RATE:
    case TOLERANCE:
      *(double *)field = parse_real(given, f, text);
      break;
  }
}

/* Takes "--name", "--name value" or "--name=value". Returns how many arguments that was. */
static size_t parse_flag(const command *chosen, char *const *arguments, options *given) {
  char name[64];
  size_t length = strcspn(arguments[0], "=");
  snprintf(name, sizeof name, "%.*s", (int)length, arguments[0]);
  const flag *f = find_flag(chosen, name);

  bool attached = arguments[0][length] == '=';
  if (f->kind == SWITCH) {
    if (attached) fail_usage(chosen->name, "%s takes no value", name);
    store(given, f, "");
    return 1;
  }
  const char *value = attached ? arguments[0] + length + 1 : arguments[1];
  if (!value || !*value || (!attached && strncmp(value, "--", 2) == 0)) {
    fail_usage(chosen->name, "%s needs a value: %s %s", name, name, f->placeholder);
  }
  store(given, f, value);
  return attached ? 1 : 2;
}

options options_parse(const command *chosen, char *const *arguments) {
  options given = {.command = chosen->name,
                   .epochs = 1,
                   .optimizer = "adamw",
                   .lr = 1e-3,
                   .rtol = -1,
                   .atol = -1};
  while (*arguments) {
    if (**arguments == '-') {
      arguments += parse_flag(chosen, arguments, &given);
    } else if (given.model && chosen->id != CHECK) {
      fail_usage(chosen->name, "unexpected '%s' after the model '%s'", *arguments, given.model);
    } else {
      string_list_add(&given.paths, *arguments++);
      given.model = given.paths.items[0];
    }
  }
  const char *operand = chosen->id == CHECK && !given.rewrites ? "a folder" : "a model";
  if (!given.model) fail_usage(chosen->name, "%s needs %s", chosen->name, operand);
  return given;
}

void options_release(options *given) {
  free((void *)given->paths.items);
  for (const flag *f = flags; f < flags + COUNT(flags); f++) {
    if (f->kind != TEXT_LIST) continue;
    string_list *list = (string_list *)((char *)given + f->offset);
    free((void *)list->items);
    *list = (string_list){0};
  }
}

bool is_help_flag(const char *argument) {
  return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void print_flag(const flag *f) {
  char usage[64];
  snprintf(usage, sizeof usage, "%s%s%s %s", f->short_name ? f->short_name : "",
           f->short_name ? ", " : "", f->name, f->placeholder);
  say("  %-24s %s\n", usage, f->help);
}

void print_help(const command *chosen) {
  say("Usage: orlop %s %s\n\n%s.\n\nFlags:\n", chosen->name, chosen->usage, chosen->summary);
  for (const flag *f = flags; f < flags + COUNT(flags); f++) {
    if (f->commands & chosen->id) print_flag(f);
  }
  print_flag(&(flag){"--help", "", .help = "show this help", .short_name = "-h"});
  say("\n%s", chosen->details);
}
