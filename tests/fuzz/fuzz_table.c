/* The command line's reader of CSV files, and the preprocessing that a model remembers. An input
 * has a byte of flags, a line for each of the model's classes and its preprocessing, and the table.
 *
 * The command line exits on an error and frees nothing. Here it jumps out instead, so only an input
 * that is accepted is checked for leaks. */
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/console.h"
#include "data/table/table.h"
#include "support/checks.h"
#include "support/files.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#else
#define __lsan_disable() ((void)0)
#define __lsan_enable() ((void)0)
#endif

enum { NO_HEADER = 1, NO_LABELS = 2, DECIMAL_COMMA = 4, IGNORES_FIRST = 8, SCORES_SHIFT = 4 };

/* The table, its UTF-8 form and two scratch files. */
#define MOST_OPEN_FILES 4

typedef struct {
  uint8_t flags;
  char *classes, *preprocessing; /* NULL for an empty line */
  const char *path;
} request;

static bool are_same(const char *a, const char *b) {
  return a == b || is_same_text(a, b);
}

static void check_round_trip(const preparation *p) {
  char *classes[2], *preprocessing[2];
  preparation again = {0};
  before_failing(NULL); /* an exit is a finding */
  preparation_write(p, &classes[0], &preprocessing[0]);
  preparation_read(&again, classes[0], preprocessing[0]);
  preparation_write(&again, &classes[1], &preprocessing[1]);
  FUZZ_CHECK(are_same(classes[0], classes[1]) && are_same(preprocessing[0], preprocessing[1]));
  preparation_release(&again);
  for (size_t i = 0; i < 2; i++) {
    free(classes[i]);
    free(preprocessing[i]);
  }
}

/* Releases the array. */
static void check_numbers(array *a, int64_t rows, size_t columns) {
  const int64_t *dims = orlop_tensor_dims(a->tensor);
  FUZZ_CHECK(dims[0] == rows && dims[1] == (int64_t)columns);
  const double *numbers = orlop_tensor_data(a->tensor);
  for (size_t i = 0; i < orlop_tensor_count(a->tensor); i++) FUZZ_CHECK(isfinite(numbers[i]));
  array_release(a);
}

static void load(const request *r) {
  preparation p = {0};
  preparation_read(&p, r->classes, r->preprocessing);
  options given = {.command = "train", .no_header = r->flags & NO_HEADER};
  const char *label = given.no_header ? "2" : "y";
  const char *ignored = "1";
  if (!p.label_columns.count) given.label_columns = (string_list){&label, 1};
  if (r->flags & IGNORES_FIRST) given.ignored_columns = (string_list){&ignored, 1};
  if (r->flags & DECIMAL_COMMA) given.decimal_mark = "comma";

  if (!p.pictures.height) {
    bool has_labels = !(r->flags & NO_LABELS);
    array inputs, labels;
    table_load(r->path, &given, r->flags >> SCORES_SHIFT & 3, &p, &inputs,
               has_labels ? &labels : NULL);
    int64_t rows = orlop_tensor_dims(inputs.tensor)[0];
    check_numbers(&inputs, rows, p.columns.count);
    if (has_labels) check_numbers(&labels, rows, p.label_columns.count);
  }
  check_round_trip(&p);
  preparation_release(&p);
}

static jmp_buf way_out;

static void jump_out(const char *message) {
  FUZZ_CHECK(*message);
  longjmp(way_out, 1); /* NOLINT(cert-err52-cpp) */
}

static bool is_accepted(const request *r) {
  int first_free = dup(STDERR_FILENO);
  close(first_free);
  before_failing(jump_out);
  if (setjmp(way_out) == 0) {
    load(r);
    return true;
  }
  for (int i = 0; i < MOST_OPEN_FILES; i++) close(first_free + i);
  return false;
}

static char *take_line(const char **next, const char *end) {
  const char *start = *next;
  const char *stop = memchr(start, '\n', (size_t)(end - start));
  if (!stop) return NULL;
  *next = stop + 1;
  return stop == start ? NULL : strndup(start, (size_t)(stop - start));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  const char *next = (const char *)data + 1, *end = (const char *)data + size;
  request r = {data[0]};
  r.classes = take_line(&next, end);
  r.preprocessing = take_line(&next, end);
  r.path = fuzz_scratch_file("table.csv", next, (size_t)(end - next));
  __lsan_disable();
  bool accepted = is_accepted(&r);
  __lsan_enable();
  if (accepted) FUZZ_CHECK(is_accepted(&r));
  free(r.classes);
  free(r.preprocessing);
  return 0;
}

/* '@' has none of the flags, and 'P' and '`' say that the model has one and two scores. */
static const char *const seeds[] = {
    "@\n\nx,y\n1,cat\n2.5,dog\n",
    "P\n\n\xef\xbb\xbf A title\r\n\r\nWidth;Height;Y\r\n1.234,5;-3e2;0\r\n7;TRUE;1,0\r\n",
    "H\n\n,\"a \"\"b\"\"\",y\n0,\"1,000.5\",\"two\nlines\"\n1,2,caf\xe9\n",
    "A\n\n1\t2\t3\n4\t5.5\t6\n",
    "F\n\na;b\n1'000;2\xc2\xa0"
    "000,5\n",
    "`[\"no\",\"yes\"]\n{\"version\":1,\"scale\":true,\"table\":{\"columns\":[\"a\"],"
    "\"label_columns\":[\"b\"],\"normalize\":{\"mean\":[1],\"deviation\":[2.5]}}}\nb,a\nyes,1\n",
    "@\n{\"version\":1,\"table\":{\"columns\":[\"a\"],\"label_columns\":[\"b\",\"c\"],"
    "\"normalize_labels\":{\"mean\":[0,1],\"deviation\":[1,2]}}}\na,b,c\n1,2,3\n",
    "@\n{\"version\":1,\"scale\":false,\"pictures\":{\"height\":2,\"width\":3,\"channels\":1,"
    "\"channels_last\":false,\"resize\":\"crop\",\"normalize\":{\"mean\":[0.5],\"deviation\":[1]}}}"
    "\n",
};

void fuzz_make_seeds(fuzz_seed_fn *add) {
  for (size_t i = 0; i < COUNT(seeds); i++) add(seeds[i], strlen(seeds[i]));
  static const char utf16[] = "@\n\n\xff\xfex\0,\0y\0\n\0001\0,\0a\0\n\0002\0,\0\xe9\0";
  add(utf16, sizeof utf16 - 1);
}
