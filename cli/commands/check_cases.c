/* Runs folders in ONNX's test-data layout. A function that returns a string says why a case failed,
 * and its caller frees that; NULL is success. */
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "commands/check.h"
#include "data/feed.h"
#include "models/open.h"
#include "tensors/compare.h"

#define DATA_SET_PREFIX "test_data_set"

typedef struct {
  orlop_model *model;
  orlop_session *session;
  tolerance allowed;
} test_case;

typedef struct {
  size_t passed, failed;
} totals;

static char *join(const char *folder, const char *name) {
  size_t length = strlen(folder);
  return format_text("%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/", name);
}

/* Takes over `problem`. */
static char *within(const char *place, char *problem) {
  char *placed = problem ? format_text("%s: %s", place, problem) : NULL;
  free(problem);
  return placed;
}

/* ---- One data set ---- */

/* Fills `values` from ROLE_0.pb, ROLE_1.pb and so on. */
static char *load_values(const char *folder, const char *role, const orlop_model *model,
                         const orlop_value_info *(*declared)(const orlop_model *, size_t),
                         feed *values) {
  char *problem = NULL;
  for (size_t i = 0; !problem && i <= values->count; i++) {
    char *path = format_text("%s/%s_%zu.pb", folder, role, i);
    if (i < values->count) {
      const orlop_value_info *value = declared(model, i);
      problem = take_message(orlop_tensor_load_proto(path, proto_for(value), &values->tensors[i]));
    } else if (access(path, F_OK) == 0) {
      problem =
          format_text("it has %s_%zu.pb, but the model has %zu %s%s", role, i, i, role, plural(i));
    }
    free(path);
  }
  return problem;
}

static char *run_data_set(const test_case *c, const char *folder) {
  feed inputs = feed_create(c->model);
  feed expected = feed_of_outputs(c->model);
  feed actual = feed_of_outputs(c->model);
  char *problem = load_values(folder, "input", c->model, orlop_model_input, &inputs);
  if (!problem) problem = load_values(folder, "output", c->model, orlop_model_output, &expected);
  if (!problem) problem = take_message(feed_run_all(&inputs, c->session, &actual));
  for (size_t i = 0; !problem && i < actual.count; i++) {
    problem = within(actual.names[i],
                     find_difference(actual.tensors[i], expected.tensors[i], c->allowed));
  }
  feed_release(&inputs);
  feed_release(&expected);
  feed_release(&actual);
  return problem;
}

/* ---- One case ---- */

static int is_data_set(const struct dirent *entry) {
  return strncmp(entry->d_name, DATA_SET_PREFIX, strlen(DATA_SET_PREFIX)) == 0;
}

static char *run_data_sets(const test_case *c, const char *folder) {
  struct dirent **entries;
  int count = scandir(folder, &entries, is_data_set, alphasort);
  if (count < 0) return format_text("%s", strerror(errno));
  char *problem = count ? NULL : format_text("it has no " DATA_SET_PREFIX "_* folder");
  for (int i = 0; i < count; i++) {
    char *path = join(folder, entries[i]->d_name);
    if (!problem) problem = within(entries[i]->d_name, run_data_set(c, path));
    free(path);
    free(entries[i]);
  }
  free((void *)entries);
  return problem;
}

/* data.json is a small, flat object, so looking for the quoted key is enough. */
static double json_tolerance(const char *json, const char *quoted_key, double fallback) {
  const char *key = strstr(json, quoted_key);
  if (!key) return fallback;
  const char *start = key + strlen(quoted_key);
  start += strspn(start, ": \t\r\n");
  char *end;
  double number = strtod(start, &end);
  return end != start && isfinite(number) && number >= 0 ? number : fallback;
}

static tolerance choose_tolerance(const options *given, const char *folder) {
  char json[4096] = "";
  char *path = join(folder, "data.json");
  FILE *file = fopen(path, "r");
  free(path);
  if (file) {
    json[fread(json, 1, sizeof json - 1, file)] = '\0';
    fclose(file);
  }
  return (tolerance){
      given->rtol >= 0 ? given->rtol : json_tolerance(json, "\"rtol\"", DEFAULT_RTOL),
      given->atol >= 0 ? given->atol : json_tolerance(json, "\"atol\"", DEFAULT_ATOL)};
}

static void run_case(const options *given, const char *folder, const char *model_path,
                     totals *counts) {
  test_case c = {.allowed = choose_tolerance(given, folder)};
  orlop_session_options *settings = session_options(given);
  orlop_load_options *sources = load_options(given);
  char *problem = take_message(orlop_model_load_with(model_path, sources, &c.model));
  orlop_load_options_release(sources);
  if (!problem) problem = take_message(orlop_session_create(c.model, settings, &c.session));
  if (!problem) problem = run_data_sets(&c, folder);
  if (problem) {
    for (char *end = strchr(problem, '\n'); end; end = strchr(end, '\n')) *end = ' ';
    say("FAIL %s: %s\n", folder, problem);
    counts->failed++;
  } else {
    say("ok   %s\n", folder);
    counts->passed++;
  }
  results_open_object(NULL);
  put_text("folder", folder);
  put_bool("passed", !problem);
  if (problem) put_text("problem", problem);
  results_close();
  free(problem);
  orlop_session_release(c.session);
  orlop_session_options_release(settings);
  orlop_model_release(c.model);
}

/* ---- Finding cases ---- */

static bool run_if_case(const options *given, const char *folder, totals *counts) {
  char *model_path = join(folder, "model.onnx");
  bool is_case = access(model_path, F_OK) == 0;
  if (is_case) run_case(given, folder, model_path, counts);
  free(model_path);
  return is_case;
}

static int is_visible(const struct dirent *entry) {
  return entry->d_name[0] != '.';
}

/* A link may be a case, but is not searched, since it could lead in a circle. */
static void search(const options *given, const char *folder, totals *counts) {
  struct dirent **entries;
  int count = scandir(folder, &entries, is_visible, alphasort);
  if (count < 0) fail("cannot search '%s' for test cases: %s", folder, strerror(errno));
  for (int i = 0; i < count; i++) {
    char *path = join(folder, entries[i]->d_name);
    struct stat status;
    bool is_folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!run_if_case(given, path, counts) && is_folder) search(given, path, counts);
    free(path);
    free(entries[i]);
  }
  free((void *)entries);
}

void check_cases(const options *given) {
  totals counts = {0};
  results_open_list("cases");
  for (size_t i = 0; i < given->paths.count; i++) {
    const char *folder = given->paths.items[i];
    size_t before = counts.passed + counts.failed;
    if (!run_if_case(given, folder, &counts)) search(given, folder, &counts);
    if (counts.passed + counts.failed == before) fail("there is no model.onnx under '%s'", folder);
  }
  results_close();
  size_t count = counts.passed + counts.failed;
  say("%zu of %zu case%s passed\n", counts.passed, count, plural(count));
  if (counts.failed) fail("%zu case%s failed", counts.failed, plural(counts.failed));
}
