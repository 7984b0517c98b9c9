/* Tensors of strings, which clients change one element at a time. */
#include "base/memory.h"
#include "compat/values/layout.h"

static ol_status make_writable(OrtValue *value) {
  if (value->strings) return NULL;
  size_t count = ol_ort_count(value);
  ol_string *strings = ol_alloc(count, sizeof *strings);
  char **blocks = (char **)ol_alloc(count, sizeof *blocks);
  if (!strings || !blocks) {
    ol_free(strings);
    ol_free((void *)blocks);
    return ol_out_of_memory();
  }
  memcpy(strings, value->tensor->data, count * sizeof *strings);
  value->strings = strings;
  value->blocks = blocks;
  return NULL;
}

/* Gives an element `size` bytes: those of `start`, which may be its own, and then zeros. */
static ol_status set_string(OrtValue *value, size_t index, ol_string start, size_t size) {
  OL_TRY(make_writable(value));
  char *block = size < PTRDIFF_MAX ? ol_alloc(size + 1, 1) : NULL;
  if (!block) return ol_out_of_memory();
  if (start.data) memcpy(block, start.data, OL_MIN(start.size, size));
  ol_free(value->blocks[index]);
  value->blocks[index] = block;
  value->strings[index] = (ol_string){block, size};
  return NULL;
}

static ol_status set_text(OrtValue *value, size_t index, const char *text) {
  size_t size = strlen(text);
  return set_string(value, index, (ol_string){text, size}, size);
}

ol_status ol_ort_write_strings(OrtValue *value, const ol_string *strings) {
  for (size_t i = 0; i < ol_ort_count(value); i++)
    OL_TRY(set_string(value, i, strings[i], strings[i].size));
  return NULL;
}

static ol_status require_strings(const OrtValue *value, OrtErrorCode code) {
  if (value->tensor->type.dtype == ORLOP_STRING) return NULL;
  return ol_ort_error(code, "the value is %s, but must be a tensor of strings",
                      ol_ort_describe(value->tensor).text);
}

static ol_status require_readable(const OrtValue *value) {
  orlop_dtype dtype = value->tensor->type.dtype;
  if (dtype == ORLOP_NONE) return require_strings(value, ORT_INVALID_ARGUMENT);
  return require_strings(value, ol_dtype_valid(dtype) ? ORT_FAIL : ORT_NOT_IMPLEMENTED);
}

static ol_status check_index(const OrtValue *value, size_t index) {
  if (index < ol_ort_count(value)) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "%s has no element %zu",
                      ol_describe(&value->tensor->type).text, index);
}

static ol_status check_room(size_t needed, size_t size) {
  if (size >= needed) return NULL;
  return ol_ort_error(ORT_FAIL, "the text has %zu bytes, but there is room for %zu", needed, size);
}

static ol_string string_at(const OrtValue *value, size_t index) {
  return ((const ol_string *)ol_ort_elements(value))[index];
}

static size_t total_size(const OrtValue *value) {
  size_t total = 0;
  for (size_t i = 0; i < ol_ort_count(value); i++) total += string_at(value, i).size;
  return total;
}

static ol_status FillStringTensor(OrtValue *value, const char *const *texts, size_t count) {
  OL_REQUIRE(value);
  OL_TRY(require_strings(value, ol_ort_misuse_code(value)));
  if (count != ol_ort_count(value)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "%s takes %zu strings, not %zu",
                        ol_describe(&value->tensor->type).text, ol_ort_count(value), count);
  }
  OL_REQUIRE_EACH(texts, count);
  for (size_t i = 0; i < count; i++) OL_TRY(set_text(value, i, texts[i]));
  return NULL;
}

static ol_status FillStringTensorElement(OrtValue *value, const char *text, size_t index) {
  OL_REQUIRE(value);
  OL_REQUIRE(text);
  OL_TRY(require_strings(value, ol_ort_misuse_code(value)));
  OL_TRY(check_index(value, index));
  return set_text(value, index, text);
}

static ol_status GetResizedStringTensorElementBuffer(OrtValue *value, size_t index, size_t size,
                                                     char **buffer) {
  OL_REQUIRE_RESULT(buffer);
  OL_REQUIRE(value);
  OL_TRY(require_strings(value, ol_ort_misuse_code(value)));
  OL_TRY(check_index(value, index));

  /* C# reads an element by asking for its present size, so that must change nothing. */
  ol_string old = string_at(value, index);
  if (old.size != size || !old.data) OL_TRY(set_string(value, index, old, size));
  *buffer = (char *)string_at(value, index).data;
  return NULL;
}

static ol_status GetStringTensorDataLength(const OrtValue *value, size_t *size) {
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE(value);
  OL_TRY(require_readable(value));
  *size = total_size(value);
  return NULL;
}

static ol_status GetStringTensorContent(const OrtValue *value, char *bytes, size_t size,
                                        size_t *offsets, size_t count) {
  OL_REQUIRE(value);
  OL_TRY(require_readable(value));
  if (count != ol_ort_count(value)) {
    return ol_ort_error(ORT_FAIL, "%s has %zu offsets, not %zu",
                        ol_describe(&value->tensor->type).text, ol_ort_count(value), count);
  }
  size_t total = total_size(value);
  OL_TRY(check_room(total, size));
  if (total) OL_REQUIRE(bytes);
  if (count) OL_REQUIRE(offsets);
  size_t offset = 0;
  for (size_t i = 0; i < count; i++) {
    ol_string string = string_at(value, i);
    if (total && string.size) memcpy(bytes + offset, string.data, string.size);
    offsets[i] = offset;
    offset += string.size;
  }
  return NULL;
}

static ol_status GetStringTensorElementLength(const OrtValue *value, size_t index, size_t *size) {
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE(value);
  OL_TRY(require_readable(value));
  OL_TRY(check_index(value, index));
  *size = string_at(value, index).size;
  return NULL;
}

static ol_status GetStringTensorElement(const OrtValue *value, size_t size, size_t index,
                                        void *bytes) {
  OL_REQUIRE(value);
  OL_TRY(require_readable(value));
  OL_TRY(check_index(value, index));
  ol_string string = string_at(value, index);
  OL_TRY(check_room(string.size, size));
  if (string.size == 0) return NULL;
  OL_REQUIRE(bytes);
  memcpy(bytes, string.data, string.size);
  return NULL;
}

const ol_ort_entry ol_ort_string_slots[] = {
    OL_SLOT(FillStringTensor),
    OL_SLOT(FillStringTensorElement),
    OL_SLOT(GetResizedStringTensorElementBuffer),
    OL_SLOT(GetStringTensorDataLength),
    OL_SLOT(GetStringTensorContent),
    OL_SLOT(GetStringTensorElementLength),
    OL_SLOT(GetStringTensorElement),
    {0},
};
