#include "ops/index/addressing.h"

#include <inttypes.h>

#include "ops/shape/operands.h"

static void append_dims(ol_type *type, const ol_type *source, int begin, int end) {
  for (int i = begin; i < end; i++) type->dims[type->rank++] = source->dims[i];
}

static ol_status misfit(const ol_type *data, const ol_type *indices, const char *reason) {
  return OL_BAD_INPUT("indices %s do not fit data %s: %s", ol_describe(indices).text,
                      ol_describe(data).text, reason);
}

static ol_status select_slices(int axis, const ol_type *data, const ol_type *indices,
                               ol_type *selection) {
  OL_TRY(ol_check_rank(data->rank - 1 + indices->rank));
  append_dims(selection, data, 0, axis);
  append_dims(selection, indices, 0, indices->rank);
  append_dims(selection, data, axis + 1, data->rank);
  return NULL;
}

static ol_status select_elements(int axis, const ol_type *data, const ol_type *indices,
                                 ol_type *selection) {
  if (indices->rank != data->rank) return misfit(data, indices, "their ranks differ");
  for (int i = 0; i < data->rank; i++) {
    if (i != axis && ol_known(data->dims[i]) && indices->dims[i] > data->dims[i]) {
      return misfit(data, indices, "they are longer along an axis that they do not index");
    }
  }
  append_dims(selection, indices, 0, indices->rank);
  return NULL;
}

static ol_status select_tuples(int64_t batch_rank, const ol_type *data, const ol_type *indices,
                               ol_type *selection) {
  if (batch_rank < 0 || batch_rank >= OL_MIN(data->rank, indices->rank)) {
    return misfit(data, indices, "the number of batch dimensions must be below both ranks");
  }
  for (int i = 0; i < batch_rank; i++) {
    if (ol_dims_differ(data->dims[i], indices->dims[i])) {
      return misfit(data, indices, "their batch dimensions differ");
    }
  }
  int64_t length = indices->dims[indices->rank - 1];
  if (!ol_known(length)) {
    selection->rank = OL_UNKNOWN;
    return NULL;
  }
  if (length > data->rank - batch_rank) return misfit(data, indices, "their tuples are too long");
  int slice_start = (int)(batch_rank + length);
  OL_TRY(ol_check_rank(indices->rank - 1 + data->rank - slice_start));
  append_dims(selection, indices, 0, indices->rank - 1);
  append_dims(selection, data, slice_start, data->rank);
  return NULL;
}

ol_status ol_selection_type(const ol_addressing *addressing, const ol_type *data,
                            const ol_type *indices, ol_type *selection) {
  *selection = (ol_type){.dtype = data->dtype};
  if (addressing->scheme == OL_BY_TUPLE) {
    return select_tuples(addressing->axis, data, indices, selection);
  }
  int axis;
  OL_TRY(ol_resolve_axis(addressing->axis, data->rank, &axis));
  return addressing->scheme == OL_BY_SLICE ? select_slices(axis, data, indices, selection)
                                           : select_elements(axis, data, indices, selection);
}

void ol_bind_slots(ol_bind *c, const ol_addressing *addressing, ol_slots *slots) {
  const ol_type *data = c->in[0];
  const ol_type *indices = c->in[1];
  ol_scheme scheme = addressing->scheme;
  int axis = (int)(addressing->axis < 0 ? addressing->axis + data->rank : addressing->axis);
  int entry_rank = scheme == OL_BY_TUPLE ? indices->rank - 1 : indices->rank;
  int index_count = scheme == OL_BY_TUPLE ? (int)indices->dims[entry_rank] : 1;

  /* The data's axes are those of the blocks, of the slots in a block, and of a slot. */
  int block_start = scheme == OL_BY_SLICE ? axis : 0;
  int slot_start = scheme == OL_BY_ELEMENT ? data->rank : axis + index_count;
  *slots = (ol_slots){
      .index_dtype = indices->dtype,
      .entry_count = ol_type_span(indices, 0, entry_rank),
      .slot_size = ol_type_span(data, slot_start, data->rank) * ol_dtype_size(data->dtype),
      .block_count = ol_type_span(data, 0, block_start),
      .block_slots = ol_type_span(data, block_start, slot_start),
      .place_rank = scheme == OL_BY_SLICE ? 0 : entry_rank,
      .index_count = index_count,
      .first_axis = axis};
  for (int i = 0; i < slots->place_rank; i++) {
    bool moves = scheme == OL_BY_ELEMENT ? i != axis : i < axis;
    slots->place[i] = (ol_coordinate){(size_t)indices->dims[i],
                                      moves ? ol_type_span(data, i + 1, slot_start) : 0};
  }
  for (int i = 0; i < index_count; i++) {
    slots->indexed[i] =
        (ol_coordinate){(size_t)data->dims[axis + i], ol_type_span(data, axis + i + 1, slot_start)};
  }
  c->scratch_size = slots->entry_count * sizeof(size_t);
}

/* Steps to the next entry's place, and returns the slot that this place alone would give. */
static size_t next_place(const ol_slots *slots, size_t *place, size_t slot) {
  for (int i = slots->place_rank - 1; i >= 0; i--) {
    slot += slots->place[i].stride;
    if (++place[i] < slots->place[i].size) break;
    slot -= place[i] * slots->place[i].stride;
    place[i] = 0;
  }
  return slot;
}

ol_status ol_find_slots(const ol_run *r, const ol_slots *slots) {
  size_t *found = r->scratch;
  size_t place[OL_MAX_RANK] = {0};
  size_t place_slot = 0;
  bool wide = slots->index_dtype == ORLOP_INT64;
  for (size_t entry = 0, at = 0; entry < slots->entry_count; entry++) {
    size_t slot = place_slot;
    for (int i = 0; i < slots->index_count; i++, at++) {
      int64_t index = wide ? ((const int64_t *)r->in[1])[at] : ((const int32_t *)r->in[1])[at];
      int64_t size = (int64_t)slots->indexed[i].size;
      if (index < -size || index >= size) {
        return OL_BAD_INPUT("index %" PRId64 " is out of range for axis %d, whose size is %" PRId64,
                            index, slots->first_axis + i, size);
      }
      slot += (size_t)(index < 0 ? index + size : index) * slots->indexed[i].stride;
    }
    found[entry] = slot;
    place_slot = next_place(slots, place, place_slot);
  }
  return NULL;
}
