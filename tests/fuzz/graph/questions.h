/* Learning an operator's attributes from what its `parse` asks its reader for. */
#ifndef FUZZ_GRAPH_QUESTIONS_H
#define FUZZ_GRAPH_QUESTIONS_H

#include "graph/op.h"

#define MOST_QUESTIONS 48
#define MOST_CHOICES 16

typedef struct {
  char name[64];
  ol_attr_kind kind;                 /* 0 if it takes several */
  const char *choices[MOST_CHOICES]; /* of a string */
  size_t choice_count;
  bool is_required;
} question;

typedef struct {
  question items[MOST_QUESTIONS];
  size_t count;
} questions;

/* What is asked may depend on the attributes that a node has already, and on the opset. */
void hear_questions(const ol_op *op, ol_attrs attrs, int opset, questions *heard);

#endif
