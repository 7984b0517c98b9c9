/* Lists of strings, and names as people type them. */
#ifndef CLI_BASE_TEXT_H
#define CLI_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
  const char **items;
  size_t count;
} string_list;

void string_list_add(string_list *list, const char *item);

/* For a list that owns its strings. */
void string_list_free(string_list *list);

/* The place of `item`, or the list's count. */
size_t string_list_find(const string_list *list, const char *item);

/* The parts between commas. The list owns them. */
string_list split_at_commas(const char *text);

/* The first few in quotes, for a message. The caller frees it. */
char *string_list_describe(const string_list *list);

/* Writes the first byte of `text`, or spells out the control character there. Returns the rest. */
const char *write_visibly(FILE *stream, const char *text);

/* The most bytes of `text`, up to `length`, that end with a whole UTF-8 character. */
size_t whole_characters(const char *text, size_t length);

bool is_same_text(const char *a, const char *b); /* false if either is NULL */
bool is_among(const char *text, const char *const *choices, size_t count);

/* Valid UTF-8 in its composed form. The caller frees it, as for the next two. */
char *valid_text(const char *text);

/* The same with no space at either end. */
char *clean_name(const char *text);

/* The same in lower case and with single spaces, for names that may be typed either way. */
char *folded_name(const char *text);

#endif
