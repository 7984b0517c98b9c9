#include "compat/operators/attributes.h"

#include "base/memory.h"

/* Up to this version, a lone string was read with a zero after it. */
#define LAST_VERSION_THAT_TERMINATES 22

/* By OrtOpAttrType. */
static const ol_attr_kind kinds[] = {0,
                                     OL_ATTR_INT,
                                     OL_ATTR_INTS,
                                     OL_ATTR_FLOAT,
                                     OL_ATTR_FLOATS,
                                     OL_ATTR_STRING,
                                     OL_ATTR_STRINGS,
                                     OL_ATTR_GRAPH,
                                     OL_ATTR_TENSOR};

static ol_attr_kind kind_of(int type) {
  return kinds[(size_t)type < OL_COUNT(kinds) ? type : 0];
}

/* ---- Reading ---- */

static ol_status OpAttr_GetName(const OrtOpAttr *attribute, const char **name) {
  OL_REQUIRE_RESULT(name);
  OL_REQUIRE(attribute);
  *name = attribute->attr.name;
  return NULL;
}

static ol_status OpAttr_GetType(const OrtOpAttr *attribute, int *type) {
  OL_REQUIRE_RESULT(type);
  OL_REQUIRE(attribute);
  for (size_t i = 0; i < OL_COUNT(kinds); i++) {
    if (kinds[i] != attribute->attr.kind) continue;
    *type = (int)i;
    return NULL;
  }
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the API has no type for the attribute '%s'",
                      attribute->attr.name);
}

static ol_status OpAttr_GetTensorAttributeAsOrtValue(const OrtOpAttr *attribute, OrtValue **value) {
  OL_REQUIRE_RESULT(value);
  OL_REQUIRE(attribute);
  const ol_attr *attr = &attribute->attr;
  if (attr->kind == OL_ATTR_TENSOR)
    return ol_ort_value_from_data(&attr->tensor->type, attr->tensor->data, value);
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the attribute '%s' is not a tensor", attr->name);
}

/* Of a list of strings, only the size is set. */
static ol_status contents_of(const OrtOpAttr *attribute, ol_bytes *bytes) {
  const ol_attr *attr = &attribute->attr;
  switch (attr->kind) {
    case OL_ATTR_INT:
      *bytes = (ol_bytes){&attr->i, sizeof attr->i};
      return NULL;
    case OL_ATTR_FLOAT:
      *bytes = (ol_bytes){&attr->f, sizeof attr->f};
      return NULL;
    case OL_ATTR_INTS:
      *bytes = (ol_bytes){attr->ints, attr->count * sizeof(int64_t)};
      return NULL;
    case OL_ATTR_FLOATS:
      *bytes = (ol_bytes){attr->floats, attr->count * sizeof(float)};
      return NULL;
    case OL_ATTR_STRING:
      *bytes = (ol_bytes){attr->string, attr->count};
      bytes->size += attribute->reader_version <= LAST_VERSION_THAT_TERMINATES;
      return NULL;
    case OL_ATTR_STRINGS:
      *bytes = (ol_bytes){NULL, attr->count};
      for (size_t i = 0; i < attr->count; i++) bytes->size += attr->strings[i].size;
      return NULL;
    default:
      return ol_ort_error(ORT_INVALID_ARGUMENT, "the attribute '%s' holds no numbers or strings",
                          attr->name);
  }
}

static void join_strings(const ol_attr *attr, char *next) {
  for (size_t i = 0; i < attr->count; i++) {
    const ol_string *string = &attr->strings[i];
    if (string->size) memcpy(next, string->data, string->size);
    next += string->size;
    *next++ = '\0';
  }
}

static ol_status ReadOpAttr(const OrtOpAttr *attribute, int type, void *data, size_t room,
                            size_t *size) {
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE(attribute);
  const ol_attr *attr = &attribute->attr;
  if (attr->kind != kind_of(type)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "the attribute '%s' is of another type", attr->name);
  }
  ol_bytes bytes = {0};
  OL_TRY(contents_of(attribute, &bytes));
  *size = bytes.size;
  if (room < bytes.size) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "the attribute '%s' needs %zu bytes, but has %zu",
                        attr->name, bytes.size, room);
  }
  if (bytes.size == 0) return NULL;
  OL_REQUIRE(data);
  if (bytes.data) {
    memcpy(data, bytes.data, bytes.size);
  } else {
    join_strings(attr, data);
  }
  return NULL;
}

/* ---- Making ---- */

static ol_status copy_strings(ol_arena *arena, const char *const *texts, ol_attr *attr) {
  OL_REQUIRE_EACH(texts, attr->count);
  ol_string *strings = OL_NEW(arena, ol_string, attr->count);
  if (!strings) return ol_out_of_memory();
  for (size_t i = 0; i < attr->count; i++) {
    strings[i] = (ol_string){ol_arena_string(arena, texts[i]), strlen(texts[i])};
    if (!strings[i].data) return ol_out_of_memory();
  }
  attr->strings = strings;
  return NULL;
}

static ol_status copy_contents(ol_arena *arena, const void *data, ol_attr *attr) {
  switch (attr->kind) {
    case OL_ATTR_INT:
      attr->i = *(const int64_t *)data;
      return NULL;
    case OL_ATTR_FLOAT:
      attr->f = *(const float *)data;
      return NULL;
    case OL_ATTR_INTS:
      attr->ints = ol_arena_copy(arena, data, attr->count, sizeof(int64_t));
      return attr->ints ? NULL : ol_out_of_memory();
    case OL_ATTR_FLOATS:
      attr->floats = ol_arena_copy(arena, data, attr->count, sizeof(float));
      return attr->floats ? NULL : ol_out_of_memory();
    case OL_ATTR_STRING:
      attr->string = ol_arena_substring(arena, data, attr->count);
      return attr->string ? NULL : ol_out_of_memory();
    case OL_ATTR_STRINGS:
      return copy_strings(arena, (const char *const *)data, attr);
    default:
      return ol_ort_error(ORT_FAIL, "only attributes of numbers or strings can be made");
  }
}

static void ReleaseOpAttr(OrtOpAttr *attribute) {
  if (attribute) ol_arena_release(&attribute->arena);
  ol_free(attribute);
}

static ol_status CreateOpAttr(const char *name, const void *data, int count, int type,
                              OrtOpAttr **attribute) {
  OL_REQUIRE_RESULT(attribute);
  OL_REQUIRE(name);
  ol_attr_kind kind = kind_of(type);
  bool is_number = kind == OL_ATTR_INT || kind == OL_ATTR_FLOAT;
  if (count || is_number) OL_REQUIRE(data);
  if (count < 0) return ol_ort_error(ORT_INVALID_ARGUMENT, "the length is %d", count);
  OrtOpAttr *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  made->reader_version = OL_ORT_VERSION;
  made->attr = (ol_attr){ol_arena_string(&made->arena, name), kind, is_number ? 0 : (size_t)count};
  ol_status status = made->attr.name ? copy_contents(&made->arena, data ? data : "", &made->attr)
                                     : ol_out_of_memory();
  if (status) ReleaseOpAttr(made);
  *attribute = status ? NULL : made;
  return status;
}

const ol_ort_entry ol_ort_attribute_slots[] = {
    OL_SLOT(OpAttr_GetName),
    OL_SLOT(OpAttr_GetType),
    OL_SLOT(OpAttr_GetTensorAttributeAsOrtValue),
    OL_SLOT(ReadOpAttr),
    OL_SLOT(CreateOpAttr),
    OL_SLOT(ReleaseOpAttr),
    {0},
};
