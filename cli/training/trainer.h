/* The library's trainer, set up as the flags ask, and what is printed about it. */
#ifndef CLI_TRAINING_TRAINER_H
#define CLI_TRAINING_TRAINER_H

#include "training/objective.h"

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

void print_notes(const orlop_trainer *trainer);

#endif
