/* A preparation as the JSON of a model's metadata. */
#include "base/console.h"
#include "base/format.h"
#include "data/preparation.h"

static bool has_preprocessing(const preparation *p) {
  return p->keeps_numbers || p->pictures.height || p->columns.count;
}

#ifdef CLI_MINIMAL

void preparation_read(preparation *p, const char *classes, const char *preprocessing) {
  if (preprocessing) fail("the minimal build of Orlop cannot read the model's " PREPROCESSING_KEY);
}

void preparation_write(const preparation *p, char **classes, char **preprocessing) {
  *classes = *preprocessing = NULL;
  if (p->input_scales.count || p->label_scales.count) {
    fail("the minimal build of Orlop cannot store how the columns were scaled; add --no-scale");
  }
  static bool has_told;
  if (has_told || !(p->classes.count || has_preprocessing(p))) return;
  say_field("note", "The minimal build stores no class names or preprocessing in the model.\n");
  has_told = true;
}

#else

#include <jansson.h>
#include <string.h>

#define VERSION 1

static _Noreturn void fail_damaged(const char *key, const char *reason) {
  fail("the model's metadata entry '%s' is damaged: %s", key, reason);
}

static json_t *parse(const char *key, const char *text) {
  json_error_t error;
  json_t *value = json_loads(text, 0, &error);
  if (!value) fail_damaged(key, error.text);
  return value;
}

static string_list read_names(const char *key, const json_t *list) {
  if (!json_is_array(list)) fail_damaged(key, "names must be in a list");
  string_list names = {0};
  for (size_t i = 0; i < json_array_size(list); i++) {
    const char *name = json_string_value(json_array_get(list, i));
    if (!name) fail_damaged(key, "a name must be a string");
    string_list_add(&names, format_text("%s", name));
  }
  return names;
}

static scales read_scales(const json_t *object, size_t count) {
  if (!object) return (scales){0};
  const json_t *means = json_object_get(object, "mean");
  const json_t *deviations = json_object_get(object, "deviation");
  if (json_array_size(means) != count || json_array_size(deviations) != count) {
    fail_damaged(PREPROCESSING_KEY, "each column or channel needs one mean and one deviation");
  }
  scales s = scales_create(count);
  for (size_t i = 0; i < count; i++) {
    s.means[i] = json_number_value(json_array_get(means, i));
    s.deviations[i] = json_number_value(json_array_get(deviations, i));
    if (!json_is_number(json_array_get(means, i)) || s.deviations[i] <= 0) {
      fail_damaged(PREPROCESSING_KEY, "a mean must be a number, and a deviation above 0");
    }
  }
  return s;
}

static void read_pictures(preparation *p, json_t *object) {
  json_int_t height, width, channels;
  int channels_last;
  const char *resize;
  json_error_t error;
  if (json_unpack_ex(object, &error, 0, "{sI sI sI sb ss}", "height", &height, "width", &width,
                     "channels", &channels, "channels_last", &channels_last, "resize", &resize)) {
    fail_damaged(PREPROCESSING_KEY, error.text);
  }
  bool crops = is_same_text(resize, "crop");
  if (MIN(height, width) < 1 || MAX(height, width) > LARGEST_SIDE ||
      (channels != 1 && channels != 3) || (!crops && !is_same_text(resize, "stretch"))) {
    fail_damaged(PREPROCESSING_KEY, "the pictures' size, channels or resizing is out of range");
  }
  p->pictures =
      (picture_format){(size_t)height, (size_t)width, (size_t)channels, channels_last, crops};
  p->input_scales = read_scales(json_object_get(object, "normalize"), p->pictures.channels);
}

static void read_table(preparation *p, const json_t *object) {
  p->columns = read_names(PREPROCESSING_KEY, json_object_get(object, "columns"));
  p->label_columns = read_names(PREPROCESSING_KEY, json_object_get(object, "label_columns"));
  p->input_scales = read_scales(json_object_get(object, "normalize"), p->columns.count);
  p->label_scales =
      read_scales(json_object_get(object, "normalize_labels"), p->label_columns.count);
}

void preparation_read(preparation *p, const char *classes, const char *preprocessing) {
  if (classes) {
    json_t *list = parse(CLASSES_KEY, classes);
    p->classes = read_names(CLASSES_KEY, list);
    json_decref(list);
  }
  if (!preprocessing) return;
  json_t *object = parse(PREPROCESSING_KEY, preprocessing);
  json_int_t version = json_integer_value(json_object_get(object, "version"));
  if (version > VERSION) fail("the model's " PREPROCESSING_KEY " is from a newer version of Orlop");
  if (version != VERSION) fail_damaged(PREPROCESSING_KEY, "it has no version");
  p->keeps_numbers = json_is_false(json_object_get(object, "scale"));
  if (json_object_get(object, "pictures")) {
    read_pictures(p, json_object_get(object, "pictures"));
  } else if (json_object_get(object, "table")) {
    read_table(p, json_object_get(object, "table"));
  }
  json_decref(object);
}

static json_t *names_as_json(const string_list *names) {
  json_t *list = json_array();
  for (size_t i = 0; i < names->count; i++) {
    if (json_array_append_new(list, json_string(names->items[i]))) fail("out of memory");
  }
  return list;
}

static json_t *numbers_as_json(const double *numbers, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) {
    if (json_array_append_new(list, json_real(numbers[i]))) fail("out of memory");
  }
  return list;
}

static json_t *scales_as_json(const scales *s) {
  if (!s->count) return NULL;
  return json_pack("{so so}", "mean", numbers_as_json(s->means, s->count), "deviation",
                   numbers_as_json(s->deviations, s->count));
}

static json_t *pictures_as_json(const preparation *p) {
  const picture_format *f = &p->pictures;
  if (!f->height) return NULL;
  return json_pack("{sI sI sI sb ss so*}", "height", (json_int_t)f->height, "width",
                   (json_int_t)f->width, "channels", (json_int_t)f->channels, "channels_last",
                   f->channels_last, "resize", f->crops ? "crop" : "stretch", "normalize",
                   scales_as_json(&p->input_scales));
}

static json_t *table_as_json(const preparation *p) {
  if (!p->columns.count) return NULL;
  return json_pack("{so so so* so*}", "columns", names_as_json(&p->columns), "label_columns",
                   names_as_json(&p->label_columns), "normalize", scales_as_json(&p->input_scales),
                   "normalize_labels", scales_as_json(&p->label_scales));
}

/* Takes over `value`. */
static char *as_text(json_t *value) {
  char *text = json_dumps(value, JSON_COMPACT);
  if (!text) fail("out of memory");
  json_decref(value);
  return text;
}

void preparation_write(const preparation *p, char **classes, char **preprocessing) {
  *classes = p->classes.count ? as_text(names_as_json(&p->classes)) : NULL;
  *preprocessing = NULL;
  if (!has_preprocessing(p)) return;
  *preprocessing =
      as_text(json_pack("{si sb so* so*}", "version", VERSION, "scale", !p->keeps_numbers,
                        "pictures", pictures_as_json(p), "table", table_as_json(p)));
}

#endif
