/* For a `bind` that can also say its work in commands, which a device may then do in place of
 * `run`. A node that offers nothing runs on the CPU. */
#ifndef OL_OPS_OFFER_H
#define OL_OPS_OFFER_H

#include "graph/op.h"

/* A command's operands. One that the node lacks is left out. */
#define OL_READS(input) {OL_FIRST_FREE_REGION + (size_t)(input)}
#define OL_WRITES(output) {OL_FIRST_FREE_REGION + (size_t)(output), .is_written = true}
#define OL_FAULT {OL_FAULT_REGION, .is_written = true, .dtype = ORLOP_UINT32, .count = 1}
#define OL_SEED {OL_SEED_REGION, .dtype = ORLOP_UINT64, .count = 1}

/* Takes the initializers of an ol_command. */
#define OL_OFFER(c, ...) ((c)->offer ? ol_offer_command(c, (ol_command){__VA_ARGS__}) : (void)0)

/* For a bind that has an `offer`. */
void ol_offer_command(ol_bind *c, ol_command command);

/* The rest do nothing for a bind that has none. */

/* Adds the node's epilogue, if it has one, to a command. */
void ol_offer_with_epilogue(ol_bind *c, ol_command *command);

/* For an element-wise node: these steps on its broadcast inputs. */
void ol_offer_map(ol_bind *c, const ol_map_step *steps, size_t count);

/* One step that reads the inputs in order. `constants` may be NULL. */
void ol_offer_function(ol_bind *c, const char *function, const float constants[OL_STEP_CONSTANTS]);

/* Adds the first `rank` axes of the first output, with the strides by which it and the first
 * `inputs` inputs are broadcast. False if that makes too many. */
bool ol_walk_broadcast(const ol_bind *c, size_t inputs, int rank, ol_walk *walk);

#endif
