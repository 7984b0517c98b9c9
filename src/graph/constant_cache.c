#include "graph/constant_cache.h"

#include "base/fork.h"
#include "base/memory.h"

#define FEWEST_BUCKETS ((size_t)256)

typedef struct entry {
  struct entry *next;
  ol_hash key;
  ol_tensor *tensor;
  size_t bytes;
  ol_hold *holds; /* one for each holder */
} entry;

struct ol_hold {
  ol_hold *next;
  entry *entry;
  ol_holder *holder;
  size_t count;
};

/* The buckets go with the last entry, so that an idle library owns no memory. */
static struct {
  entry **buckets;
  size_t bucket_count, entry_count;
} table;

/* The link that points to the entry for `key`, or the NULL one at the end of its bucket. */
static entry **find_link(ol_hash key) {
  entry **link = &table.buckets[key.low % table.bucket_count];
  while (*link && !ol_hash_equal((*link)->key, key)) link = &(*link)->next;
  return link;
}

static entry *find_entry(ol_hash key) {
  return table.buckets ? *find_link(key) : NULL;
}

static bool make_room(void) {
  if (table.entry_count < table.bucket_count) return true;
  size_t count = OL_MAX(2 * table.bucket_count, FEWEST_BUCKETS);
  entry **buckets = (entry **)ol_alloc(count, sizeof(entry *));
  if (!buckets) return false;
  for (size_t i = 0; i < table.bucket_count; i++) {
    while (table.buckets[i]) {
      entry *moved = table.buckets[i];
      table.buckets[i] = moved->next;
      moved->next = buckets[moved->key.low % count];
      buckets[moved->key.low % count] = moved;
    }
  }
  ol_free((void *)table.buckets);
  table.buckets = buckets;
  table.bucket_count = count;
  return true;
}

static void remove_entry(const entry *e) {
  *find_link(e->key) = e->next;
  if (--table.entry_count) return;
  ol_free((void *)table.buckets);
  table.buckets = NULL;
  table.bucket_count = 0;
}

/* The link that points to the holder's hold, or the NULL one after the last. */
static ol_hold **hold_link(entry *e, const ol_holder *holder) {
  ol_hold **link = &e->holds;
  while (*link && (*link)->holder != holder) link = &(*link)->next;
  return link;
}

/* NULL if memory ran out. */
static ol_hold *take_hold(entry *e, ol_holder *holder) {
  ol_hold **link = hold_link(e, holder);
  if (!*link) {
    *link = ol_alloc(1, sizeof **link);
    if (!*link) return NULL;
    **link = (ol_hold){.entry = e, .holder = holder};
    atomic_fetch_add(&holder->bytes, e->bytes);
  }
  (*link)->count++;
  return *link;
}

ol_status ol_constant_find(ol_holder *holder, ol_hash key, size_t room, ol_hold **hold) {
  ol_lock_object(&table);
  entry *found = find_entry(key);
  bool fits = found && (found->bytes <= room || *hold_link(found, holder));
  *hold = fits ? take_hold(found, holder) : NULL;
  ol_unlock_object(&table);
  return fits && !*hold ? ol_out_of_memory() : NULL;
}

static ol_hold *add_entry(ol_holder *holder, ol_hash key, ol_tensor *tensor, size_t bytes) {
  entry *added = ol_alloc(1, sizeof *added);
  if (!added || !make_room()) {
    ol_free(added);
    return NULL;
  }
  *added = (entry){.key = key, .tensor = tensor, .bytes = bytes};
  *find_link(key) = added;
  table.entry_count++;

  ol_hold *hold = take_hold(added, holder);
  if (hold) {
    ol_tensor_retain(tensor);
  } else {
    remove_entry(added);
    ol_free(added);
  }
  return hold;
}

ol_status ol_constant_share(ol_holder *holder, ol_hash key, ol_tensor *tensor, size_t bytes,
                            ol_hold **hold) {
  ol_lock_object(&table);
  entry *found = find_entry(key);
  *hold = found ? take_hold(found, holder) : add_entry(holder, key, tensor, bytes);
  ol_unlock_object(&table);
  return *hold ? NULL : ol_out_of_memory();
}

ol_tensor *ol_hold_tensor(const ol_hold *hold) {
  return hold->entry->tensor;
}

void ol_hold_release(ol_hold *hold) {
  entry *e = hold->entry;
  ol_lock_object(&table);
  if (--hold->count == 0) {
    *hold_link(e, hold->holder) = hold->next;
    atomic_fetch_sub(&hold->holder->bytes, e->bytes);
    ol_free(hold);
  }
  bool was_last = !e->holds;
  if (was_last) remove_entry(e);
  ol_unlock_object(&table);
  if (!was_last) return;

  /* Outside the lock, since this may call whoever lent the tensor's memory. */
  ol_tensor_release(e->tensor);
  ol_free(e);
}

size_t ol_holder_shared_bytes(const ol_holder *holder) {
  size_t bytes = 0;
  ol_lock_object(&table);
  for (size_t i = 0; i < table.bucket_count; i++) {
    for (entry *e = table.buckets[i]; e; e = e->next) {
      if (e->holds->next && *hold_link(e, holder)) bytes += e->bytes;
    }
  }
  ol_unlock_object(&table);
  return bytes;
}
