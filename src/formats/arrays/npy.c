#include "formats/arrays/npy.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "formats/arrays/npy_strings.h"

#define SIGNATURE "\x93NUMPY"
#define SIGNATURE_SIZE (sizeof SIGNATURE - 1)

/* Only arrays of records, which are not supported, need more. */
#define MAX_TEXT_SIZE ((size_t)1 << 20)

static const char *const type_codes[OL_DTYPE_COUNT] = {
    [ORLOP_BOOL] = "b1",      [ORLOP_INT8] = "i1",       [ORLOP_INT16] = "i2",
    [ORLOP_INT32] = "i4",     [ORLOP_INT64] = "i8",      [ORLOP_UINT8] = "u1",
    [ORLOP_UINT16] = "u2",    [ORLOP_UINT32] = "u4",     [ORLOP_UINT64] = "u8",
    [ORLOP_FLOAT16] = "f2",   [ORLOP_FLOAT32] = "f4",    [ORLOP_FLOAT64] = "f8",
    [ORLOP_COMPLEX64] = "c8", [ORLOP_COMPLEX128] = "c16"};

static ol_status damaged(void) {
  return ol_error(ORLOP_INVALID_DATA, "the .npy header is damaged");
}

/* The parsers below advance `*text`, which ends in a zero byte. */

static void skip_space(const char **text) {
  *text += strspn(*text, " \t\r\n");
}

static bool accept(const char **text, const char *token) {
  skip_space(text);
  if (strncmp(*text, token, strlen(token)) != 0) return false;
  *text += strlen(token);
  return true;
}

typedef struct {
  char text[24];
} short_string;

static bool parse_string(const char **text, short_string *string) {
  if (!accept(text, "'") && !accept(text, "\"")) return false;
  char quote = (*text)[-1];
  *string = (short_string){0};
  for (size_t length = 0; **text != quote; length++, ++*text) {
    if (**text < ' ' || **text > '~' || length + 1 == sizeof string->text) return false;
    string->text[length] = **text;
  }
  ++*text;
  return true;
}

static bool parse_dimension(const char **text, int64_t *dim) {
  skip_space(text);
  const char *start = *text;
  for (*dim = 0; **text >= '0' && **text <= '9'; ++*text) {
    if (!OL_CHECKED_MUL(*dim, 10, dim) || !OL_CHECKED_ADD(*dim, **text - '0', dim)) return false;
  }
  if (*text == start) return false;
  accept(text, "L"); /* Python 2 wrote long integers so */
  return true;
}

/* After an item of a tuple or a dictionary comes a comma, or else the end. */
static bool parse_separator(const char **text, char end) {
  return accept(text, ",") || **text == end;
}

static ol_status parse_dtype(const char **text, ol_array_layout *layout) {
  if (accept(text, "[")) return ol_error(ORLOP_UNSUPPORTED, "arrays of records are not supported");
  short_string description;
  if (!parse_string(text, &description)) return damaged();
  const char *code = description.text;
  layout->big_endian = *code == '>';
  if (*code && strchr("<>|=", *code)) code++;
  if (*code == 'U' || *code == 'S') {
    layout->type.dtype = ORLOP_STRING;
    layout->character = *code++ == 'U' ? ORLOP_UINT32 : ORLOP_UINT8;
    bool has_width = parse_dimension(&code, &layout->string_width) && layout->string_width > 0;
    return has_width && !*code ? NULL : damaged();
  }
  for (int dtype = 0; dtype < OL_DTYPE_COUNT; dtype++) {
    if (type_codes[dtype] && strcmp(type_codes[dtype], code) == 0) {
      layout->type.dtype = (orlop_dtype)dtype;
      return NULL;
    }
  }
  return ol_error(ORLOP_UNSUPPORTED,
                  "NumPy's element type '%s' is not supported; save the array as numbers or text, "
                  "for instance with astype('float32') or astype(str)",
                  description.text);
}

static ol_status parse_order(const char **text, ol_array_layout *layout) {
  layout->column_major = accept(text, "True");
  return layout->column_major || accept(text, "False") ? NULL : damaged();
}

static ol_status parse_shape(const char **text, ol_array_layout *layout) {
  ol_type *type = &layout->type;
  if (!accept(text, "(")) return damaged();
  for (type->rank = 0; !accept(text, ")"); type->rank++) {
    if (type->rank == OL_MAX_RANK) {
      return ol_error(ORLOP_UNSUPPORTED, "the rank is above the limit of %d", OL_MAX_RANK);
    }
    if (!parse_dimension(text, &type->dims[type->rank])) return damaged();
    if (!parse_separator(text, ')')) return damaged();
  }
  return NULL;
}

static const struct {
  const char *key;
  ol_status (*parse)(const char **text, ol_array_layout *layout);
} fields[] = {{"descr", parse_dtype}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static ol_status parse_dictionary(const char *text, const char *end, ol_array_layout *layout) {
  uint64_t missing = OL_BIT(OL_COUNT(fields)) - 1;
  if (!accept(&text, "{")) return damaged();
  while (!accept(&text, "}")) {
    short_string key;
    if (!parse_string(&text, &key) || !accept(&text, ":")) return damaged();
    size_t field = 0;
    while (field < OL_COUNT(fields) && strcmp(fields[field].key, key.text) != 0) field++;
    if (field == OL_COUNT(fields) || !(missing & OL_BIT(field))) return damaged();
    missing &= ~OL_BIT(field);
    OL_TRY(fields[field].parse(&text, layout));
    if (!parse_separator(&text, '}')) return damaged();
  }
  skip_space(&text);
  return missing || text != end ? damaged() : NULL;
}

bool ol_is_npy(const unsigned char magic[4]) {
  return memcmp(magic, SIGNATURE, 4) == 0;
}

ol_status ol_npy_read_header(ol_source *source, ol_array_layout *layout) {
  *layout = (ol_array_layout){0};
  struct {
    unsigned char signature_end[2], major, minor;
  } start;
  OL_TRY(ol_source_read_header(source, &start, sizeof start));
  if (memcmp(start.signature_end, &SIGNATURE[4], 2) != 0) return damaged();
  if (start.major < 1 || start.major > 3 || start.minor != 0) {
    return ol_error(ORLOP_UNSUPPORTED, "version %d.%d of the .npy format is not supported",
                    start.major, start.minor);
  }
  uint32_t size = 0;
  OL_TRY(ol_source_read_header(source, &size, start.major == 1 ? 2 : 4));
  if (size > MAX_TEXT_SIZE) return damaged();

  char *text = ol_alloc((size_t)size + 1, 1);
  if (!text) return ol_out_of_memory();
  ol_status status = ol_source_read_header(source, text, size);
  if (!status) status = parse_dictionary(text, text + size, layout);
  ol_free(text);
  return status;
}

OL_PRINTF(2) static void append(ol_npy_header *header, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  header->size += (size_t)vsnprintf(header->bytes + header->size,
                                    sizeof header->bytes - header->size, format, arguments);
  va_end(arguments);
}

static void make_header(const ol_type *type, const ol_type *stored, ol_npy_header *header) {
  enum { PREFIX_SIZE = SIGNATURE_SIZE + 4 }; /* with the version and the text's length */
  *header = (ol_npy_header){SIGNATURE "\x01\x00", PREFIX_SIZE};
  if (type->dtype == ORLOP_STRING) {
    append(header, "{'descr': '<U%" PRId64, stored->dims[1]);
  } else {
    char order = ol_dtype_size(type->dtype) == 1 ? '|' : '<';
    append(header, "{'descr': '%c%s", order, type_codes[type->dtype]);
  }
  append(header, "', 'fortran_order': False, 'shape': (");
  for (int axis = 0; axis < type->rank; axis++) {
    append(header, "%s%" PRId64, axis ? ", " : "", type->dims[axis]);
  }
  append(header, "%s), }", type->rank == 1 ? "," : "");
  append(header, "%*s", (int)(OL_ALIGNMENT - header->size % OL_ALIGNMENT), "\n");

  uint16_t text_size = (uint16_t)(header->size - PREFIX_SIZE);
  memcpy(header->bytes + PREFIX_SIZE - sizeof text_size, &text_size, sizeof text_size);
}

ol_status ol_npy_encode(ol_tensor *tensor, ol_npy_header *header, ol_tensor **elements) {
  orlop_dtype dtype = tensor->type.dtype;
  if (dtype == ORLOP_STRING) {
    OL_TRY(ol_strings_to_rows(tensor, elements));
  } else if (type_codes[dtype]) {
    *elements = ol_tensor_retain(tensor);
  } else {
    return ol_error(ORLOP_UNSUPPORTED, "elements of type %s cannot be saved in NumPy's formats",
                    ol_dtype_name(dtype));
  }
  make_header(&tensor->type, &(*elements)->type, header);
  return NULL;
}

void ol_npy_write(ol_sink *sink, ol_tensor *tensor) {
  ol_npy_header header = {0};
  ol_tensor *elements = NULL;
  ol_sink_fail(sink, ol_npy_encode(tensor, &header, &elements));
  if (!elements) return;
  ol_sink_write(sink, header.bytes, header.size);
  ol_sink_write(sink, elements->data, ol_type_size(&elements->type));
  ol_tensor_release(elements);
}
