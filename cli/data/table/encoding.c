#include "data/table/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>

#include "base/console.h"
#include "base/files.h"

#define BLOCK_SIZE 16384
#define UTF8_MARK "\xef\xbb\xbf"

/* Returns whether all of it is text in that encoding. `to` may be NULL. */
static bool transcode(FILE *from, const char *encoding, FILE *to) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1) fail("this system cannot convert text from %s", encoding);
  char input[BLOCK_SIZE], output[3 * BLOCK_SIZE];
  size_t left = 0;
  bool is_text = true;
  fseek(from, 0, SEEK_SET);
  while (is_text && !feof(from) && !ferror(from)) {
    left += fread(input + left, 1, sizeof input - left, from);
    char *next = input, *end = output;
    size_t room = sizeof output;
    is_text = iconv(converter, &next, &left, &end, &room) != (size_t)-1 || errno == EINVAL;
    if (memchr(output, '\0', (size_t)(end - output))) is_text = false;
    if (to) fwrite(output, 1, (size_t)(end - output), to);
    memmove(input, next, left);
  }
  iconv_close(converter);
  return is_text && left == 0 && !ferror(from);
}

/* Without a mark, UTF-16 shows in the zero that a first ASCII character has. */
static const char *wide_encoding(const unsigned char start[2]) {
  if ((start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1])) return "UTF-16LE";
  if ((start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1])) return "UTF-16BE";
  return NULL;
}

static FILE *past_mark(FILE *file) {
  char start[sizeof UTF8_MARK] = "";
  fseek(file, 0, SEEK_SET);
  if (!fgets(start, sizeof start, file) || strcmp(start, UTF8_MARK) != 0) fseek(file, 0, SEEK_SET);
  return file;
}

FILE *open_as_utf8(const char *path) {
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    fail("cannot read '%s': it is not a regular file", path);
  }
  FILE *file = fopen(path, "rbe");
  if (!file) fail("cannot read '%s': %s", path, strerror(errno));
  unsigned char start[2];
  const char *wide = fread(start, sizeof start, 1, file) ? wide_encoding(start) : NULL;
  if (!wide && transcode(file, "UTF-8", NULL)) return past_mark(file);

  FILE *converted = scratch_open();
  if (!transcode(file, wide ? wide : "WINDOWS-1252", converted)) {
    fail("'%s' is not text in UTF-8, UTF-16 or Windows-1252; save a spreadsheet as CSV", path);
  }
  fclose(file);
  scratch_flush(converted);
  return past_mark(converted);
}
