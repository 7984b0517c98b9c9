#include "lora/fit.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "graph/nodes.h"
#include "lora/convert.h"

ol_status ol_check_scale(ol_scaled_adapter scaled) {
  if (!(fabs(scaled.scale) <= FLT_MAX)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "an adapter's scale is %g, but must be finite",
                    scaled.scale);
  }
  for (size_t i = 0; scaled.scale != 1 && i < scaled.adapter->entries.count; i++) {
    const ol_adapter_entry *entry = &scaled.adapter->entries.items[i];
    if (entry->kind != OL_FEED) continue;
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "the scale is %g, but must be 1 for an adapter that feeds the input '%s'",
                    scaled.scale, entry->name);
  }
  return NULL;
}

static ol_status fit_replacement(ol_change *change, bool is_transposed) {
  const ol_adapter_entry *entry = change->entry;
  ol_type type =
      change->bias_site ? ol_bias_type(change->bias_site) : ol_stored_tensor(change->target)->type;
  ol_tensor *oriented = NULL;
  ol_tensor *converted = NULL;
  ol_status status = is_transposed ? ol_transpose_weight(entry->value, &oriented) : NULL;
  if (!status)
    status = ol_convert_weight(oriented ? oriented : entry->value, type.dtype, &converted);
  if (!status) status = ol_tensor_view(&type, converted->buffer, converted->data, &change->whole);
  ol_tensor_release(oriented);
  ol_tensor_release(converted);
  return status;
}

static ol_status fit_pair(ol_fitted *fitted, const ol_pair *pair) {
  const ol_adapter_entry *entry = &fitted->adapter->entries.items[pair->entry];
  ol_change made = {entry, pair->site, .scale = entry->scale, .bias_site = pair->bias_site};
  if (entry->kind != OL_LOW_RANK) made.target = pair->value;
  if (!OL_PUSH(&fitted->arena, fitted->changes, made)) return ol_out_of_memory();
  ol_change *change = &fitted->changes.items[fitted->changes.count - 1];
  if (entry->kind == OL_REPLACEMENT) return fit_replacement(change, pair->is_transposed);
  change->whole = ol_tensor_retain(entry->value);
  return NULL;
}

static void destroy_fitted(ol_cached *cached) {
  ol_fitted *fitted = (ol_fitted *)cached;
  for (size_t i = 0; i < fitted->changes.count; i++)
    ol_tensor_release(fitted->changes.items[i].whole);
  for (size_t i = 0; i < fitted->residents.count; i++)
    ol_resident_release(fitted->residents.items[i]);
  ol_adapter_release(fitted->adapter);
  ol_arena_release(&fitted->arena);
  ol_free(fitted);
}

ol_status ol_fit_adapter(const ol_adapter *adapter, const ol_sites *sites, ol_fitted **fitted) {
  *fitted = NULL;
  ol_fitted *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  made->cached = (ol_cached){.references = 1, .destroy = destroy_fitted};
  made->adapter = ol_adapter_retain(adapter);

  ol_arena scratch = {0};
  ol_pairs pairs = {0};
  ol_status status = ol_match(adapter, sites, &scratch, &pairs);
  for (size_t i = 0; !status && i < pairs.count; i++) status = fit_pair(made, &pairs.items[i]);
  ol_arena_release(&scratch);
  if (status) ol_cached_release(made);
  *fitted = status ? NULL : made;
  return status;
}

static ol_status keep_tensor(ol_fitted *fitted, ol_device *device, const ol_tensor *tensor) {
  if (ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES)) return NULL;
  if (!OL_PUSH(&fitted->arena, fitted->residents, NULL)) return ol_out_of_memory();
  return ol_resident_keep(device, tensor, &fitted->residents.items[fitted->residents.count - 1]);
}

ol_status ol_keep_on_device(ol_fitted *fitted, ol_device *device) {
  for (size_t i = 0; i < fitted->changes.count; i++) {
    const ol_change *change = &fitted->changes.items[i];
    OL_TRY(keep_tensor(fitted, device, change->whole ? change->whole : change->entry->down));
    if (!change->whole) OL_TRY(keep_tensor(fitted, device, change->entry->up));
  }
  return NULL;
}

ol_status ol_add_changes(const ol_fitted *fitted, double scale, ol_arena *arena, ol_changes *all) {
  for (size_t i = 0; i < fitted->changes.count; i++) {
    ol_change change = fitted->changes.items[i];
    change.scale *= (float)scale;
    if (!OL_PUSH(arena, *all, change)) return ol_out_of_memory();
  }
  return NULL;
}

static bool collide(const ol_change *a, const ol_change *b) {
  if (a->bias_site && b->bias_site) return a->bias_site == b->bias_site;
  if (a->site && b->site && a->site != b->site) return false;
  return a->target && a->target == b->target;
}

ol_status ol_check_changes(const ol_changes *all) {
  for (size_t i = 0; i < all->count; i++) {
    const ol_change *later = &all->items[i];
    for (size_t j = 0; later->whole && j < i; j++) {
      const ol_change *earlier = &all->items[j];
      if (!collide(earlier, later)) continue;
      const char *name = later->target ? later->target->name : later->entry->name;
      return ol_error(ORLOP_INVALID_ARGUMENT,
                      "two adapters replace '%s', by their keys '%s' and '%s'; use one at a time",
                      name, earlier->entry->key, later->entry->key);
    }
  }
  return NULL;
}
