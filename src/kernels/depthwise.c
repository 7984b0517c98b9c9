/* Lists the inputs that each stretch of a depthwise convolution reads. */
#include "kernels/depthwise.h"

#include <string.h>

#define STRETCH_PIXELS ((size_t)60)

static const struct {
  int64_t width, stride;
} sliding_windows[] = {
#define ENTRY(width, stride) {width, stride},
    OL_SLIDING_WINDOWS(ENTRY)
#undef ENTRY
};

/* Any other window goes by single taps, which are the first entry. */
static size_t find_sliding(const ol_window_axis *axis) {
  for (size_t i = 1; axis->dilation == 1 && i < OL_COUNT(sliding_windows); i++) {
    if (sliding_windows[i].width == axis->kernel && sliding_windows[i].stride == axis->stride) {
      return i;
    }
  }
  return 0;
}

static size_t inputs_for(size_t sliding, size_t pixels) {
  return (pixels - 1) * (size_t)sliding_windows[sliding].stride +
         (size_t)sliding_windows[sliding].width;
}

static size_t most_groups(const ol_window *window) {
  const ol_window_axis *axes = window->axes;
  int64_t rows = OL_MIN(axes[0].kernel, axes[0].input) * OL_MIN(axes[1].kernel, axes[1].input);
  return (size_t)(rows * (find_sliding(&axes[2]) ? 1 : axes[2].kernel));
}

static size_t zeros_size(const ol_window *window) {
  return ol_round_up(window->channels * sizeof(float), OL_ALIGNMENT);
}

static size_t longest_stretch(const ol_window *window) {
  return OL_MIN(STRETCH_PIXELS, (size_t)window->axes[2].output);
}

size_t ol_stretch_scratch(const ol_window *window) {
  size_t inputs = inputs_for(find_sliding(&window->axes[2]), longest_stretch(window));
  size_t lists = most_groups(window) * (sizeof(ptrdiff_t) + inputs * sizeof(float *));
  return zeros_size(window) + ol_round_up(lists, OL_ALIGNMENT);
}

typedef struct {
  const ol_window *window;
  const float *x, *zeros;
  ol_stretch stretch;
} walk;

/* Adds the groups of the kernel's row that starts at tap `first_tap`. */
static void add_groups(walk *w, const float *line, size_t first_tap, int64_t first_pixel) {
  const ol_window_axis *axis = &w->window->axes[2];
  ol_stretch *s = &w->stretch;
  const size_t channels = s->channels, count = s->group_inputs;
  const int64_t step = s->sliding ? 1 : axis->stride;
  for (int64_t tap = 0; tap < (s->sliding ? 1 : axis->kernel); tap++) {
    const float **inputs = s->inputs + s->groups * count;
    int64_t column = first_pixel * axis->stride + tap * axis->dilation - axis->pad;
    for (size_t i = 0; i < count; i++, column += step) {
      bool is_inside = (uint64_t)column < (uint64_t)axis->input;
      inputs[i] = is_inside ? line + (size_t)column * channels : w->zeros;
    }
    s->first_weights[s->groups++] = (ptrdiff_t)(first_tap * channels) + tap * s->weight_step;
  }
}

static void list_inputs(walk *w, const ol_window_rows *rows, int64_t first_pixel) {
  w->stretch.groups = 0;
  w->stretch.group_inputs = inputs_for(w->stretch.sliding, w->stretch.pixels);
  for (int64_t z = rows->planes.first; z < rows->planes.end; z++) {
    for (int64_t y = rows->lines.first; y < rows->lines.end; y++) {
      ol_window_tap row = ol_window_row(w->window, rows, z, y);
      add_groups(w, w->x + row.input, row.index, first_pixel);
    }
  }
}

void ol_walk_stretches(const ol_window *window, const float *x, size_t begin, size_t end,
                       void *scratch, ol_stretch_fn *visit, const void *context) {
  const ol_window_axis *last = &window->axes[2];
  ptrdiff_t *first_weights = (ptrdiff_t *)((char *)scratch + zeros_size(window));
  memset(scratch, 0, zeros_size(window));
  walk w = {window, x, scratch};
  w.stretch = (ol_stretch){.sliding = find_sliding(last),
                           .channels = window->channels,
                           .output_step = (size_t)last->outputs.step * window->channels,
                           .inputs = (const float **)(first_weights + most_groups(window)),
                           .first_weights = first_weights,
                           .weight_step = last->taps.step * (ptrdiff_t)window->channels};
  for (size_t line = begin; line < end; line++) {
    ol_window_rows rows = ol_window_rows_of(window, line);
    w.stretch.output = ol_window_line_start(window, line) * window->channels;
    for (size_t pixel = 0; pixel < (size_t)last->output; pixel += w.stretch.pixels) {
      w.stretch.pixels = OL_MIN(STRETCH_PIXELS, (size_t)last->output - pixel);
      list_inputs(&w, &rows, (int64_t)pixel);
      visit(context, &w.stretch);
      w.stretch.output += w.stretch.pixels * w.stretch.output_step;
    }
  }
}
