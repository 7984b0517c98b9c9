/* The original UNet of Stable Diffusion numbers its layers in one run on the way down and one on
 * the way up. diffusers groups them in blocks, each of which covers three of those numbers. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lora/files/keys.h"

enum { LAYERS_PER_BLOCK = 3, MAX_LAYER = 1000 };

typedef struct {
  const char *original, *diffusers;
} renaming;

static const renaming single_layers[] = {
    {"input_blocks_0_0", "conv_in"},
    {"out_2", "conv_out"},
    {"time_embed_0", "time_embedding_linear_1"},
    {"time_embed_2", "time_embedding_linear_2"},
    {"label_emb_0_0", "add_embedding_linear_1"},
    {"label_emb_0_2", "add_embedding_linear_2"},
    {0},
};

static const renaming resnet_layers[] = {
    {"in_layers_2", "conv1"},
    {"out_layers_3", "conv2"},
    {"emb_layers_1", "time_emb_proj"},
    {"skip_connection", "conv_shortcut"},
    {0},
};

static const char *renamed(const renaming *table, const char *name) {
  for (; table->original; table++) {
    if (strcmp(table->original, name) == 0) return table->diffusers;
  }
  return NULL;
}

/* Reads a number and an underscore. Gives what follows; NULL if they are not there. */
static const char *after_number(const char *text, int *number) {
  if (!text || !isdigit((unsigned char)*text)) return NULL;
  for (*number = 0; isdigit((unsigned char)*text) && *number < MAX_LAYER; text++) {
    *number = *number * 10 + (*text - '0');
  }
  return ol_after_prefix(text, "_");
}

/* `rest` is the name inside the layer, which also tells what kind of layer it is. */
static const char *name_in_block(ol_arena *arena, const char *block, int layer, const char *rest) {
  char head[64];
  const char *in_resnet = renamed(resnet_layers, rest);
  if (strcmp(rest, "op") == 0) return ol_arena_concat(arena, block, "_downsamplers_0_conv");
  if (strcmp(rest, "conv") == 0) return ol_arena_concat(arena, block, "_upsamplers_0_conv");
  snprintf(head, sizeof head, "%s_%s_%d_", block, in_resnet ? "resnets" : "attentions", layer);
  return ol_arena_concat(arena, head, in_resnet ? in_resnet : rest);
}

const char *ol_diffusers_unet_name(ol_arena *arena, const char *name) {
  const char *single = renamed(single_layers, name);
  if (single) return single;

  int layer = 0;
  const char *rest = after_number(ol_after_prefix(name, "middle_block_"), &layer);
  /* There, a resnet and an attention are followed by a second resnet. */
  if (rest) return name_in_block(arena, "mid_block", layer / 2, rest);

  const char *down = ol_after_prefix(name, "input_blocks_");
  int place = 0;
  rest = after_number(down ? down : ol_after_prefix(name, "output_blocks_"), &layer);
  rest = after_number(rest, &place);
  if (down) layer--; /* the first is conv_in */
  if (!rest || layer < 0) return name;
  char block[32];
  snprintf(block, sizeof block, "%s_blocks_%d", down ? "down" : "up", layer / LAYERS_PER_BLOCK);
  return name_in_block(arena, block, layer % LAYERS_PER_BLOCK, rest);
}
