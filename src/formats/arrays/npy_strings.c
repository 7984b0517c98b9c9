#include "formats/arrays/npy_strings.h"

#include <inttypes.h>

#include "base/arena.h"

enum { LAST_CODE = 0x10ffff, FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff, ESCAPE = 0xdc00 };

/* For each number of continuation bytes: the least code that needs them, and the first byte's mark.
 */
static const uint32_t least_code[] = {0, 0x80, 0x800, 0x10000};
static const uint8_t first_mark[] = {0, 0xc0, 0xe0, 0xf0};

static bool is_character(uint32_t code) {
  return code <= LAST_CODE && (code < FIRST_SURROGATE || code > LAST_SURROGATE);
}

static ol_status put_utf8(uint32_t code, uint8_t **next) {
  if (code >= ESCAPE + 0x80 && code <= ESCAPE + 0xff) {
    *(*next)++ = (uint8_t)code;
    return NULL;
  }
  if (!is_character(code)) {
    return ol_error(ORLOP_INVALID_DATA, "a string holds 0x%" PRIx32 ", which is no character",
                    code);
  }
  int more = 3;
  while (code < least_code[more]) more--;
  *(*next)++ = (uint8_t)(first_mark[more] | code >> (6 * more));
  while (more--) *(*next)++ = (uint8_t)(0x80 | (code >> (6 * more) & 0x3f));
  return NULL;
}

/* Takes the character at *position. */
static uint32_t take_utf8(ol_string string, size_t *position) {
  const uint8_t *bytes = (const uint8_t *)string.data + *position;
  size_t left = string.size - (*position)++;
  if (bytes[0] < 0x80) return bytes[0];
  size_t more = 3;
  while (bytes[0] < first_mark[more]) more--;
  bool valid = more > 0 && more < left;
  uint32_t code = bytes[0] - first_mark[more];
  for (size_t i = 1; valid && i <= more; i++) {
    valid = (bytes[i] & 0xc0) == 0x80;
    code = code << 6 | (bytes[i] & 0x3f);
  }
  if (!valid || code < least_code[more] || !is_character(code)) return ESCAPE + bytes[0];
  *position += more;
  return code;
}

static ol_status read_rows(const ol_tensor *rows, uint8_t *next, ol_string *strings) {
  orlop_dtype dtype = rows->type.dtype;
  size_t width = (size_t)rows->type.dims[1];
  for (size_t row = 0; row < (size_t)rows->type.dims[0]; row++) {
    size_t first = row * width, end = first + width;
    while (end > first && ol_read_int(dtype, rows->data, end - 1) == 0) end--;
    const uint8_t *start = next;
    for (size_t i = first; i < end; i++) {
      uint32_t code = (uint32_t)ol_read_int(dtype, rows->data, i);
      if (dtype == ORLOP_UINT8 && code >= 0x80) code += ESCAPE;
      OL_TRY(put_utf8(code, &next));
    }
    strings[row] = (ol_string){start, (size_t)(next - start)};
  }
  return NULL;
}

ol_status ol_strings_from_rows(const ol_tensor *rows, const ol_type *type, ol_tensor **strings) {
  ol_arena arena = {0};
  ol_string *views = OL_NEW(&arena, ol_string, ol_type_count(type));
  uint8_t *bytes = OL_NEW(&arena, uint8_t, ol_type_size(&rows->type)); /* UTF-8 is never longer */
  ol_status status = views && bytes ? read_rows(rows, bytes, views) : ol_out_of_memory();
  if (!status) status = ol_tensor_from_data(type, views, strings);
  ol_arena_release(&arena);
  return status;
}

ol_status ol_strings_to_rows(const ol_tensor *strings, ol_tensor **rows) {
  const ol_string *items = strings->data;
  size_t count = ol_type_count(&strings->type);
  size_t width = 1;
  for (size_t row = 0; row < count; row++) {
    size_t length = 0;
    for (size_t position = 0; position < items[row].size; length++) {
      take_utf8(items[row], &position);
    }
    width = OL_MAX(width, length);
  }
  ol_type type;
  OL_TRY(ol_type_make(ORLOP_UINT32, (int64_t[]){(int64_t)count, (int64_t)width}, 2, &type));
  OL_TRY(ol_tensor_from_data(&type, NULL, rows));
  for (size_t row = 0; row < count; row++) {
    uint32_t *next = (uint32_t *)(*rows)->data + row * width;
    for (size_t position = 0; position < items[row].size;) {
      *next++ = take_utf8(items[row], &position);
    }
  }
  return NULL;
}
