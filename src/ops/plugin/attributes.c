#include <string.h>

#include "ops/plugin/hooks.h"

static const char *const *zero_ended(ol_attr_reader *reader, const ol_attr *attr,
                                     const ol_string *strings, size_t count) {
  const char **texts = (const char **)ol_attr_alloc(reader, count, sizeof(char *));
  for (size_t i = 0; texts && i < count; i++) {
    texts[i] = strings[i].data;
    if (strlen(texts[i]) != strings[i].size) {
      ol_attr_reject(reader, "attribute '%s' has a zero byte, which a plug-in cannot be given",
                     attr->name);
    }
  }
  return texts;
}

static orlop_attribute plain_form(ol_attr_reader *reader, const ol_attr *attr) {
  /* Even an empty list shows its kind by the array that is set. */
  static const int64_t no_ints[1];
  static const float no_floats[1];
  const char *name = attr->name;
  size_t count = attr->count;
  switch (attr->kind) {
    case OL_ATTR_INT:
      return (orlop_attribute){name, 1, .ints = &attr->i};
    case OL_ATTR_FLOAT:
      return (orlop_attribute){name, 1, .floats = &attr->f};
    case OL_ATTR_STRING:
      return (orlop_attribute){
          name, 1, .strings = zero_ended(reader, attr, &(ol_string){attr->string, count}, 1)};
    case OL_ATTR_INTS:
      return (orlop_attribute){name, count, .ints = count ? attr->ints : no_ints};
    case OL_ATTR_FLOATS:
      return (orlop_attribute){name, count, .floats = count ? attr->floats : no_floats};
    case OL_ATTR_STRINGS:
      return (orlop_attribute){name, count,
                               .strings = zero_ended(reader, attr, attr->strings, count)};
    default:
      ol_attr_reject(reader, "attribute '%s' must be numbers or strings, to be given to a plug-in",
                     name);
      return (orlop_attribute){0};
  }
}

void ol_user_parse(ol_attr_reader *reader, void *params) {
  size_t count = reader->attrs.count;
  orlop_attribute *attributes = ol_attr_alloc(reader, count, sizeof *attributes);
  for (size_t i = 0; attributes && i < count; i++) {
    attributes[i] = plain_form(reader, &reader->attrs.items[i]);
  }
  *(ol_user_params *)params = (ol_user_params){attributes, count};
}
