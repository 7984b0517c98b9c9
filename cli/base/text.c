#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"

#ifndef CLI_MINIMAL
#include <utf8proc.h>
#endif

#define ITEMS_DESCRIBED 12
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void string_list_add(string_list *list, const char *item) {
  list->items = (const char **)room_for_one_more((void *)list->items, list->count, sizeof item);
  list->items[list->count++] = item;
}

void string_list_free(string_list *list) {
  for (size_t i = 0; i < list->count; i++) free((void *)list->items[i]);
  free((void *)list->items);
  *list = (string_list){0};
}

size_t string_list_find(const string_list *list, const char *item) {
  size_t place = 0;
  while (place < list->count && !is_same_text(list->items[place], item)) place++;
  return place;
}

string_list split_at_commas(const char *text) {
  string_list parts = {0};
  for (;; text++) {
    size_t length = strcspn(text, ",");
    string_list_add(&parts, format_text("%.*s", (int)length, text));
    text += length;
    if (!*text) return parts;
  }
}

char *string_list_describe(const string_list *list) {
  char *text = format_text("%s", list->count ? "" : "none");
  for (size_t i = 0; i < MIN(list->count, ITEMS_DESCRIBED); i++) {
    append_text(&text, "%s'%.60s'", i ? ", " : "", list->items[i]);
  }
  if (list->count > ITEMS_DESCRIBED)
    append_text(&text, " and %zu more", list->count - ITEMS_DESCRIBED);
  return text;
}

const char *write_visibly(FILE *stream, const char *text) {
  const unsigned char *bytes = (const unsigned char *)text;
  if (bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0) { /* U+0080 to U+009F */
    fprintf(stream, "\\x%02x", bytes[1]);
    return text + 2;
  }
  if (bytes[0] < ' ' || bytes[0] == 0x7f) {
    fprintf(stream, "\\x%02x", bytes[0]);
  } else {
    fputc(bytes[0], stream);
  }
  return text + 1;
}

size_t whole_characters(const char *text, size_t length) {
  while (length && (text[length] & 0xc0) == 0x80) length--;
  return length;
}

bool is_same_text(const char *a, const char *b) {
  return a && b && strcmp(a, b) == 0;
}

bool is_among(const char *text, const char *const *choices, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (is_same_text(text, choices[i])) return true;
  }
  return false;
}

#ifdef CLI_MINIMAL

static char *normalized(const char *text, bool folds) {
  char *copy = format_text("%s", text);
  for (char *c = copy; folds && *c; c++) *c = (char)tolower((unsigned char)*c);
  return copy;
}

#else

static char *normalized(const char *text, bool folds) {
  char *valid = allocate(strlen(text) + 1, strlen(REPLACEMENT_CHARACTER));
  for (char *end = valid; *text;) {
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character);
    end = size > 0 ? mempcpy(end, text, (size_t)size) : stpcpy(end, REPLACEMENT_CHARACTER);
    text += MAX(size, 1);
  }
  char *result = (char *)(folds ? utf8proc_NFKC_Casefold : utf8proc_NFC)((utf8proc_uint8_t *)valid);
  free(valid);
  if (!result) fail("out of memory");
  return result;
}

#endif

/* Drops spaces at both ends. With `joins`, a run of them within becomes one. */
static char *tidied(char *text, bool joins) {
  char *to = text, *end = text;
  for (const char *from = text; *from;) {
    size_t space = strncmp(from, NO_BREAK_SPACE, 2) == 0 ? 2 : isspace((unsigned char)*from) != 0;
    if (!space) {
      *to++ = *from++;
      end = to;
      continue;
    }
    if (to > text && !(joins && to > end)) *to++ = ' ';
    from += space;
  }
  *end = '\0';
  return text;
}

char *valid_text(const char *text) {
  return normalized(text, /*folds=*/false);
}

char *clean_name(const char *text) {
  return tidied(normalized(text, /*folds=*/false), /*joins=*/false);
}

char *folded_name(const char *text) {
  return tidied(normalized(text, /*folds=*/true), /*joins=*/true);
}
