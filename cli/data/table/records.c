#include "data/table/records.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/memory.h"
#include "base/text.h"

/* A quote that is not closed within this is taken for a mistake. */
#define LONGEST_QUOTE ((size_t)1 << 20)

#define DOS_END_OF_FILE '\x1a'

static void add_byte(records *r, int byte) {
  if (r->size == r->room) {
    r->room = MAX(2 * r->room, 256);
    r->text = reallocate(r->text, r->room);
  }
  r->text[r->size++] = (char)byte;
}

static bool is_space(int byte) {
  return byte == ' ' || byte == '\t' || byte == DOS_END_OF_FILE;
}

/* Reads on from an opening quote, and returns the byte after the closing one. */
static int read_quoted(records *r) {
  for (size_t length = 0; length < LONGEST_QUOTE; length++) {
    int byte = getc_unlocked(r->file);
    if (byte == EOF) break;
    if (byte == '"' && (byte = getc_unlocked(r->file)) != '"') return byte;
    if (byte == '\n' && length && r->text[r->size - 1] == '\r') r->size--;
    add_byte(r, byte);
  }
  r->is_unclosed = true;
  return EOF;
}

static size_t trim(records *r, size_t start) {
  const char *text = r->text;
  while (start < r->size) {
    bool has_two = r->size - start >= 2;
    if (is_space(text[start])) {
      start++;
    } else if (is_space(text[r->size - 1])) {
      r->size--;
    } else if (has_two && memcmp(text + start, NO_BREAK_SPACE, 2) == 0) {
      start += 2;
    } else if (has_two && memcmp(text + r->size - 2, NO_BREAK_SPACE, 2) == 0) {
      r->size -= 2;
    } else {
      break;
    }
  }
  return start;
}

/* Returns the byte that ends it. */
static int read_cell(records *r) {
  size_t start = r->size;
  int byte = getc_unlocked(r->file);
  while (is_space(byte) && byte != r->delimiter) byte = getc_unlocked(r->file);
  if (byte == '"') byte = read_quoted(r);
  for (; byte != EOF && byte != r->delimiter && byte != '\n' && byte != '\r';
       byte = getc_unlocked(r->file)) {
    add_byte(r, byte);
  }
  r->starts = room_for_one_more(r->starts, r->count, sizeof *r->starts);
  r->starts[r->count++] = trim(r, start);
  add_byte(r, '\0');
  return byte;
}

bool records_next(records *r) {
  for (int end = 0; end != EOF && !r->is_unclosed;) {
    r->size = r->count = 0;
    r->row++;
    bool is_blank = true;
    do {
      end = read_cell(r);
      is_blank = is_blank && !*records_cell(r, r->count - 1);
    } while (end == r->delimiter);
    if (end == '\r' && (end = getc_unlocked(r->file)) != '\n' && end != EOF) ungetc(end, r->file);
    if (!is_blank || r->is_unclosed) return true;
  }
  return false;
}

const char *records_cell(const records *r, size_t column) {
  return column < r->count ? r->text + r->starts[column] : "";
}

void records_release(records *r) {
  free(r->text);
  free(r->starts);
}
