/* The keys of PEFT's `rank_pattern` and `alpha_pattern`: regular expressions that must match a
 * module's whole name, or all that follows one of its dots. */
#ifndef OL_LORA_FILES_PATTERNS_H
#define OL_LORA_FILES_PATTERNS_H

#include "base/arena.h"
#include "base/status.h"

typedef struct ol_module_pattern ol_module_pattern;

/* *pattern lies in `arena`, borrows `key`, and serves one thread. Without PCRE2, a key may use
 * nothing but '.', "\." and a '^' at its start. */
ol_status ol_module_pattern_compile(ol_arena *arena, const char *key, ol_module_pattern **pattern);

ol_status ol_module_pattern_matches(ol_module_pattern *pattern, const char *module, bool *matches);

/* A key that matches `module` and no other. NULL if memory ran out. */
const char *ol_module_pattern_for(ol_arena *arena, const char *module);

#endif
