#include "lora/adapter.h"

#include "base/memory.h"

ol_adapter *ol_adapter_create(void) {
  static _Atomic uint64_t next_serial = 1;
  ol_adapter *adapter = ol_alloc(1, sizeof *adapter);
  if (adapter)
    *adapter = (ol_adapter){.references = 1, .serial = atomic_fetch_add(&next_serial, 1)};
  return adapter;
}

static bool copy_string(ol_arena *arena, const char **text) {
  if (!*text) return true;
  *text = ol_arena_string(arena, *text);
  return *text != NULL;
}

ol_status ol_adapter_add(ol_adapter *adapter, const ol_adapter_entry *entry) {
  ol_adapter_entry copy = *entry;
  ol_arena *arena = &adapter->arena;
  bool copied = copy_string(arena, &copy.key) && copy_string(arena, &copy.name) &&
                copy_string(arena, &copy.target) && copy_string(arena, &copy.saved_module);
  if (!copied || !OL_PUSH(arena, adapter->entries, copy)) return ol_out_of_memory();
  ol_tensor_retain(copy.down);
  ol_tensor_retain(copy.up);
  ol_tensor_retain(copy.value);
  return NULL;
}

void ol_adapter_entry_release(const ol_adapter_entry *entry) {
  ol_tensor_release(entry->down);
  ol_tensor_release(entry->up);
  ol_tensor_release(entry->value);
}

ol_adapter *ol_adapter_retain(const ol_adapter *adapter) {
  ol_adapter *shared = (ol_adapter *)adapter;
  if (shared) atomic_fetch_add(&shared->references, 1);
  return shared;
}

void ol_adapter_release(ol_adapter *adapter) {
  if (!adapter || atomic_fetch_sub(&adapter->references, 1) != 1) return;
  for (size_t i = 0; i < adapter->entries.count; i++)
    ol_adapter_entry_release(&adapter->entries.items[i]);
  ol_arena_release(&adapter->arena);
  ol_free(adapter);
}
