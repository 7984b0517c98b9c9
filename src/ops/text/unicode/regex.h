/* Regular expressions in RE2's syntax, which the standard names, matched by PCRE2. Texts must be
 * valid UTF-8. A match that would take too much time or memory is an error. */
#ifndef OL_OPS_TEXT_UNICODE_REGEX_H
#define OL_OPS_TEXT_UNICODE_REGEX_H

#include "ops/text/tokens.h"

typedef struct ol_regex ol_regex;

/* Lives in the reader's arena. On NULL, the reader has failed. */
const ol_regex *ol_regex_compile(ol_attr_reader *reader, ol_string pattern);

/* The memory that one thread needs for matching. It lives in `arena`. NULL if that ran out. */
typedef struct ol_matcher ol_matcher;
ol_matcher *ol_matcher_create(ol_arena *arena);

ol_status ol_regex_matches_all(const ol_regex *regex, ol_matcher *matcher, ol_string text,
                               bool *matches);

typedef struct {
  bool found;
  size_t begin, end;
} ol_match;

/* The longest of the leftmost matches that start at byte `from` or later. */
ol_status ol_regex_search(const ol_regex *regex, ol_matcher *matcher, ol_string text, size_t from,
                          ol_match *match);

#endif
