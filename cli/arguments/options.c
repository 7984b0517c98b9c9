#include "arguments/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments/flags.h"
#include "base/console.h"
#include "base/files.h"
#include "base/suggest.h"

static _Noreturn void fail_unknown(const command *chosen, const char *name) {
  suggestion guess = {name};
  for (const flag *f = flags; f->name; f++) {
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
  for (const flag *f = flags; f->name; f++) {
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
  bool zero_allowed = f->kind == REAL;
  if (*end || end == text || !isfinite(number) || number < 0 || (number == 0 && !zero_allowed)) {
    fail_usage(given->command, "%s takes a number %s 0, not '%s'", f->name,
               zero_allowed ? "of at least" : "above", text);
  }
  return number;
}

/* What "kB", "MiB", "G" and the like multiply by; 0 if the text is no unit. */
static double unit_size(const char *unit) {
  static const char prefixes[] = "KMGT";
  if (!*unit || strcmp(unit, "B") == 0) return 1;
  const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
  if (!prefix) return 0;
  double power = (double)(prefix - prefixes + 1);
  if (strcmp(unit + 1, "iB") == 0) return pow(1024, power);
  return !unit[1] || strcmp(unit + 1, "B") == 0 ? pow(1000, power) : 0;
}

static uint64_t parse_bytes(const options *given, const flag *f, const char *text) {
  char *unit;
  double bytes = strtod(text, &unit);
  bytes *= unit_size(unit);
  if (!(bytes >= 1 && bytes < (double)SIZE_MAX)) {
    fail_usage(given->command, "%s takes a size such as 500MB or 2GiB, not '%s'", f->name, text);
  }
  return (uint64_t)bytes;
}

double parse_number(const options *given, const char *flag_name, const char *text) {
  return parse_real(given, &(flag){flag_name, .kind = REAL}, text);
}

shape parse_dims(const options *given, const char *flag_name, const char *text,
                 const char *example) {
  shape parsed = {0};
  for (const char *next = text; parsed.rank < MAX_RANK && isdigit((unsigned char)*next);) {
    char *end;
    errno = 0;
    parsed.dims[parsed.rank++] = strtoll(next, &end, 10);
    if (!errno && *end == '\0') return parsed;
    if (errno || *end != 'x') break;
    next = end + 1;
  }
  fail_usage(given->command, "%s takes dimensions such as %s, not '%s'", flag_name, example, text);
}

const char *after_name(const char *argument, const char *name) {
  size_t length = strlen(name);
  bool is_named = strncmp(argument, name, length) == 0 && argument[length] == '=';
  return is_named ? argument + length + 1 : NULL;
}

static const char *parse_choice(const options *given, const flag *f, const char *text) {
  string_list choices = split_at_commas(f->choices);
  if (string_list_find(&choices, text) == choices.count) {
    fail_usage(given->command, "%s is one of %s, not '%s'", f->name, string_list_describe(&choices),
               text);
  }
  string_list_free(&choices);
  return text;
}

static const char *parse_integer(const options *given, const flag *f, const char *text) {
  char *end;
  long long number = strtoll(text, &end, 10);
  if (*end || number < INT_MIN || number > INT_MAX) {
    fail_usage(given->command, "%s takes a whole number, not '%s'", f->name, text);
  }
  return text;
}

static void store(options *given, const flag *f, const char *text) {
  void *field = (char *)given + f->offset;
  switch (f->kind) {
    case SWITCH:
      *(bool *)field = true;
      break;
    case TEXT:
    case OPTIONAL_TEXT:
      *(const char **)field = text;
      break;
    case CHOICE:
      *(const char **)field = parse_choice(given, f, text);
      break;
    case INTEGER:
      *(const char **)field = parse_integer(given, f, text);
      break;
    case SHARE:
      *(double *)field = parse_real(given, f, text);
      if (*(double *)field >= 1)
        fail_usage(given->command, "%s takes a share below 1, not '%s'", f->name, text);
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
    case BYTES:
      *(uint64_t *)field = parse_bytes(given, f, text);
      break;
    case POSITIVE_REAL:
    case REAL:
      *(double *)field = parse_real(given, f, text);
      break;
  }
}

/* Whether the argument after a flag that can stand alone is that flag's value. */
static bool belongs_to_flag(const options *given, const char *next) {
  return next && *next != '-' && (given->model || !has_extension(next, ".onnx"));
}

/* Takes "--name", "--name value" or "--name=value". Returns how many arguments that was. */
static size_t parse_flag(const command *chosen, char *const *arguments, options *given) {
  char name[64];
  size_t length = strcspn(arguments[0], "=");
  snprintf(name, sizeof name, "%.*s", (int)length, arguments[0]);
  const flag *f = find_flag(chosen, name);

  bool attached = arguments[0][length] == '=';
  bool is_alone = f->kind == OPTIONAL_TEXT && !attached && !belongs_to_flag(given, arguments[1]);
  if (f->kind == SWITCH || is_alone) {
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

options options_of_no_flags(void) {
  return (options){.optimizer = "adamw",
                   .schedule = "constant",
                   .accumulate = 1,
                   .weight_decay = -1,
                   .gamma = -1,
                   .beta1 = -1,
                   .beta2 = -1,
                   .eps = -1,
                   .rtol = -1,
                   .atol = -1};
}

options options_parse(const command *chosen, char *const *arguments) {
  options given = options_of_no_flags();
  given.command = chosen->name;
  while (*arguments) {
    if (**arguments == '-') {
      arguments += parse_flag(chosen, arguments, &given);
    } else if (is_same_text(chosen->operand, "")) {
      fail_usage(chosen->name, "unexpected '%s'", *arguments);
    } else if (given.model && !(chosen->id & (CHECK | LORA | RUN))) {
      fail_usage(chosen->name, "unexpected '%s' after the model '%s'", *arguments, given.model);
    } else {
      string_list_add(&given.paths, *arguments++);
      given.model = given.paths.items[0];
    }
  }
  const char *operand = chosen->operand && !given.rewrites ? chosen->operand : "a model";
  if (!given.model && *operand) fail_usage(chosen->name, "%s needs %s", chosen->name, operand);
  for (size_t i = 0; i < given.losses.count; i++) {
    if (!strchr(given.losses.items[i], '=')) given.loss = given.losses.items[i];
  }
  return given;
}

options options_with_defaults(const options *given) {
  options settled = *given;
  if (!settled.epochs) settled.epochs = 1;
  if (settled.lr == 0) settled.lr = 1e-3;
  return settled;
}

void options_release(options *given) {
  free((void *)given->paths.items);
  for (const flag *f = flags; f->name; f++) {
    if (f->kind != TEXT_LIST) continue;
    string_list *list = (string_list *)((char *)given + f->offset);
    free((void *)list->items);
    *list = (string_list){0};
  }
}

bool asks_for_regression(const options *given) {
  return is_same_text(given->loss, "mse") || is_same_text(given->loss, "l1") ||
         is_same_text(given->loss, "huber");
}

bool is_help_flag(const char *argument) {
  return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}
