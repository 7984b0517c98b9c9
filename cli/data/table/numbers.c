#include "data/table/numbers.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/console.h"

#define DIGITS "0123456789"
#define MINUS_SIGN "\xe2\x88\x92"
#define LONGEST_NUMBER 400

/* The length of the separator of thousands at `text`, or 0. */
static size_t separator_length(const char *text, char mark) {
  /* The wide ones are the no-break space, its narrow form, and the curled apostrophe. */
  static const char *const separators[] = {",",           ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf",
                                           "\xe2\x80\x99"};
  for (size_t i = 0; *text && *text != mark && i < COUNT(separators); i++) {
    size_t length = strlen(separators[i]);
    if (strncmp(text, separators[i], length) == 0) return length;
  }
  return 0;
}

/* Copies the digits before the mark, and returns where they end. */
static const char *copy_whole_part(const char *text, char mark, char **to) {
  size_t digits = strspn(text, DIGITS);
  bool may_be_grouped = digits >= 1 && digits <= 3 && *text != '0';
  for (;;) {
    *to = mempcpy(*to, text, digits);
    text += digits;
    size_t separator = may_be_grouped ? separator_length(text, mark) : 0;
    digits = strspn(text + separator, DIGITS);
    if (!separator || digits != 3) return text;
    text += separator;
  }
}

/* The commonest cell, and several times as quick as strtod. */
static bool read_short_whole_number(const char *text, double *number) {
  size_t length = 0;
  for (*number = 0; length < DBL_DIG && isdigit((unsigned char)text[length]); length++) {
    *number = 10 * *number + (text[length] - '0');
  }
  return length > 0 && !text[length];
}

bool read_number(const char *text, char mark, double *number) {
  if (read_short_whole_number(text, number)) return true;
  bool is_true = strcasecmp(text, "true") == 0;
  *number = is_true;
  if (is_true || strcasecmp(text, "false") == 0) return true;
  if (strlen(text) >= LONGEST_NUMBER) return false;

  char plain[LONGEST_NUMBER];
  char *to = plain;
  if (strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0) {
    *to++ = '-';
    text += strlen(MINUS_SIGN);
  } else if (*text == '-' || *text == '+') {
    *to++ = *text++;
  }
  text = copy_whole_part(text, mark, &to);
  if (*text == mark) {
    *to++ = '.';
    text++;
  }
  if (text[strspn(text, DIGITS "eE+-")]) return false;
  memcpy(to, text, strlen(text) + 1);
  char *end;
  *number = strtod(plain, &end);
  return end != plain && !*end && isfinite(*number);
}

number_form form_of_number(const char *text) {
  double with_point, with_comma;
  bool takes_point = read_number(text, '.', &with_point);
  bool takes_comma = read_number(text, ',', &with_comma);
  if (takes_point && takes_comma) return with_point == with_comma ? EITHER_MARK : AMBIGUOUS;
  return takes_point ? NEEDS_POINT : takes_comma ? NEEDS_COMMA : NO_NUMBER;
}
