#include "lora/files/keys.h"

#include <string.h>

#include "base/text.h"

static const char *const networks[] = {
    "unet",           "transformer", "transformer_2", "text_encoder", "text_encoder_2",
    "text_encoder_3", "controlnet",  "vae",           "prior"};

static const struct {
  const char *mark, *variant;
} variants[] = {
    {".lora_magnitude_vector", "DoRA"},
    {".dora_scale", "DoRA"},
    {".hada_", "LoHa"},
    {".lokr_", "LoKr"},
    {".ia3_l", "IA3"},
    {".oft_", "OFT"},
    {".lora_E", "AdaLoRA"},
    {".lora_mid.", "LoCon with a Tucker decomposition"},
    {".trainable_tokens_", "trainable tokens"},
};

/* In the patterns, '*' stands for the adapter's name, which a model's state_dict() keeps. */
static const struct {
  const char *mark, *pattern;
  ol_key_role role;
  bool is_peft, is_embedding;
} endings[] = {
    {".lora_A.", "weight", OL_KEY_DOWN, true},
    {".lora_A.", "*.weight", OL_KEY_DOWN, true},
    {".lora_B.", "weight", OL_KEY_UP, true},
    {".lora_B.", "*.weight", OL_KEY_UP, true},
    {".lora_embedding_A", "", OL_KEY_DOWN, true, true},
    {".lora_embedding_A.", "*", OL_KEY_DOWN, true, true},
    {".lora_embedding_B", "", OL_KEY_UP, true, true},
    {".lora_embedding_B.", "*", OL_KEY_UP, true, true},
    {".lora_down.", "weight", OL_KEY_DOWN},
    {".lora_up.", "weight", OL_KEY_UP},
    {".lora.down.", "weight", OL_KEY_DOWN},
    {".lora.up.", "weight", OL_KEY_UP},
    {".lora_linear_layer.down.", "weight", OL_KEY_DOWN},
    {".lora_linear_layer.up.", "weight", OL_KEY_UP},
    {"_lora.down.", "weight", OL_KEY_DOWN},
    {"_lora.up.", "weight", OL_KEY_UP},
    {".alpha", "", OL_KEY_ALPHA},
};

/* Early versions of diffusers named a pair after its attention processor, and not its layer. */
static const struct {
  const char *processor, *layer;
} processors[] = {
    {".processor.to_q", ".to_q"},
    {".processor.to_k", ".to_k"},
    {".processor.to_v", ".to_v"},
    {".processor.to_out", ".to_out.0"},
    {".self_attn.to_q", ".self_attn.q_proj"},
    {".self_attn.to_k", ".self_attn.k_proj"},
    {".self_attn.to_v", ".self_attn.v_proj"},
    {".self_attn.to_out", ".self_attn.out_proj"},
};

size_t ol_key_part_length(const char *key, bool has_config) {
  size_t length = strcspn(key, ".");
  if (!key[length]) return 0;
  const char *rest = ol_after_prefix(key, "lora_");
  const char *end = rest ? strchr(rest, '_') : NULL;
  if (end && end < key + length) return (size_t)(end - key);

  /* This is also the first module of many language models. */
  if (has_config && ol_after_prefix(key, "transformer.")) return 0;
  for (size_t i = 0; i < OL_COUNT(networks); i++) {
    if (strlen(networks[i]) == length && ol_after_prefix(key, networks[i])) return length;
  }
  return 0;
}

bool ol_is_weight_or_bias(const char *name) {
  return ol_ends_with(name, ".weight") || ol_ends_with(name, "bias");
}

static const char *variant_of(const char *text) {
  for (size_t i = 0; i < OL_COUNT(variants); i++) {
    if (strstr(text, variants[i].mark)) return variants[i].variant;
  }
  if (strcmp(text, "prompt_embeddings") == 0) return "prompt tuning";
  if (ol_ends_with(text, ".diff") || ol_ends_with(text, ".diff_b")) return "LyCORIS's differences";
  return strstr(text, ".lora_B.") && ol_ends_with(text, ".bias") ? "lora_bias" : NULL;
}

/* `text` with `middle` in place of [begin, end). NULL if memory ran out. */
static const char *splice(ol_arena *arena, const char *text, const char *begin, const char *end,
                          const char *middle) {
  const char *head = ol_arena_substring(arena, text, (size_t)(begin - text));
  if (head) head = ol_arena_concat(arena, head, middle);
  return head ? ol_arena_concat(arena, head, end) : NULL;
}

static const char *layer_of_processor(ol_arena *arena, const char *name) {
  for (size_t i = 0; i < OL_COUNT(processors); i++) {
    if (!ol_ends_with(name, processors[i].processor)) continue;
    const char *begin = name + strlen(name) - strlen(processors[i].processor);
    return splice(arena, name, begin, "", processors[i].layer);
  }
  return name;
}

/* The place in `endings` of the one that the name has, or their count. */
static size_t find_ending(const char *name, const char **mark) {
  for (size_t i = 0; i < OL_COUNT(endings); i++) {
    *mark = strstr(name, endings[i].mark);
    if (!*mark || *mark == name) continue;
    if (ol_glob_matches(endings[i].pattern, *mark + strlen(endings[i].mark))) return i;
  }
  return OL_COUNT(endings);
}

/* Takes out one of the modules that PEFT puts between a layer and its parameters. */
static const char *unwrap(ol_arena *arena, const char *name) {
  const char *wrapper = strstr(name, ".base_layer.");
  if (wrapper) return splice(arena, name, wrapper, strchr(wrapper + 1, '.'), "");
  wrapper = strstr(name, ".modules_to_save.");
  if (!wrapper) return name;
  const char *rest = strchr(wrapper + 1, '.');
  const char *after_adapter = strchr(rest + 1, '.');
  return splice(arena, name, wrapper, after_adapter ? after_adapter : rest, "");
}

static ol_status not_understood(void) {
  return ol_error(ORLOP_UNSUPPORTED, "it is no part of a LoRA in any format that Orlop knows");
}

/* An adapter is saved under its unwrapped names, so those must read as themselves. */
static bool reads_as_itself(const char *name) {
  const char *mark;
  return !strstr(name, ".base_layer.") && !strstr(name, ".modules_to_save.") && !variant_of(name) &&
         find_ending(name, &mark) == OL_COUNT(endings);
}

static ol_status parse_whole(ol_arena *arena, const char *text, const char *name, ol_key *key) {
  if (strstr(name, ".lora_")) return not_understood();
  bool is_idle = strstr(name, ".original_module.") || ol_ends_with(name, ".num_batches_tracked");
  name = unwrap(arena, name);
  if (name) name = unwrap(arena, name); /* a saved module may hold an adapted layer */
  if (!name) return ol_out_of_memory();
  *key = (ol_key){is_idle ? OL_KEY_IDLE : OL_KEY_WHOLE, name, text};
  return is_idle || reads_as_itself(name) ? NULL : not_understood();
}

ol_status ol_key_parse(ol_arena *arena, const char *text, size_t part_length, ol_key *key) {
  const char *variant = variant_of(text);
  if (variant) {
    return ol_error(ORLOP_UNSUPPORTED, "it belongs to %s, which Orlop does not implement", variant);
  }
  const char *in_peft = ol_after_prefix(text, OL_PEFT_PREFIX);
  const char *name = part_length ? text + part_length + 1 : in_peft ? in_peft : text;

  const char *mark;
  size_t i = find_ending(name, &mark);
  if (i == OL_COUNT(endings))
    return in_peft ? parse_whole(arena, text, name, key) : not_understood();
  *key = (ol_key){.role = endings[i].role,
                  .stem = ol_arena_substring(arena, text, (size_t)(mark - text)),
                  .has_underscores = part_length && text[part_length] == '_',
                  .is_embedding = endings[i].is_embedding,
                  .needs_alpha = endings[i].is_peft && !part_length};
  if (!key->stem) return ol_out_of_memory();
  key->name = key->stem + (name - text);
  if (*mark == '_') key->name = layer_of_processor(arena, key->name);
  if (key->name && ol_after_prefix(text, "lora_unet_")) {
    key->name = ol_diffusers_unet_name(arena, key->name);
  }
  return key->name ? NULL : ol_out_of_memory();
}
