/* Running a graph of the model: the main one, or a subgraph.
 *
 * A program needs the element type and rank of every value that its nodes read. Where only a run
 * can tell those, as after an If or a SequenceAt, the graph is run in stages: one program goes as
 * far as it can, and the next is chosen by the types that came out. Most graphs are one stage. */
#ifndef OL_RUNTIME_STAGE_H
#define OL_RUNTIME_STAGE_H

#include "runtime/program.h"

/* A value of the graph whose tensor is at hand. */
typedef struct {
  const ol_value *value;
  ol_tensor *tensor;
  ol_type type;        /* what a program may assume of it */
  bool is_constant;    /* the same tensor on every run */
  orlop_dtype cast_to; /* if the graph reads another type than the tensor's */
} ol_given;

/* For a tensor that nothing is declared about. */
ol_given ol_given_as_it_is(const ol_value *value, ol_tensor *tensor);

/* Adds a constant or the next input to a working graph, and maps the value to it. */
void ol_emit_given(ol_builder *b, const ol_given *given, ol_value **mapped);

typedef struct {
  const ol_graph *graph;
  ol_given *given;
  size_t given_count;
  ol_values wanted;
  ol_modes modes;
  ol_type *seen; /* NULL, or by id gets the types of the values that pass between stages */
} ol_request;

/* Adds to `key` all that a program made for `request` relies on. */
void ol_hash_request(ol_hash *key, const ol_request *request);
void ol_hash_values(ol_hash *key, ol_values values);

/* Lists the tensors of the given values that are a program's inputs. Returns the list's end. */
ol_tensor **ol_list_given(const ol_request *request, ol_tensor **inputs);

/* A value that a stage hands on: one that it was given, or an output of its program. */
typedef struct {
  const ol_value *value;
  bool was_given;
  size_t index;
} ol_handed_value;

typedef struct ol_stage {
  ol_cached cached;
  ol_program *program;
  OL_LIST(ol_handed_value) handed; /* from the last stage, the wanted values */
  bool is_last;
  ol_cache next;
  atomic_size_t descendants;    /* of a first stage: how many have been built below it */
  struct ol_stage *next_unheld; /* while it waits to be destroyed */
} ol_stage;

/* `stages` keeps the first stages. Each of `results` gets a reference, which may be to a tensor
 * that was given or to a constant. */
ol_status ol_run_graph(ol_engine *engine, ol_cache *stages, const ol_request *request,
                       ol_tensor **results, uint64_t seed);

#endif
