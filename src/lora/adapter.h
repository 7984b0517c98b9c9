/* An adapter as its file gives it. It knows no model, and is immutable once it is read. */
#ifndef OL_LORA_ADAPTER_H
#define OL_LORA_ADAPTER_H

#include "base/arena.h"
#include "tensor/tensor.h"

/* What follows a module's name in those of its pair, in PEFT's files and in checkpoints. */
#define OL_LORA_DOWN(is_embedding) ((is_embedding) ? ".lora_embedding_A" : ".lora_A.weight")
#define OL_LORA_UP(is_embedding) ((is_embedding) ? ".lora_embedding_B" : ".lora_B.weight")

typedef enum {
  OL_LOW_RANK,    /* adds scale * up * down to a module's weight */
  OL_REPLACEMENT, /* stands in for one parameter, as PEFT's `modules_to_save` do */
  OL_FEED         /* a value for one of the model's inputs, as in ONNX Runtime's format */
} ol_entry_kind;

typedef struct {
  ol_entry_kind kind;
  const char *key; /* as in the file, for messages */

  /* A module such as "encoder.layer.0.query", a parameter such as "classifier.bias", or an input.
   * The format's own prefixes and suffixes are gone. */
  const char *name;
  bool has_underscores; /* in place of the dots, as in kohya's keys */
  const char *target;   /* NULL, or the initializer or node that the user's map gives */

  /* References to aligned float32 tensors. `down` is [rank, inputs] and `up` is [outputs, rank],
   * however the module stores its weight. A convolution's have its kernel's axes after those, which
   * in `up` are all 1. An embedding's inputs are its rows. */
  ol_tensor *down, *up;
  float scale; /* such as alpha / rank */
  bool is_embedding;

  ol_tensor *value; /* of the other kinds: a reference, aligned */

  /* NULL, or the module around a replacement that PEFT copied whole (`modules_to_save`). */
  const char *saved_module;
} ol_adapter_entry;

struct orlop_adapter {
  atomic_size_t references;
  uint64_t serial; /* never used twice in a process */
  ol_arena arena;
  OL_LIST(ol_adapter_entry) entries;
  bool fan_in_fan_out; /* its modules store their weights as [inputs, outputs] */
};

typedef struct orlop_adapter ol_adapter;

/* An empty adapter; NULL if memory ran out. */
ol_adapter *ol_adapter_create(void);

/* Copies the entry's strings and retains its tensors. */
ol_status ol_adapter_add(ol_adapter *adapter, const ol_adapter_entry *entry);

/* Drops the tensors of an entry that is taken out of an adapter. */
void ol_adapter_entry_release(const ol_adapter_entry *entry);

ol_adapter *ol_adapter_retain(const ol_adapter *adapter);
void ol_adapter_release(ol_adapter *adapter);

#endif
