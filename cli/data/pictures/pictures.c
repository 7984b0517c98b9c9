#include "data/pictures/pictures.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "data/array_files.h"
#include "data/classes.h"
#include "tensors/elements.h"

#define DEFAULT_SIDE 224
#define IMAGENET_SCALES "0.485,0.456,0.406:0.229,0.224,0.225"

static bool is_channel_count(int64_t dim) {
  return dim == 1 || dim == 3;
}

static _Noreturn void fail_no_picture(const orlop_value_info *input) {
  fail("the model's input '%s' is %s, but pictures need a height, a width, and 1 or 3 channels",
       orlop_value_name(input), describe_value(input).text);
}

/* Sides that are dynamic are 0. A flat input is a grey picture, unless its size says otherwise. */
static picture_format format_of_input(const orlop_value_info *input, picture_format asked) {
  shape sample = shape_of_sample(shape_of_value(input));
  const int64_t *d = sample.dims;
  if (sample.rank == DYNAMIC) return (picture_format){.channels = 3};
  if (sample.rank == 1 && asked.height) {
    return (picture_format){.channels = (size_t)d[0] == 3 * asked.height * asked.width ? 3 : 1};
  }
  if (sample.rank == 1) {
    fail("the model's input '%s' is flat, so say the pictures' size with --image-size",
         orlop_value_name(input));
  }
  if (sample.rank != 2 && sample.rank != 3) fail_no_picture(input);
  bool is_last = sample.rank == 3 && !is_channel_count(d[0]) && is_channel_count(d[2]);
  int64_t channels = sample.rank == 2 ? 1 : is_last ? d[2] : d[0] == DYNAMIC ? 3 : d[0];
  if (!is_channel_count(channels)) fail_no_picture(input);
  const int64_t *sides = sample.rank == 3 && !is_last ? d + 1 : d;
  return (picture_format){(size_t)MAX(sides[0], 0), (size_t)MAX(sides[1], 0), (size_t)channels,
                          is_last};
}

static void choose_size(picture_format *format, const orlop_value_info *input,
                        const options *given) {
  picture_format asked = {format->height, format->width};
  if (given->image_size) {
    shape sides = parse_dims(given, "--image-size", given->image_size, "224 or 96x128");
    asked = (picture_format){(size_t)sides.dims[0], (size_t)sides.dims[sides.rank - 1]};
    if (sides.rank > 2 || !asked.height || !asked.width ||
        MAX(asked.height, asked.width) > LARGEST_SIDE) {
      fail_usage(given->command, "--image-size takes a height and a width, not '%s'",
                 given->image_size);
    }
  }
  picture_format fixed = format_of_input(input, asked);
  if (!format->height) *format = fixed;
  format->height = asked.height ? asked.height : fixed.height ? fixed.height : DEFAULT_SIDE;
  format->width = asked.width ? asked.width : fixed.width ? fixed.width : DEFAULT_SIDE;
}

static void parse_channels(const options *given, const char *text, size_t channels,
                           double *numbers) {
  string_list parts = split_at_commas(text);
  if (parts.count != 1 && parts.count != channels) {
    fail_usage(given->command,
               "--normalize has %zu numbers in '%s', but the model takes %zu channel%s",
               parts.count, text, channels, plural(channels));
  }
  for (size_t c = 0; c < channels; c++) {
    numbers[c] = parse_number(given, "--normalize", parts.items[parts.count > 1 ? c : 0]);
  }
  string_list_free(&parts);
}

static scales parse_scales(const options *given, const char *text, size_t channels) {
  if (is_same_text(text, "none")) return (scales){0};
  if (is_same_text(text, "imagenet")) text = IMAGENET_SCALES;
  const char *colon = strchr(text, ':');
  if (!colon)
    fail_usage(given->command, "--normalize takes none, imagenet or MEANS:DEVIATIONS, not '%s'",
               text);
  scales s = scales_create(channels);
  char *means = format_text("%.*s", (int)(colon - text), text);
  parse_channels(given, means, channels, s.means);
  parse_channels(given, colon + 1, channels, s.deviations);
  free(means);
  for (size_t c = 0; c < channels; c++) {
    if (s.deviations[c] == 0) fail_usage(given->command, "--normalize cannot divide by 0");
  }
  return s;
}

static void choose_format(const orlop_value_info *input, const options *given, preparation *p) {
  if (p->columns.count) fail("the model was trained on a table, and takes no pictures");
  bool is_new = !p->pictures.height;
  choose_size(&p->pictures, input, given);
  if (given->resize) p->pictures.crops = is_same_text(given->resize, "crop");

  bool takes_floats = is_float_type(orlop_value_dtype(input));
  if (given->normalize && !takes_floats)
    fail("the model's input takes whole numbers, which cannot be normalized");
  bool is_pretrained =
      is_new && given->new_head && p->pictures.channels == 3 && takes_floats && !p->keeps_numbers;
  if (!given->normalize && !is_pretrained) return;
  scales chosen =
      parse_scales(given, given->normalize ? given->normalize : "imagenet", p->pictures.channels);
  scales_release(&p->input_scales);
  p->input_scales = chosen;
}

array pictures_as_array(const char *title, picture_list list, const orlop_value_info *input,
                        const options *given, preparation *p) {
  choose_format(input, given, p);
  array a = array_named(title, title);
  a.pictures = list;
  a.format = p->pictures;
  int64_t count = (int64_t)list.paths.count, channels = (int64_t)a.format.channels;
  int64_t height = (int64_t)a.format.height, width = (int64_t)a.format.width;
  a.stored = a.format.channels_last ? (shape){ORLOP_UINT8, 4, {count, height, width, channels}}
                                    : (shape){ORLOP_UINT8, 4, {count, channels, height, width}};
  a.fed = a.stored;
  return a;
}

void pictures_load(const char *folder, const orlop_value_info *input, const options *given,
                   size_t scores, preparation *p, array *inputs, array *labels) {
  string_list names = {0};
  size_t *ends;
  *inputs = pictures_as_array(folder, pictures_by_class(folder, &names, &ends), input, given, p);
  int64_t *classes = classes_assign(&p->classes, &names, scores, folder);
  FILE *file = matrix_file_start(inputs->pictures.paths.count, 1);
  for (size_t i = 0, picture = 0; i < names.count; i++) {
    for (; picture < ends[i]; picture++)
      fwrite(&(double){(double)classes[i]}, sizeof(double), 1, file);
  }
  *labels = matrix_file_finish(file, folder);
  free(classes);
  free(ends);
  string_list_free(&names);
}
