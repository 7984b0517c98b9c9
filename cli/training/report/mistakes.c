#include "training/report/mistakes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/memory.h"
#include "data/classes.h"
#include "data/pictures/decode.h"
#include "tensors/elements.h"
#include "tensors/lines.h"
#include "training/report/html.h"

#define THUMBNAIL_SIDE ((size_t)112)
#define SMALLEST_SIDE 4

static char *thumbnail_of_file(const char *path) {
  const picture_format format = {THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3, .channels_last = true};
  size_t count = THUMBNAIL_SIDE * THUMBNAIL_SIDE * 3;
  float *samples = allocate(count, sizeof *samples);
  uint8_t *bytes = allocate(count, 1);
  char *problem = picture_load(path, &format, (variation){0}, samples);
  for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)lroundf(samples[i]);
  char *address = problem ? NULL : picture_as_address(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3, bytes);
  free(problem);
  free(bytes);
  free(samples);
  return address;
}

/* Zeroed, unless the sample's shape is a picture's. */
static picture_format format_of_sample(shape sample) {
  const int64_t *d = sample.dims;
  picture_format format = {0};
  if (sample.rank == 2) format = (picture_format){(size_t)d[0], (size_t)d[1], 1};
  if (sample.rank == 3 && (d[2] == 1 || d[2] == 3))
    format = (picture_format){(size_t)d[0], (size_t)d[1], (size_t)d[2], true};
  if (sample.rank == 3 && (d[0] == 1 || d[0] == 3))
    format = (picture_format){(size_t)d[1], (size_t)d[2], (size_t)d[0]};
  bool is_picture =
      MIN(format.height, format.width) >= SMALLEST_SIDE && is_number_type(sample.dtype);
  return is_picture ? format : (picture_format){0};
}

/* Its darkest element becomes black, and its brightest white. */
static char *thumbnail_of_elements(line all, picture_format f) {
  double low = INFINITY, high = -INFINITY;
  for (size_t i = 0; i < all.count; i++) {
    low = fmin(low, line_at(all, i));
    high = fmax(high, line_at(all, i));
  }
  size_t step = (MAX(f.height, f.width) - 1) / THUMBNAIL_SIDE + 1;
  size_t height = (f.height - 1) / step + 1, width = (f.width - 1) / step + 1;
  uint8_t *bytes = allocate(height * width, f.channels);
  for (size_t i = 0; high > low && i < height * width * f.channels; i++) {
    size_t channel = i % f.channels, x = i / f.channels % width * step,
           y = i / f.channels / width * step;
    size_t pixel = y * f.width + x;
    size_t place =
        f.channels_last ? pixel * f.channels + channel : channel * f.height * f.width + pixel;
    bytes[i] = (uint8_t)lround(255 * (line_at(all, place) - low) / (high - low));
  }
  char *address = picture_as_address(height, width, f.channels, bytes);
  free(bytes);
  return address;
}

/* NULL if the sample is no picture. */
static char *thumbnail(const dataset *set, size_t sample) {
  array as_stored = set->inputs[0];
  if (!as_stored.tensor)
    return thumbnail_of_file(as_stored.pictures.paths.items[split_sample(&set->part, sample)]);
  picture_format format = format_of_sample(shape_of_sample(as_stored.stored));
  if (!format.height) format = format_of_sample(shape_of_sample(as_stored.fed));
  if (!format.height) return NULL;
  as_stored.fed = as_stored.stored;
  as_stored.normalized = (scales){0};
  orlop_tensor *elements = dataset_take(set, &as_stored, &sample, 1);
  char *address = thumbnail_of_elements(whole_line(elements), format);
  orlop_tensor_release(elements);
  return address;
}

static void write_origin(FILE *page, const dataset *set, size_t sample) {
  size_t place = split_sample(&set->part, sample);
  const array *a = &set->inputs[0];
  if (a->tensor) {
    fprintf(page, "<small>%s %zu</small>", set->is_table ? "data row" : "sample",
            place + set->is_table);
    return;
  }
  const char *within = a->pictures.paths.items[place] + strlen(a->path);
  html_element(page, "small", within + (*within == '/'));
}

void write_mistakes(FILE *page, const findings *found, const dataset *set,
                    const string_list *names) {
  if (!found->mistake_count) return;
  fputs("<h2>Worst mistakes</h2><div class=mistakes>\n", page);
  for (const mistake *m = found->worst; m < found->worst + found->mistake_count; m++) {
    char *address = thumbnail(set, m->sample);
    fputs("<figure>", page);
    if (address) fprintf(page, "<img alt='' src='%s'>", address);
    free(address);
    fputs("<figcaption>is ", page);
    if (found->classes) {
      class_number room;
      html_element(page, "b", class_name(names, (size_t)m->expected, &room));
      fputs("<br>said ", page);
      html_element(page, "b class=said", class_name(names, (size_t)m->predicted, &room));
      fprintf(page, " %.0f%%<br>", 100 * m->confidence);
    } else {
      fprintf(page, "<b>%.6g</b><br>said <b class=said>%.6g</b><br>", m->expected, m->predicted);
    }
    write_origin(page, set, m->sample);
    fputs("</figcaption></figure>\n", page);
  }
  fputs("</div>\n", page);
}
