/* What the name of a tensor means in the files of PEFT, diffusers and kohya's scripts. */
#ifndef OL_LORA_FILES_KEYS_H
#define OL_LORA_FILES_KEYS_H

#include "base/arena.h"
#include "base/status.h"

#define OL_PEFT_PREFIX "base_model.model."

typedef enum {
  OL_KEY_DOWN,
  OL_KEY_UP,
  OL_KEY_ALPHA,
  OL_KEY_WHOLE, /* a parameter or buffer of the model itself */
  OL_KEY_IDLE   /* has no effect on results */
} ol_key_role;

typedef struct {
  ol_key_role role;
  const char *name; /* as in an adapter's entry */
  const char *stem; /* the key up to the end of that name, as the file spells it */
  bool has_underscores;
  bool is_embedding;
  bool needs_alpha; /* its format has no rule for a file that gives none */
} ol_key;

/* The length of the start of `key` that names a network, such as "lora_unet"; 0 if none does. */
size_t ol_key_part_length(const char *key, bool has_config);

/* Fails on a key that is not understood, or is of a variant that Orlop lacks. The strings lie in
 * `arena`. */
ol_status ol_key_parse(ol_arena *arena, const char *text, size_t part_length, ol_key *key);

/* Whether PEFT may store a parameter of this name outside `modules_to_save`. */
bool ol_is_weight_or_bias(const char *name);

/* kohya's SDXL files keep the names of the original UNet, such as "input_blocks_4_1_proj_in". Gives
 * diffusers' name for one of those, and otherwise `name`. NULL if memory ran out. */
const char *ol_diffusers_unet_name(ol_arena *arena, const char *name);

#endif
