#include "ops/conv/geometry.h"

#include <inttypes.h>

#include "ops/common.h"
#include "ops/shape/transpose.h"

ol_int_list ol_attr_sizes(ol_attr_reader *reader, const char *name, int64_t lowest) {
  ol_int_list list = ol_attr_ints(reader, name);
  for (size_t i = 0; i < list.count; i++) {
    if (list.items[i] >= lowest && list.items[i] <= OL_LARGEST_WINDOW_SIZE) continue;
    ol_attr_reject(reader,
                   "attribute '%s' holds %" PRId64 ", but must lie from %" PRId64 " to %" PRId64,
                   name, list.items[i], lowest, OL_LARGEST_WINDOW_SIZE);
  }
  return list;
}

ol_window_params ol_attr_window(ol_attr_reader *reader) {
  static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "", NULL};
  ol_window_params params;
  params.kernel_shape = ol_attr_sizes(reader, "kernel_shape", 1);
  params.strides = ol_attr_sizes(reader, "strides", 1);
  params.dilations = ol_attr_sizes(reader, "dilations", 1);
  params.pads = ol_attr_sizes(reader, "pads", 0);
  int mode = ol_attr_choice(reader, "auto_pad", modes);
  params.auto_pad = *modes[mode] ? (ol_auto_pad)mode : OL_PAD_EXPLICIT;
  params.ceil_mode = ol_attr_bool(reader, "ceil_mode", false);
  return params;
}

ol_attrs ol_window_attrs(ol_builder *b, const ol_node *node, ol_attrs extra) {
  static const char *const names[] = {"kernel_shape", "strides", "dilations", "pads", "auto_pad"};
  ol_attr *attrs = ol_builder_alloc(b, OL_COUNT(names) + extra.count, sizeof(ol_attr));
  if (!attrs) return OL_NO_ATTRS;
  size_t count = 0;
  for (size_t i = 0; i < OL_COUNT(names); i++) {
    const ol_attr *attr = ol_attr_find(node->attrs, names[i]);
    if (attr) attrs[count++] = *attr;
  }
  for (size_t i = 0; i < extra.count; i++) attrs[count++] = extra.items[i];
  return (ol_attrs){attrs, count};
}

ol_status ol_check_image_rank(int rank) {
  if (rank < 3)
    return OL_BAD_INPUT("it needs a batch of images, with 3 axes or more, but has %d", rank);
  if (rank - 2 <= OL_WINDOW_AXES) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "it has %d spatial axes, and Orlop supports up to %d",
                  rank - 2, OL_WINDOW_AXES);
}

static ol_perm channels_last_perm(int rank) {
  ol_perm perm = ol_perm_identity(rank);
  for (int i = 1; i < rank; i++) perm.axes[i] = i + 1 < rank ? i + 1 : 1;
  return perm;
}

ol_value *ol_channels_last(ol_builder *b, ol_value *x, int rank) {
  return rank == 2 ? x : ol_transpose(b, x, channels_last_perm(rank).axes, rank);
}

ol_value *ol_channels_first(ol_builder *b, ol_value *x, int rank) {
  ol_perm perm = channels_last_perm(rank);
  return rank == 2 ? x : ol_transpose(b, x, ol_perm_inverse(&perm).axes, rank);
}

ol_status ol_check_attr_length(const char *name, ol_int_list list, size_t expected) {
  if (list.count == 0 || list.count == expected) return NULL;
  return OL_BAD_INPUT("attribute '%s' has %zu values, but needs %zu", name, list.count, expected);
}

ol_status ol_check_kernel_side(int64_t side) {
  if (side > 0 && side <= OL_LARGEST_WINDOW_SIZE) return NULL;
  return OL_BAD_INPUT("the kernel has a side of %" PRId64, side);
}

static int64_t item_or(ol_int_list list, size_t index, int64_t fallback) {
  return list.count ? list.items[index] : fallback;
}

static ol_status size_axis(const ol_window_params *params, ol_window_axis *axis) {
  OL_TRY(ol_check_kernel_side(axis->kernel));
  int64_t extent = (axis->kernel - 1) * axis->dilation + 1;
  if (params->auto_pad != OL_PAD_EXPLICIT) axis->pad = axis->end_pad = 0;
  if (params->auto_pad == OL_PAD_SAME_UPPER || params->auto_pad == OL_PAD_SAME_LOWER) {
    axis->output = (axis->input + axis->stride - 1) / axis->stride;
    int64_t padding = OL_MAX((axis->output - 1) * axis->stride + extent - axis->input, 0);
    axis->pad = (params->auto_pad == OL_PAD_SAME_UPPER ? padding : padding + 1) / 2;
    axis->end_pad = padding - axis->pad;
    return NULL;
  }

  int64_t padded = axis->input + axis->pad + axis->end_pad;
  int64_t room = padded - extent + (params->ceil_mode ? axis->stride - 1 : 0);
  if (room < 0) {
    return OL_BAD_INPUT("the window spans %" PRId64 ", but the input only %" PRId64
                        " with its padding",
                        extent, padded);
  }
  axis->output = room / axis->stride + 1;
  bool starts_in_end_padding = (axis->output - 1) * axis->stride >= axis->input + axis->pad;
  if (params->ceil_mode && starts_in_end_padding) axis->output--;
  return NULL;
}

/* Kernels work out offsets in the padded line, in elements. */
static ol_status check_line_length(const ol_window *window) {
  const ol_window_axis *last = &window->axes[OL_WINDOW_AXES - 1];
  int64_t reach = last->input + last->pad + last->end_pad + last->stride;
  int64_t elements;
  if (OL_CHECKED_MUL(reach * 2, (int64_t)window->channels, &elements)) return NULL;
  return OL_BAD_INPUT("the padded input is too large");
}

ol_status ol_describe_window(const ol_window_params *params, const ol_type *x,
                             const int64_t *kernel, ol_window *window) {
  OL_TRY(ol_check_image_rank(x->rank));
  size_t spatial = (size_t)x->rank - 2;
  OL_TRY(ol_check_attr_length("kernel_shape", params->kernel_shape, spatial));
  OL_TRY(ol_check_attr_length("strides", params->strides, spatial));
  OL_TRY(ol_check_attr_length("dilations", params->dilations, spatial));
  OL_TRY(ol_check_attr_length("pads", params->pads, 2 * spatial));

  *window = (ol_window){(size_t)x->dims[0], (size_t)x->dims[x->rank - 1]};
  size_t absent = OL_WINDOW_AXES - spatial;
  for (size_t i = 0; i < absent; i++) window->axes[i] = (ol_window_axis){1, 1, 1, 1, 1};
  for (size_t i = 0; i < spatial; i++) {
    ol_window_axis *axis = &window->axes[absent + i];
    *axis = (ol_window_axis){.input = x->dims[1 + i],
                             .output = OL_UNKNOWN,
                             .kernel = kernel[i],
                             .stride = item_or(params->strides, i, 1),
                             .dilation = item_or(params->dilations, i, 1),
                             .pad = item_or(params->pads, i, 0),
                             .end_pad = item_or(params->pads, spatial + i, 0)};
    if (ol_dims_differ(axis->kernel, item_or(params->kernel_shape, i, OL_UNKNOWN))) {
      return OL_BAD_INPUT("attribute 'kernel_shape' does not match the weights");
    }
  }
  return NULL;
}

ol_status ol_finish_window(ol_window *window, bool concrete) {
  for (size_t i = 0; i < OL_WINDOW_AXES; i++) {
    window->axes[i].outputs = (ol_placement){0, 1, window->axes[i].output};
    window->axes[i].taps = (ol_placement){0, 1, window->axes[i].kernel};
  }
  return concrete ? check_line_length(window) : NULL;
}

ol_status ol_resolve_window(const ol_window_params *params, const ol_type *x, const int64_t *kernel,
                            ol_window *window, ol_type *output) {
  OL_TRY(ol_describe_window(params, x, kernel, window));
  size_t spatial = (size_t)x->rank - 2;
  *output = *x;
  for (size_t i = 0; i < spatial; i++) {
    ol_window_axis *axis = &window->axes[OL_WINDOW_AXES - spatial + i];
    if (ol_known(axis->input) && ol_known(axis->kernel)) OL_TRY(size_axis(params, axis));

    /* An axis that keeps its size keeps its symbol, so residual additions can still be fused. */
    bool keeps_size =
        params->auto_pad == OL_PAD_EXPLICIT && axis->stride == 1 && ol_known(axis->kernel) &&
        axis->kernel <= OL_LARGEST_WINDOW_SIZE && !ol_known(axis->input) &&
        axis->pad + axis->end_pad == (axis->kernel - 1) * axis->dilation && !params->ceil_mode;
    output->dims[1 + i] = keeps_size ? axis->input : axis->output;
  }
  return ol_finish_window(window, ol_type_concrete(x));
}
