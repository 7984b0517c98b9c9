/* Finds the first value that rewrites change.
 *
 * A value that is asked for is not fused away, so asking for all at once would switch off the very
 * rewrites under test. Each value gets a run of its own, and then the outputs get one together. */
#include <stdio.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "commands/check.h"
#include "data/random_inputs.h"
#include "models/open.h"
#include "tensors/compare.h"

/* Rewrites reorder sums, whose rounding grows with their terms even where those cancel. */
#define RELATIVE_ATOL 1e-4

typedef struct {
  const options *given;
  orlop_model *model;
  orlop_session *plain, *rewritten;
  feed inputs;
  tolerance allowed;
  size_t compared, random;
} comparison;

static orlop_session *open_without(const comparison *c, const char *rewrite) {
  orlop_session_options *settings = session_options(c->given);
  check(orlop_session_options_disable_rewrite(settings, rewrite));
  orlop_session *session;
  check(orlop_session_create(c->model, settings, &session));
  orlop_session_options_release(settings);
  return session;
}

/* How the session's value `index` differs when all of `expected` are asked for; NULL if not. */
static char *difference_in(const comparison *c, orlop_session *session, const feed *expected,
                           size_t index) {
  feed actual = feed_of_names(expected->names, expected->count);
  char *difference = take_message(feed_run_all(&c->inputs, session, &actual));
  if (!difference) {
    difference = find_difference(actual.tensors[index], expected->tensors[index], c->allowed);
  }
  feed_release(&actual);
  return difference;
}

static bool agrees(const comparison *c, orlop_session *session, const feed *expected,
                   size_t index) {
  char *difference = difference_in(c, session, expected, index);
  bool same = difference == NULL;
  free(difference);
  return same;
}

static void print_cures(const comparison *c, const feed *expected, size_t index) {
  bool found = false;
  for (size_t i = 0; orlop_rewrite_name(i); i++) {
    orlop_session *session = open_without(c, orlop_rewrite_name(i));
    if (agrees(c, session, expected, index)) {
      say_field("cure", "switch off '%s'\n", orlop_rewrite_name(i));
      found = true;
    }
    orlop_session_release(session);
  }
  if (!found) say_field("cure", "switching off any one rewrite is not enough\n");
}

/* Fills `expected`, and fails on a difference. `node` is NULL for the model's outputs. */
static void compare(comparison *c, feed *expected, const orlop_node *node) {
  check(feed_run_all(&c->inputs, c->plain, expected));
  for (size_t i = 0; i < expected->count; i++) {
    char *difference = difference_in(c, c->rewritten, expected, i);
    if (!difference) continue;
    if (!agrees(c, c->plain, expected, i)) {
      c->random += node != NULL;
      free(difference);
      continue;
    }
    const char *name = expected->names[i];
    if (node) {
      say_field("value", "%s, from %s", name, orlop_node_op_type(node));
      if (*orlop_node_name(node)) say(" '%s'", orlop_node_name(node));
      say("\n");
    } else {
      say_field("value", "%s, only when the outputs are computed together\n", name);
    }
    say_field("difference", "%s\n", difference);
    free(difference);
    print_cures(c, expected, i);
    fail("rewrites change the value '%s'", name);
  }
}

static void compare_node(comparison *c, const orlop_node *node) {
  for (size_t i = 0; i < orlop_node_output_count(node); i++) {
    const char *name = orlop_node_output(node, i);
    if (!*name) continue;
    feed expected = feed_of_names(&name, 1);
    compare(c, &expected, node);
    feed_release(&expected);
    c->compared++;
  }
}

void check_rewrites(const options *given) {
  comparison c = {given, open_model(given)};
  c.allowed = (tolerance){given->rtol >= 0 ? given->rtol : DEFAULT_RTOL,
                          given->atol >= 0 ? given->atol : RELATIVE_ATOL, given->atol < 0};
  c.rewritten = open_session(c.model, given);
  c.plain = open_without(&c, "all");
  c.inputs = feed_from_files(c.model, given, /*required=*/false);
  uint64_t state = given->seed;
  add_random_inputs(&c.inputs, c.model, given, &state);

  size_t nodes = orlop_model_node_count(c.model);
  for (size_t i = 0; i < nodes; i++) {
    char line[64];
    snprintf(line, sizeof line, "node %zu of %zu", i + 1, nodes);
    if (terminal_width()) show_transient(line);
    compare_node(&c, orlop_model_node(c.model, i));
  }
  feed outputs = feed_of_outputs(c.model);
  compare(&c, &outputs, NULL);
  feed_release(&outputs);

  size_t same = c.compared - c.random;
  put_integer("unchanged_values", (int64_t)same);
  say_field("check", "rewrites change none of %zu value%s\n", same, plural(same));
  if (c.random) say_field("", "%zu more differ from run to run, and were left out\n", c.random);
  feed_release(&c.inputs);
  orlop_session_release(c.plain);
  orlop_session_release(c.rewritten);
  orlop_model_release(c.model);
}
