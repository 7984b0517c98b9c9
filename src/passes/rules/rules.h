/* The sets of rules, each ending in one with no name. */
#ifndef OL_PASSES_RULES_RULES_H
#define OL_PASSES_RULES_RULES_H

#include "passes/rewrite.h"

extern const ol_rule ol_layout_rules[];
extern const ol_rule ol_pattern_rules[];
extern const ol_rule ol_quantized_rules[];
extern const ol_rule ol_product_rules[];
extern const ol_rule ol_fusion_rules[];
extern const ol_rule ol_attention_rules[];
extern const ol_rule ol_chain_rules[];

#endif
