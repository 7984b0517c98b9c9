/* The parts of Cast that print and parse numbers. The C library never sees a decimal point here,
 * so its locale changes nothing. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/convert.h"
#include "ops/common.h"

#define TEXT_TYPES (OL_FLOAT_TYPES | OL_BIT(ORLOP_INT64) | OL_BIT(ORLOP_UINT64))

/* Holds any printed number. */
#define TEXT_SIZE ((size_t)48)

/* No digit after these many can move a float64 across a tie, except by not being zero. */
#define MAX_DIGITS ((size_t)800)

/* The number digits * 10^exponent. */
typedef struct {
  char digits[MAX_DIGITS + 2];
  size_t count;
  int64_t exponent;
} decimal;

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static double value_of(const decimal *d, bool single) {
  char text[MAX_DIGITS + TEXT_SIZE];
  (void)snprintf(text, sizeof text, "0%.*se%" PRId64, (int)d->count, d->digits, d->exponent);
  return single ? strtof(text, NULL) : strtod(text, NULL);
}

static void round_to_digits(double magnitude, int count, decimal *d) {
  char text[TEXT_SIZE];
  (void)snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
  const char *mark = strrchr(text, 'e');
  d->count = 0;
  for (const char *c = text; c < mark; c++) {
    if (is_digit(*c)) d->digits[d->count++] = *c;
  }
  d->exponent = strtol(mark + 1, NULL, 10) - (count - 1);
}

/* Any decimal of FLT_DIG or DBL_DIG digits survives a normal float, so the search starts there. */
static void shortest_digits(double magnitude, bool single, decimal *d) {
  int count = single ? FLT_DIG : DBL_DIG;
  if (magnitude < (single ? FLT_MIN : DBL_MIN)) count = 1;
  for (; count <= DBL_DECIMAL_DIG; count++) {
    round_to_digits(magnitude, count, d);
    double nearest = value_of(d, single);
    if (nearest == magnitude) break;

    /* The gap above a power of two is the wider, so the next decimal up may still lie in it. */
    if (nearest > magnitude || d->digits[count - 1] == '9') continue;
    d->digits[count - 1]++;
    if (value_of(d, single) == magnitude) break;
  }
  for (; d->count > 1 && d->digits[d->count - 1] == '0'; d->count--) d->exponent++;
}

/* As "100", "0.001" and "1.5e+20". */
static int print_float(double x, bool single, char *text) {
  const char *sign = signbit(x) ? "-" : "", *zeros = "0000000000000000";
  if (isnan(x)) return snprintf(text, TEXT_SIZE, "NaN");
  if (isinf(x)) return snprintf(text, TEXT_SIZE, "%sINF", sign);
  decimal d;
  shortest_digits(fabs(x), single, &d);
  int count = (int)d.count, whole = count + (int)d.exponent;
  if (whole > 16 || whole < -3) {
    return snprintf(text, TEXT_SIZE, "%s%c%s%.*se%+03d", sign, d.digits[0], count > 1 ? "." : "",
                    count - 1, d.digits + 1, whole - 1);
  }
  if (whole <= 0)
    return snprintf(text, TEXT_SIZE, "%s0.%.*s%.*s", sign, -whole, zeros, count, d.digits);
  if (whole >= count) {
    return snprintf(text, TEXT_SIZE, "%s%.*s%.*s", sign, count, d.digits, whole - count, zeros);
  }
  return snprintf(text, TEXT_SIZE, "%s%.*s.%.*s", sign, whole, d.digits, count - whole,
                  d.digits + whole);
}

static int print_element(orlop_dtype dtype, const void *data, size_t i, char *text) {
  if (dtype == ORLOP_INT64)
    return snprintf(text, TEXT_SIZE, "%" PRId64, ((const int64_t *)data)[i]);
  if (dtype == ORLOP_UINT64) {
    return snprintf(text, TEXT_SIZE, "%" PRIu64, ((const uint64_t *)data)[i]);
  }
  return print_float(ol_read_number(dtype, data, i), dtype == ORLOP_FLOAT32, text);
}

static ol_status to_string_types(ol_infer *c) {
  c->out[0].dtype = ORLOP_STRING;
  return NULL;
}

static ol_status to_string_evaluate(ol_call *c) {
  ol_type type = c->in[0]->type;
  size_t count = ol_type_count(&type);
  ol_string *strings = OL_NEW(c->scratch, ol_string, count);
  char *texts = ol_arena_alloc(c->scratch, count, TEXT_SIZE);
  if (!strings || !texts) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    char *text = texts + i * TEXT_SIZE;
    strings[i] = (ol_string){text, (size_t)print_element(type.dtype, c->in[0]->data, i, text)};
  }
  type.dtype = ORLOP_STRING;
  return ol_tensor_from_data(&type, strings, &c->out[0]);
}

const ol_op ol_op_to_string = {
    .name = "ToString",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", TEXT_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .types = to_string_types,
    .infer = ol_infer_same_shape,
    .evaluate = to_string_evaluate,
};

typedef struct {
  const char *at, *end;
} cursor;

/* Steps over `word`, which is in lower case, if it comes next in any case. */
static bool accept(cursor *c, const char *word) {
  size_t size = strlen(word);
  if ((size_t)(c->end - c->at) < size) return false;
  for (size_t i = 0; i < size; i++) {
    bool upper = c->at[i] >= 'A' && c->at[i] <= 'Z';
    if (c->at[i] + (upper ? 'a' - 'A' : 0) != word[i]) return false;
  }
  c->at += size;
  return true;
}

static bool at_digit(const cursor *c) {
  return c->at < c->end && is_digit(*c->at);
}

static bool accept_minus(cursor *c) {
  return !accept(c, "+") && accept(c, "-");
}

static void skip_spaces(cursor *c) {
  while (c->at < c->end && (*c->at == ' ' || (*c->at >= '\t' && *c->at <= '\r'))) c->at++;
}

/* Returns how many there were. Past MAX_DIGITS, one last digit tells whether any was not zero. */
static int64_t read_digits(cursor *c, decimal *d) {
  const char *first = c->at;
  for (; at_digit(c); c->at++) {
    if (d->count > MAX_DIGITS) {
      d->exponent++;
      if (*c->at != '0') d->digits[MAX_DIGITS] = '1';
    } else if (d->count || *c->at != '0') {
      d->digits[d->count++] = *c->at;
    }
  }
  return c->at - first;
}

static bool read_decimal(cursor *c, decimal *d) {
  int64_t whole = read_digits(c, d);
  int64_t fraction = accept(c, ".") ? read_digits(c, d) : 0;
  d->exponent -= fraction;
  if (whole + fraction == 0) return false;
  if (!accept(c, "e")) return true;
  bool negative = accept_minus(c);
  if (!at_digit(c)) return false;
  int64_t power = 0;
  for (; at_digit(c); c->at++) power = OL_MIN(power * 10 + (*c->at - '0'), OL_MAX_ELEMENTS);
  d->exponent += negative ? -power : power;
  return true;
}

/* The whole part, exactly. False if it needs more than 64 bits. */
static bool truncate_decimal(const decimal *d, uint64_t *whole) {
  *whole = 0;
  for (int64_t i = 0; d->count && i < (int64_t)d->count + d->exponent; i++) {
    int digit = i < (int64_t)d->count ? d->digits[i] - '0' : 0;
    if (!OL_CHECKED_MUL(*whole, 10, whole) || !OL_CHECKED_ADD(*whole, digit, whole)) return false;
  }
  return true;
}

/* Whether int64 or uint64 holds the number. The latter also takes a negative int64, which wraps. */
static bool fits_integer(orlop_dtype dtype, bool negative, uint64_t whole) {
  if (negative) return whole <= (uint64_t)INT64_MAX + 1;
  return dtype == ORLOP_UINT64 || whole <= INT64_MAX;
}

static bool parse_element(ol_string text, orlop_dtype dtype, void *y) {
  if (text.size == 0) return false;
  cursor c = {text.data, (const char *)text.data + text.size};
  skip_spaces(&c);
  bool negative = accept_minus(&c), finite = false;
  decimal d;
  d.count = 0;
  d.exponent = 0;
  double magnitude = NAN;
  if (accept(&c, "infinity") || accept(&c, "inf")) {
    magnitude = INFINITY;
  } else if (!accept(&c, "nan")) {
    finite = read_decimal(&c, &d);
    if (!finite) return false;
    magnitude = value_of(&d, dtype == ORLOP_FLOAT32);
  }
  skip_spaces(&c);
  uint64_t whole;
  if (finite && ol_dtype_in(dtype, OL_INTEGER_TYPES) && truncate_decimal(&d, &whole) &&
      fits_integer(dtype, negative, whole)) {
    *(uint64_t *)y = negative ? 0 - whole : whole;
  } else {
    ol_convert(1, ORLOP_FLOAT64, &(double){negative ? -magnitude : magnitude}, dtype, y);
  }
  return c.at == c.end;
}

static void from_string_parse(ol_attr_reader *reader, void *params) {
  *(orlop_dtype *)params = (orlop_dtype)ol_attr_int(reader, "to", ORLOP_FLOAT64);
}

static ol_status from_string_types(ol_infer *c) {
  c->out[0].dtype = *(const orlop_dtype *)c->params;
  return NULL;
}

static ol_status from_string_bind(ol_bind *c) {
  *(ol_type *)c->args = c->out[0];
  return NULL;
}

static ol_status from_string_run(const ol_run *r) {
  const ol_type *type = r->args;
  const ol_string *texts = r->in[0];
  size_t count = ol_type_count(type), size = ol_dtype_size(type->dtype);
  for (size_t i = 0; i < count; i++) {
    if (parse_element(texts[i], type->dtype, (char *)r->out[0] + i * size)) continue;
    const char *shown = texts[i].size ? texts[i].data : "";
    return OL_BAD_INPUT("element %zu is '%.*s', which is not a number", i,
                        (int)OL_MIN(texts[i].size, TEXT_SIZE), shown);
  }
  return NULL;
}

const ol_op ol_op_from_string = {
    .name = "FromString",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(orlop_dtype),
    .parse = from_string_parse,
    .types = from_string_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(ol_type),
    .bind = from_string_bind,
    .run = from_string_run,
};
