#include "kernels/window.h"

size_t ol_window_taps(const ol_window *window) {
  const ol_window_axis *axes = window->axes;
  return (size_t)(axes[0].kernel * axes[1].kernel * axes[2].kernel);
}

size_t ol_window_lines(const ol_window *window) {
  return window->images * (size_t)(window->axes[0].output * window->axes[1].output);
}

size_t ol_window_pixels(const ol_window *window) {
  return ol_window_lines(window) * (size_t)window->axes[2].output;
}

bool ol_window_is_pointwise(const ol_window *window) {
  for (int i = 0; i < OL_WINDOW_AXES; i++) {
    const ol_window_axis *axis = &window->axes[i];
    if (axis->kernel != 1 || axis->stride != 1 || axis->pad != 0 || axis->input != axis->output) {
      return false;
    }
  }
  return true;
}

static size_t axis_phase_count(const ol_window_axis *axis) {
  return (size_t)OL_MIN(axis->stride, axis->input);
}

size_t ol_window_phase_count(const ol_window *window) {
  size_t count = 1;
  for (int i = 0; i < OL_WINDOW_AXES; i++) count *= axis_phase_count(&window->axes[i]);
  return count;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* Input `first` + j * stride is read by the taps t for which stride divides first + pad - t *
 * dilation. They are evenly spaced. */
static ol_window_axis axis_phase(const ol_window_axis *axis, int64_t first) {
  int64_t common = greatest_common_divisor(axis->stride, axis->dilation);
  int64_t tap_step = axis->stride / common;
  int64_t last_tap = axis->kernel - 1;
  while (last_tap >= 0 && (first + axis->pad - last_tap * axis->dilation) % axis->stride)
    last_tap--;
  return (ol_window_axis){
      .input = axis->output,
      .output = (axis->input - first + axis->stride - 1) / axis->stride,
      .kernel = last_tap < 0 ? 0 : last_tap / tap_step + 1,
      .stride = 1,
      .dilation = axis->dilation / common,
      .pad = (last_tap * axis->dilation - first - axis->pad) / axis->stride,
      .outputs = {first, axis->stride, axis->input},
      .taps = {last_tap, -tap_step, axis->kernel},
  };
}

ol_window ol_window_phase(const ol_window *window, size_t index, size_t channels) {
  ol_window phase = {window->images, channels};
  for (int i = OL_WINDOW_AXES - 1; i >= 0; i--) {
    size_t count = axis_phase_count(&window->axes[i]);
    phase.axes[i] = axis_phase(&window->axes[i], (int64_t)(index % count));
    index /= count;
  }
  return phase;
}

/* Extends an index over the earlier axes by this one. */
static int64_t place(int64_t outer, const ol_placement *placement, int64_t position) {
  return outer * placement->total + placement->first + position * placement->step;
}

size_t ol_window_tap_index(const ol_window *window, size_t tap) {
  const ol_window_axis *axes = window->axes;
  int64_t row = (int64_t)tap / axes[2].kernel;
  int64_t index = place(0, &axes[0].taps, row / axes[1].kernel);
  index = place(index, &axes[1].taps, row % axes[1].kernel);
  return (size_t)place(index, &axes[2].taps, (int64_t)tap % axes[2].kernel);
}

size_t ol_window_line_start(const ol_window *window, size_t line) {
  const ol_window_axis *axes = window->axes;
  int64_t plane = (int64_t)line / axes[1].output;
  int64_t start = place(plane / axes[0].output, &axes[0].outputs, plane % axes[0].output);
  start = place(start, &axes[1].outputs, (int64_t)line % axes[1].output);
  return (size_t)place(start, &axes[2].outputs, 0);
}

size_t ol_window_walk_scratch(const ol_window *window) {
  size_t most_taps = 1;
  for (int i = 0; i < OL_WINDOW_AXES; i++) {
    most_taps *= (size_t)OL_MIN(window->axes[i].kernel, window->axes[i].input);
  }
  return ol_round_up(most_taps * sizeof(ol_window_tap), OL_ALIGNMENT);
}

/* How many taps read an input below `origin` + `distance`. */
static int64_t taps_within(const ol_window_axis *axis, int64_t distance) {
  if (distance <= 0) return 0;
  if (distance > (axis->kernel - 1) * axis->dilation) return axis->kernel;
  return axis->dilation == 1 ? distance : (distance + axis->dilation - 1) / axis->dilation;
}

static ol_tap_range range_of(const ol_window_axis *axis, int64_t output) {
  int64_t origin = output * axis->stride - axis->pad;
  return (ol_tap_range){origin, taps_within(axis, -origin), taps_within(axis, axis->input - origin),
                        taps_within(axis, axis->input + axis->end_pad - origin)};
}

ol_window_rows ol_window_rows_of(const ol_window *window, size_t line) {
  const ol_window_axis *axes = window->axes;
  int64_t plane = (int64_t)line / axes[1].output;
  return (ol_window_rows){plane / axes[0].output, range_of(&axes[0], plane % axes[0].output),
                          range_of(&axes[1], (int64_t)line % axes[1].output)};
}

ol_window_tap ol_window_row(const ol_window *window, const ol_window_rows *rows, int64_t z,
                            int64_t y) {
  const ol_window_axis *axes = window->axes;
  int64_t plane = rows->image * axes[0].input + rows->planes.origin + z * axes[0].dilation;
  int64_t line = plane * axes[1].input + rows->lines.origin + y * axes[1].dilation;
  int64_t kernel_row = place(place(0, &axes[0].taps, z), &axes[1].taps, y);
  return (ol_window_tap){(size_t)(line * axes[2].input) * window->channels,
                         (size_t)place(kernel_row, &axes[2].taps, 0)};
}

static size_t list_taps(const ol_window *window, const ol_window_rows *rows, ol_tap_range columns,
                        ol_window_tap *taps) {
  const ol_window_axis *last = &window->axes[2];
  size_t count = 0;
  for (int64_t z = rows->planes.first; z < rows->planes.end; z++) {
    for (int64_t y = rows->lines.first; y < rows->lines.end; y++) {
      ol_window_tap row = ol_window_row(window, rows, z, y);
      for (int64_t x = columns.first; x < columns.end; x++) {
        size_t pixel = (size_t)(columns.origin + x * last->dilation);
        taps[count++] = (ol_window_tap){row.input + pixel * window->channels,
                                        row.index + (size_t)(x * last->taps.step)};
      }
    }
  }
  return count;
}

void ol_window_walk(const ol_window *window, size_t begin, size_t end, ol_window_tap *taps,
                    ol_span_fn *visit, const void *context) {
  const ol_window_axis *last = &window->axes[2];
  int64_t last_origin = last->input - 1 - (last->kernel - 1) * last->dilation;
  int64_t interior_end = OL_MIN((last_origin + last->pad) / last->stride + 1, last->output);
  ol_span span = {.channels = window->channels,
                  .output_step = (size_t)last->outputs.step * window->channels,
                  .input_step = (size_t)last->stride * window->channels,
                  .taps = taps};

  for (size_t line = begin; line < end; line++) {
    ol_window_rows rows = ol_window_rows_of(window, line);
    span.output = ol_window_line_start(window, line) * window->channels;
    for (int64_t x = 0; x < last->output; x += (int64_t)span.pixels) {
      ol_tap_range columns = range_of(last, x);
      bool interior = columns.first == 0 && columns.end == last->kernel && x < interior_end;
      span.pixels = interior ? (size_t)(interior_end - x) : 1;
      span.tap_count = list_taps(window, &rows, columns, taps);
      span.padded_tap_count = (size_t)(rows.planes.padded * rows.lines.padded * columns.padded);
      visit(context, &span);
      span.output += span.pixels * span.output_step;
    }
  }
}
