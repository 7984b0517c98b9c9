#include "runtime/profile.h"

#include "base/fork.h"
#include "base/memory.h"
#include "base/text.h"
#include "graph/op.h"

/* Shapes that change on every run make new activities without end. */
#define MOST_ACTIVITY_BYTES ((size_t)64 << 20)

#define FIRST_CAPACITY ((size_t)256)

const ol_activity ol_whole_run = {"model_run", 0};
static const ol_activity weight_update = {"optimizer_step", 1};

ol_status ol_profile_create(ol_profile **profile) {
  *profile = ol_alloc(1, sizeof **profile);
  if (!*profile) return ol_out_of_memory();
  **profile = (ol_profile){.references = 1,
                           .start = ol_monotonic_nanoseconds(),
                           .start_since_1970 = ol_nanoseconds_since_1970()};
  ol_profile *p = *profile;
  if (OL_PUSH(&p->arena, p->totals, (ol_total){&ol_whole_run}) &&
      OL_PUSH(&p->arena, p->totals, (ol_total){&weight_update})) {
    return NULL;
  }
  ol_profile_release(p);
  *profile = NULL;
  return ol_out_of_memory();
}

ol_profile *ol_profile_retain(ol_profile *profile) {
  if (profile) atomic_fetch_add(&profile->references, 1);
  return profile;
}

void ol_profile_release(ol_profile *profile) {
  if (!profile || atomic_fetch_sub(&profile->references, 1) != 1) return;
  ol_arena_release(&profile->arena);
  ol_free(profile->events);
  ol_free(profile);
}

void ol_profile_stop(ol_profile *profile) {
  ol_lock_object(profile);
  atomic_store(&profile->is_stopped, true);
  ol_unlock_object(profile);
}

void ol_profile_clear(ol_profile *profile) {
  ol_lock_object(profile);
  profile->count = 0;
  profile->dropped = 0;
  for (size_t i = 0; i < profile->totals.count; i++)
    profile->totals.items[i] = (ol_total){profile->totals.items[i].activity};
  ol_unlock_object(profile);
}

/* ---- Events ---- */

static void add_to_total(ol_total *total, uint64_t nanoseconds) {
  if (!total->calls++ || nanoseconds < total->shortest) total->shortest = nanoseconds;
  total->nanoseconds += nanoseconds;
}

static bool make_room(ol_profile *profile) {
  if (profile->count < profile->capacity) return true;
  if (profile->count == OL_MOST_EVENTS) return false;
  size_t capacity = OL_MAX(2 * profile->capacity, FIRST_CAPACITY);
  ol_event *events = ol_realloc(profile->events, capacity * sizeof *events);
  if (!events) return false;
  profile->events = events;
  profile->capacity = capacity;
  return true;
}

void ol_profile_add_event(ol_profile *profile, const ol_activity *activity, uint64_t start) {
  uint64_t end = ol_monotonic_nanoseconds();
  ol_event event = {activity, start - profile->start, end - profile->start, ol_thread_id()};
  ol_lock_object(profile);
  if (!atomic_load(&profile->is_stopped)) {
    if (activity) add_to_total(&profile->totals.items[activity->index], end - start);
    if (activity && make_room(profile)) {
      profile->events[profile->count++] = event;
    } else {
      profile->dropped++;
    }
  }
  ol_unlock_object(profile);
}

/* ---- Activities ---- */

typedef struct {
  const ol_node *node;
  const ol_type *const *in;
  const ol_type *out;
  double multiplications;
  const ol_device *device;
} typed_node;

/* Counts the inputs and then the outputs. NULL for one that is absent. */
static const ol_type *operand_type(const typed_node *n, size_t index) {
  if (index < n->node->input_count) return n->in[index];
  index -= n->node->input_count;
  return n->node->out[index] && n->out[index].dtype != ORLOP_UNDEFINED ? &n->out[index] : NULL;
}

static const ol_node *as_written(const ol_node *node) {
  return node->origin ? node->origin : node;
}

static const char *op_type_of(const ol_node *node) {
  return node->origin ? node->origin->op_type : node->op->name;
}

static const char *first_output_name(const ol_node *node) {
  return node->output_count && node->out[0] ? node->out[0]->name : "";
}

static ol_hash hash_node(const typed_node *n) {
  const ol_node *node = n->node;
  ol_hash key = {0};
  ol_hash_string(&key, as_written(node)->name);
  ol_hash_string(&key, first_output_name(as_written(node)));
  ol_hash_string(&key, op_type_of(node));
  ol_hash_string(&key, node->op->name);
  if (n->device) ol_hash_string(&key, n->device->name);
  for (size_t i = 0; i < node->input_count + node->output_count; i++) {
    const ol_type *type = operand_type(n, i);
    if (!type) continue;
    ol_hash_word(&key, (uint64_t)type->dtype << 1 | (i < node->input_count));
    ol_hash_bytes(&key, type->dims, (size_t)type->rank * sizeof *type->dims);
  }
  return key;
}

/* A node without a name goes by its operator and its first output. */
static const char *copy_name(ol_arena *arena, const ol_node *node) {
  const ol_node *written = as_written(node);
  if (*written->name) return ol_arena_string(arena, written->name);
  const char *output = first_output_name(written);
  ol_text text = {0};
  ol_text_add(&text, "%s%s%s", op_type_of(node), *output ? "_" : "", output);
  const char *name = text.failed ? NULL : ol_arena_string(arena, text.chars);
  ol_text_release(&text);
  return name;
}

static bool copy_operands(ol_arena *arena, const typed_node *n, ol_activity *activity) {
  size_t count = n->node->input_count + n->node->output_count;
  ol_operand_type *next = OL_NEW(arena, ol_operand_type, count);
  if (!next) return false;
  activity->operands = next;
  for (size_t i = 0; i < count; i++) {
    const ol_type *type = operand_type(n, i);
    if (!type) continue;
    const int64_t *dims = ol_arena_copy(arena, type->dims, (size_t)type->rank, sizeof *dims);
    if (!dims) return false;
    *next++ = (ol_operand_type){type->dtype, type->rank, dims};
    bool is_touched = i >= n->node->input_count || ol_reads(n->node, i);
    if (is_touched && ol_dtype_valid(type->dtype)) activity->bytes += (double)ol_type_size(type);
    ++*(i < n->node->input_count ? &activity->input_count : &activity->output_count);
  }
  return true;
}

static bool copy_device(ol_arena *arena, const ol_device *device, ol_activity *activity) {
  if (!device) return true;
  activity->provider = device->kind->provider;
  activity->device = ol_arena_string(arena, device->name);
  return activity->device != NULL;
}

/* Fills in all but an activity's index. False if memory ran out. */
typedef bool describe_fn(ol_arena *arena, const void *subject, ol_activity *activity);

static const ol_activity *add_activity(ol_profile *profile, ol_hash key, describe_fn *describe,
                                       const void *subject) {
  ol_arena *arena = &profile->arena;
  if (arena->total > MOST_ACTIVITY_BYTES) return NULL;
  ol_activity *made = OL_NEW(arena, ol_activity, 1);
  ol_bytes kept_key = {ol_arena_copy(arena, &key, 1, sizeof key), sizeof key};
  if (!made || !kept_key.data || !describe(arena, subject, made)) return NULL;
  made->index = profile->totals.count;
  if (!OL_PUSH(arena, profile->totals, (ol_total){made})) return NULL;
  return ol_map_put_bytes(&profile->activities, arena, kept_key, made) ? made : NULL;
}

static const ol_activity *find_activity(ol_profile *profile, ol_hash key, describe_fn *describe,
                                        const void *subject) {
  ol_lock_object(profile);
  const ol_activity *found = ol_map_get_bytes(&profile->activities, (ol_bytes){&key, sizeof key});
  if (!found) found = add_activity(profile, key, describe, subject);
  ol_unlock_object(profile);
  return found;
}

static bool describe_node(ol_arena *arena, const void *subject, ol_activity *activity) {
  const typed_node *n = subject;
  *activity = (ol_activity){.name = copy_name(arena, n->node),
                            .op_type = ol_arena_string(arena, op_type_of(n->node)),
                            .kernel = ol_arena_string(arena, n->node->op->name),
                            .operations = 2 * n->multiplications};
  return activity->name && activity->op_type && activity->kernel &&
         copy_operands(arena, n, activity) && copy_device(arena, n->device, activity);
}

const ol_activity *ol_profile_activity(ol_profile *profile, const ol_node *node,
                                       const ol_type *const *in, const ol_type *out,
                                       double multiplications, const ol_device *device) {
  if (!profile || atomic_load(&profile->is_stopped)) return NULL;
  typed_node n = {node, in, out, multiplications, device};
  return find_activity(profile, hash_node(&n), describe_node, &n);
}

/* A value that the model does not name goes by the node that it was made for. */
static const char *name_of(const ol_value *value) {
  if (*value->name || !value->producer) return value->name;
  const ol_node *origin = value->producer->origin;
  return origin ? first_output_name(origin) : value->producer->op->name;
}

static bool describe_transfer(ol_arena *arena, const void *subject, ol_activity *activity) {
  const ol_transfer *t = subject;
  *activity = (ol_activity){.name = ol_arena_string(arena, name_of(t->value)),
                            .op_type = t->is_upload ? "MemcpyFromHost" : "MemcpyToHost",
                            .kernel = t->is_upload ? "Upload" : "Download",
                            .bytes = (double)t->size};
  return activity->name && copy_device(arena, t->device, activity);
}

const ol_activity *ol_profile_transfer(ol_profile *profile, const ol_transfer *transfer) {
  if (!profile || atomic_load(&profile->is_stopped)) return NULL;
  ol_hash key = {0};
  ol_hash_word(&key, (uint64_t)transfer->size << 1 | transfer->is_upload);
  ol_hash_string(&key, name_of(transfer->value));
  ol_hash_string(&key, transfer->device->name);
  return find_activity(profile, key, describe_transfer, transfer);
}

static bool describe_update(ol_arena *arena, const void *device, ol_activity *activity) {
  *activity = weight_update;
  return copy_device(arena, device, activity);
}

const ol_activity *ol_profile_update(ol_profile *profile, const ol_device *device) {
  if (!device) return &weight_update;
  ol_hash key = {0};
  ol_hash_string(&key, device->name);
  return find_activity(profile, key, describe_update, device);
}
