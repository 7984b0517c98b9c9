/* The geometry of convolution and pooling; see kernels/window.h. */

typedef struct {
  int32_t image, z, y, x;
} pixel;

FUNCTION pixel pixel_among(uint32_t index, int32_t depth, int32_t height, int32_t width) {
  int32_t line = (int32_t)index / width;
  int32_t plane = line / height;
  pixel found = {plane / depth, plane % depth, line % height, (int32_t)index % width};
  return found;
}

FUNCTION pixel input_pixel(const window_params w, uint32_t index) {
  return pixel_among(index, w.axes[0].input, w.axes[1].input, w.axes[2].input);
}

FUNCTION pixel output_pixel(const window_params w, uint32_t index) {
  return pixel_among(index, w.axes[0].output, w.axes[1].output, w.axes[2].output);
}

/* A place in the kernel. Its `image` counts the taps. */
typedef pixel tap;

FUNCTION tap tap_at(const window_params w, uint32_t index) {
  tap t = pixel_among(index, w.axes[0].taps, w.axes[1].taps, w.axes[2].taps);
  t.image = (int32_t)index;
  return t;
}

FUNCTION tap next_tap(const window_params w, tap t) {
  t.image++;
  if (++t.x < w.axes[2].taps) return t;
  t.x = 0;
  if (++t.y < w.axes[1].taps) return t;
  t.y = 0;
  t.z++;
  return t;
}

#define FOR_EACH_TAP(t, w) \
  for (tap t = {0, 0, 0, 0}; (uint32_t)t.image < (w).taps; t = next_tap(w, t))

/* These four give -1 where there is none. */

FUNCTION int32_t input_along(const axis_params a, int32_t output, int32_t t) {
  int32_t at = output * a.stride + t * a.dilation - a.pad;
  return at >= 0 && at < a.input ? at : -1;
}

FUNCTION int32_t output_along(const axis_params a, int32_t input, int32_t t) {
  int32_t reach = input + a.pad - t * a.dilation;
  int32_t at = a.stride == 1 ? reach : reach / a.stride;
  return reach >= 0 && at * a.stride == reach && at < a.output ? at : -1;
}

/* The index of the input pixel that an output reads through a tap. */
FUNCTION int32_t read_by(const window_params w, const pixel output, const tap t) {
  int32_t z = input_along(w.axes[0], output.z, t.z);
  int32_t y = input_along(w.axes[1], output.y, t.y);
  int32_t x = input_along(w.axes[2], output.x, t.x);
  if (z < 0 || y < 0 || x < 0) return -1;
  return ((output.image * w.axes[0].input + z) * w.axes[1].input + y) * w.axes[2].input + x;
}

/* The index of the output pixel that reads an input through a tap. */
FUNCTION int32_t reader_of(const window_params w, const pixel input, const tap t) {
  int32_t z = output_along(w.axes[0], input.z, t.z);
  int32_t y = output_along(w.axes[1], input.y, t.y);
  int32_t x = output_along(w.axes[2], input.x, t.x);
  if (z < 0 || y < 0 || x < 0) return -1;
  return ((input.image * w.axes[0].output + z) * w.axes[1].output + y) * w.axes[2].output + x;
}
