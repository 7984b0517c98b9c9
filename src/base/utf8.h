#ifndef OL_BASE_UTF8_H
#define OL_BASE_UTF8_H

#include "base/common.h"

/* The length of the UTF-8 character that starts `string`; 0 if it is malformed. */
static inline size_t ol_utf8_length(const char *string) {
  const unsigned char *text = (const unsigned char *)string;
  unsigned first = text[0];
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;

  /* The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF. */
  unsigned lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  unsigned highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (text[1] < lowest || text[1] > highest) return 0;
  size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
  }
  return length;
}

#endif
