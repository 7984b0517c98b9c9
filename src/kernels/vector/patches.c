#include "kernels/patches.h"

#include "kernels/simd/simd.h"

typedef struct {
  int64_t image, z, y, x;
} position;

/* Columns that read neighbouring elements of one line of the input. */
typedef struct {
  int64_t z, y;   /* from the window's origin */
  int64_t offset; /* in elements, from the origin's place in its line */
  int64_t length;
} run;

/* For a run that starts at element `at` of a line, and sticks out of it. */
static void copy_edge(float *to, int64_t length, const float *line, int64_t at,
                      int64_t line_length) {
  vclear(to, (size_t)length);
  int64_t first = OL_MAX(at, 0);
  int64_t end = OL_MIN(at + length, line_length);
  if (first < end) vcopy(to + (first - at), line + first, (size_t)(end - first));
}

/* A first layer's runs are so short that choosing how to copy each would cost more than the copy.
 */
ALWAYS_INLINE void copy_runs(size_t count, size_t length, const float *from, size_t from_stride,
                             float *to, size_t to_stride) {
  if (length < LANES) {
    for (; count > 0; count--, from += from_stride, to += to_stride) {
      vstore_part(to, vload_part(from, length), length);
    }
  } else if (length <= 2 * LANES) {
    for (; count > 0; count--, from += from_stride, to += to_stride) {
      vstore(to, vload(from));
      vstore(to + length - LANES, vload(from + length - LANES));
    }
  } else {
    for (; count > 0; count--, from += from_stride, to += to_stride) vcopy(to, from, length);
  }
}

static void gather_run(const ol_window *window, const float *data, run columns, position p,
                       size_t rows, float *to, size_t to_stride) {
  const ol_window_axis *axes = window->axes;
  const int64_t channels = (int64_t)window->channels;
  const int64_t line_length = axes[2].input * channels;
  const int64_t step = axes[2].stride * channels;
  while (rows) {
    size_t count = OL_MIN(rows, (size_t)(axes[2].output - p.x));
    int64_t z = p.z * axes[0].stride - axes[0].pad + columns.z;
    int64_t y = p.y * axes[1].stride - axes[1].pad + columns.y;
    if (z < 0 || z >= axes[0].input || y < 0 || y >= axes[1].input) {
      for (size_t i = 0; i < count; i++) vclear(to + i * to_stride, (size_t)columns.length);
    } else {
      const float *line = data + ((p.image * axes[0].input + z) * axes[1].input + y) * line_length;
      int64_t at = p.x * step - axes[2].pad * channels + columns.offset;
      for (size_t i = 0; i < count;) {
        size_t done = 1;
        if (at >= 0 && at + columns.length <= line_length) {
          done = OL_MIN(count - i, (size_t)((line_length - columns.length - at) / step + 1));
          copy_runs(done, (size_t)columns.length, line + at, (size_t)step, to + i * to_stride,
                    to_stride);
        } else {
          copy_edge(to + i * to_stride, columns.length, line, at, line_length);
        }
        i += done;
        at += (int64_t)done * step;
      }
    }

    rows -= count;
    to += count * to_stride;
    p.x = 0;
    if (++p.y < axes[1].output) continue;
    p.y = 0;
    if (++p.z < axes[0].output) continue;
    p.z = 0;
    p.image++;
  }
}

static void gather_patches(const void *view, const float *data, ol_region region, float *to,
                           size_t to_stride) {
  const ol_patches *patches = view;
  const ol_window *window = &patches->window;
  const ol_window_axis *axes = window->axes;
  int64_t line = (int64_t)region.row / axes[2].output;
  int64_t plane = line / axes[1].output;
  position start = {plane / axes[0].output, plane % axes[0].output, line % axes[1].output,
                    (int64_t)region.row % axes[2].output};

  /* The taps of a kernel row are neighbours in memory, unless dilation or groups part them. */
  bool joined = axes[2].dilation == 1 && patches->group_channels == window->channels;
  int64_t run_taps = joined ? axes[2].kernel : 1;
  int64_t run_length = run_taps * (int64_t)patches->group_channels;

  for (size_t done = 0; done < region.columns;) {
    int64_t column = (int64_t)(region.column + done);
    int64_t tap = column / run_length * run_taps;
    int64_t skipped = column % run_length;
    int64_t kernel_row = tap / axes[2].kernel;
    run columns = {kernel_row / axes[1].kernel * axes[0].dilation,
                   kernel_row % axes[1].kernel * axes[1].dilation,
                   tap % axes[2].kernel * axes[2].dilation * (int64_t)window->channels + skipped,
                   OL_MIN(run_length - skipped, (int64_t)(region.columns - done))};
    gather_run(window, data, columns, start, region.rows, to + done, to_stride);
    done += (size_t)columns.length;
  }
}

static void gather_phase_filters(const void *view, const float *data, ol_region region, float *to,
                                 size_t to_stride) {
  const ol_patches *patches = view;
  const ol_window_axis *axes = patches->window.axes;
  size_t filters = patches->group_channels;
  size_t all_taps = (size_t)(axes[0].taps.total * axes[1].taps.total * axes[2].taps.total);
  size_t filter_size = all_taps * patches->filter_channels;
  for (size_t done = 0; done < region.rows;) {
    size_t tap = ol_window_tap_index(&patches->window, (region.row + done) / filters);
    size_t filter = (region.row + done) % filters;
    const float *from = data + tap * patches->filter_channels + region.column;
    for (; filter < filters && done < region.rows; filter++, done++) {
      vcopy(to + done * to_stride, from + filter * filter_size, region.columns);
    }
  }
}

const ol_patches_kernels ISA_NAME(ol_patches) = {gather_patches, gather_phase_filters};
