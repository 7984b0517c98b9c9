/* A working graph made ready to run: rewritten, with its constants computed, and split into
 * segments that keep their plans. Thread-safe. */
#ifndef OL_RUNTIME_PROGRAM_H
#define OL_RUNTIME_PROGRAM_H

#include "passes/constants.h"
#include "runtime/engine.h"
#include "runtime/segment.h"

typedef struct {
  ol_cached cached;
  ol_graph *graph;
  ol_segments segments;
  ol_hold_list holds; /* on its computed constants */
} ol_program;

/* Starts a working graph. If memory ran out, the builder has failed and its graph is NULL. */
ol_builder ol_program_begin(const ol_engine *engine, ol_modes modes);

void ol_program_add_output(ol_builder *b, ol_value *value);

/* Takes the builder's graph and its error. Release *program with ol_cached_release. */
ol_status ol_program_finish(ol_builder *b, const ol_engine *engine, ol_program **program);

/* `inputs` have the types of the graph's. Each of `outputs` that is NULL is set to a new tensor,
 * and the others are written in place. On failure `outputs` is unchanged. */
ol_status ol_program_run(ol_program *program, ol_engine *engine, ol_tensor *const *inputs,
                         ol_tensor **outputs, uint64_t seed);

/* A run that waits for the program's late inputs. */
typedef struct {
  ol_program *program; /* a reference; NULL if there is no such run */
  ol_tensor **table;   /* the graph's inputs and then its outputs, as far as they are there */
  size_t next_segment;
  uint64_t seed;
  uint64_t start; /* by ol_profile_clock */
} ol_paused_run;

/* A run that has done nothing yet. Release it even if this fails. */
ol_status ol_paused_run_init(ol_program *program, ol_tensor *const *inputs,
                             ol_tensor *const *outputs, ol_paused_run *run);

/* Runs as far as it can without the late inputs, which are NULL. Release *run even if this fails.
 */
ol_status ol_program_start(ol_program *program, ol_engine *engine, ol_tensor *const *inputs,
                           ol_tensor *const *outputs, uint64_t seed, ol_paused_run *run);

/* `inputs` now has the late ones too. */
ol_status ol_program_resume(ol_paused_run *run, ol_engine *engine, ol_tensor *const *inputs);

void ol_paused_run_release(ol_paused_run *run);

#endif
