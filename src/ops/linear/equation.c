#include "ops/linear/equation.h"

#include <string.h>

#define BAD_EQUATION(...) ol_error(ORLOP_INVALID_MODEL, __VA_ARGS__)
#define ELLIPSIS_LABELS (~(OL_BIT(OL_LETTER_LABELS) - 1))

uint64_t ol_label_set(const ol_labels *labels) {
  uint64_t set = 0;
  for (int i = 0; i < labels->count; i++) set |= OL_BIT(labels->items[i]);
  return set;
}

/* Consumes `token` if it comes next, with any spaces before and inside it. */
static bool accept(const char **text, const char *token) {
  const char *next = *text;
  for (; *token; token++, next++) {
    next += strspn(next, " ");
    if (*next != *token) return false;
  }
  *text = next;
  return true;
}

/* Consumes a letter and returns its label, or returns -1. */
static int accept_letter(const char **text) {
  *text += strspn(*text, " ");
  char c = **text;
  bool upper = c >= 'A' && c <= 'Z', lower = c >= 'a' && c <= 'z';
  if (!upper && !lower) return -1;
  ++*text;
  return upper ? c - 'A' : c - 'a' + OL_LETTER_LABELS / 2;
}

typedef struct {
  ol_labels letters;
  int ellipsis; /* how many letters come before it, or -1 if there is none */
} subscripts;

static ol_status read_subscripts(const char **text, subscripts *s) {
  *s = (subscripts){.ellipsis = -1};
  for (;;) {
    if (s->ellipsis < 0 && accept(text, "...")) s->ellipsis = s->letters.count;
    int label = accept_letter(text);
    if (label < 0) return NULL;
    if (s->letters.count == OL_MAX_RANK)
      return BAD_EQUATION("a term has more than %d labels", OL_MAX_RANK);
    s->letters.items[s->letters.count++] = (uint8_t)label;
  }
}

/* `extra` is how many axes the ellipsis stands for. */
static ol_labels spell_out(const subscripts *s, int extra) {
  ol_labels labels = {0};
  for (int i = 0; i <= s->letters.count; i++) {
    for (int left = extra; i == s->ellipsis && left > 0; left--) {
      labels.items[labels.count++] = (uint8_t)(OL_LABEL_COUNT - left);
    }
    if (i < s->letters.count) labels.items[labels.count++] = s->letters.items[i];
  }
  return labels;
}

static ol_status read_input(const char **text, size_t index, const ol_type *type,
                            ol_labels *labels) {
  subscripts s;
  OL_TRY(read_subscripts(text, &s));
  if (!strchr(",-", **text)) return BAD_EQUATION("'%.8s' is out of place", *text);
  int extra = type->rank - s.letters.count;
  if (extra < 0 || (extra > 0 && s.ellipsis < 0)) {
    return BAD_EQUATION("input %zu is %s, but has %d labels", index, ol_describe(type).text,
                        s.letters.count);
  }
  *labels = spell_out(&s, extra);
  return NULL;
}

/* Without an arrow, the output has the ellipsis and then the letters that occur once. */
static ol_status read_output(const char *text, uint64_t used, uint64_t repeated,
                             ol_labels *output) {
  subscripts s = {.ellipsis = 0};
  uint64_t single = used & ~repeated & ~ELLIPSIS_LABELS;
  if (accept(&text, "->")) {
    OL_TRY(read_subscripts(&text, &s));
    single = 0;
  }
  if (*text) return BAD_EQUATION("'%.8s' is out of place", text);
  int extra = s.ellipsis < 0 ? 0 : __builtin_popcountll(used & ELLIPSIS_LABELS);
  if (s.letters.count + extra + __builtin_popcountll(single) > OL_MAX_RANK) {
    return BAD_EQUATION("the output has more than %d axes", OL_MAX_RANK);
  }
  for (int label = 0; label < OL_LETTER_LABELS; label++) {
    if (single & OL_BIT(label)) s.letters.items[s.letters.count++] = (uint8_t)label;
  }
  *output = spell_out(&s, extra);
  uint64_t set = ol_label_set(output);
  if (set & ~used) return BAD_EQUATION("the output has a label that no input has");
  if (__builtin_popcountll(set) < output->count) return BAD_EQUATION("the output repeats a label");
  return NULL;
}

static ol_status parse(const char *text, ol_values inputs, ol_labels *input_labels,
                       ol_labels *output) {
  uint64_t used = 0, repeated = 0;
  for (size_t i = 0; i < inputs.count; i++) {
    OL_TRY(read_input(&text, i, &inputs.items[i]->type, &input_labels[i]));
    if (accept(&text, ",") != (i + 1 < inputs.count)) {
      return BAD_EQUATION("it must have a term for each of the %zu inputs", inputs.count);
    }
    for (int axis = 0; axis < input_labels[i].count; axis++) {
      uint64_t bit = OL_BIT(input_labels[i].items[axis]);
      repeated |= used & bit;
      used |= bit;
    }
  }
  return read_output(text, used, repeated, output);
}

ol_status ol_parse_equation(const char *equation, ol_values inputs, ol_labels *input_labels,
                            ol_labels *output) {
  ol_status status = parse(equation, inputs, input_labels, output);
  return OL_ANNOTATE(status, "equation '%.100s'", equation);
}
