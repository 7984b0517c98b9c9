/* The library's objects, set up as the flags ask. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "arguments/options.h"
#include "training/objective.h"

orlop_load_options *load_options(const options *given);
orlop_model *open_model(const options *given);
orlop_session_options *session_options(const options *given);
orlop_session *open_session(const orlop_model *model, const options *given);

/* What the flags say about the weights, the optimizer and the schedule, but not the loss. */
orlop_trainer_options *trainer_options(const options *given);

orlop_trainer *open_trainer(const orlop_model *model, const options *given,
                            const objectives *goals);

/* A trainer that is only good for orlop_trainer_evaluate. It copies no weight, and takes any model
 * that runs. Its loss has one more term, which is zero. */
orlop_trainer *open_evaluator(const orlop_model *model, const options *given,
                              const objectives *goals);

/* Prints the optimizer, and how much it trains. */
void print_trainer(const orlop_trainer *trainer, const options *given);

/* Prints what a step on `batch` will need. */
void print_memory(orlop_trainer *trainer, const orlop_batch *batch);

void print_usage(const orlop_memory_usage *usage);
void print_notes(const orlop_trainer *trainer);

/* Prints the number of threads and the instruction set. */
void print_threads(int threads);

#endif
