/* Saving and loading while the disk fills, the folder is read-only, or the system has no memory or
 * threads to give. */
#include <errno.h>
#include <ftw.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "process_linux.h"
#include "savers.h"
#include "scratch_folder.h"
#include "system_faults.h"

enum { NOBODY = 65534, SIZE_STEP = 7 };

/* ---- The folder ---- */

typedef int visitor(const char *path, const struct stat *info, int kind, struct FTW *place);

static void visit_folder(visitor *visit) {
  assert_int_equal(nftw(".", visit, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  return place->level ? remove(path) : 0;
}

static int spoil_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  return kind == FTW_F ? truncate(path, info->st_size / 2) : 0;
}

static int protect_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  return kind == FTW_F ? 0 : chmod(path, 0555);
}

static int unprotect_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  return kind == FTW_F ? 0 : chmod(path, 0755);
}

static uint64_t folder_digest;

static int digest_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  ol_bytes bytes = {0};
  if (kind == FTW_F) assert_ok(ol_file_map(path, &bytes));
  folder_digest += digest_bytes(digest_bytes(0, path, strlen(path)), bytes.data, bytes.size);
  ol_file_unmap(bytes);
  return 0;
}

/* Of all names and bytes. */
static uint64_t digest_folder(void) {
  folder_digest = 0;
  visit_folder(digest_entry);
  return folder_digest;
}

/* ---- Faults ---- */

typedef struct {
  const char *name;
  void (*begin)(long turn, bool lasts);
  bool (*end)(void); /* whether it knows that the fault has happened */
  int reason;        /* an errno */
  bool can_last;
} trouble;

static void fill_disk(long turn, bool lasts) {
  arm_fault(DISK_FAULT, turn, lasts);
}

static void fill_memory(long turn, bool lasts) {
  arm_fault(MEMORY_FAULT, turn, lasts);
}

static rlim_t usual_size;

/* Here the kernel itself takes a part of a write, and refuses the rest. The limits lie
 * closest at the start, since most files are small. */
static void limit_size(long turn, bool lasts) {
  usual_size = limit_file_size((rlim_t)(turn * turn * SIZE_STEP));
}

static bool lift_limit(void) {
  limit_file_size(usual_size);
  return false;
}

static void protect_folder(long turn, bool lasts) {
  if (turn > 0) return;
  visit_folder(protect_entry);
  if (getuid() == 0) assert_int_equal(seteuid(NOBODY), 0); /* root may write anywhere */
}

static bool unprotect_folder(void) {
  assert_int_equal(seteuid(getuid()), 0);
  prctl(PR_SET_DUMPABLE, 1); /* which a change of user undoes, and LeakSanitizer needs */
  visit_folder(unprotect_entry);
  return false;
}

static const trouble full_disk = {"a call on a full disk", fill_disk, disarm_fault, ENOSPC, true};
static const trouble no_memory = {"the system's memory", fill_memory, disarm_fault, ENOMEM, true};
static const trouble size_limit = {"a write cut short", limit_size, lift_limit, EFBIG};
static const trouble read_only = {"a read-only folder", protect_folder, unprotect_folder, EACCES};

static void check_complaint(orlop_status *status, const trouble *t, const char *path) {
  if (t == &no_memory && orlop_status_code(status) == ORLOP_OUT_OF_MEMORY) {
    orlop_status_free(status);
    return;
  }
  bool names_the_file = strstr(orlop_status_message(status), path) != NULL;
  assert_error(status, ORLOP_IO_ERROR, strerror(t->reason));
  assert_true(names_the_file);
}

/* ---- Saving ---- */

static void reset_folder(const saver *s, bool has_previous) {
  visit_folder(remove_entry);
  if (!has_previous) return;
  assert_ok(s->save(s->path));
  visit_folder(spoil_entry); /* so that each previous file differs from its successor */
}

static long fail_saving(const saver *s, const trouble *t, bool has_previous, bool lasts) {
  reset_folder(s, false);
  assert_ok(s->save(s->path));
  uint64_t after = digest_folder();
  reset_folder(s, has_previous);
  uint64_t before = digest_folder();
  for (long turn = 0;; turn++) {
    t->begin(turn, lasts);
    orlop_status *status = s->save(s->path);
    bool has_failed = t->end();
    if (digest_folder() != (status ? before : after))
      fail_msg("%s is wrong after fault %ld: \"%s\"", s->path, turn, orlop_status_message(status));
    if (status) {
      check_complaint(status, t, s->path);
    } else if (has_failed) {
      assert_ptr_equal(t, &no_memory); /* some memory is only for speed */
      reset_folder(s, has_previous);
    } else {
      assert_true(turn > 0);
      return turn;
    }
  }
}

static void test_saving(void **state) {
  const trouble *t = *state;
  int open_files = open_file_count();
  long faults = 0;
  for (const saver *s = savers; s < savers + OL_COUNT(savers); s++) {
    faults += fail_saving(s, t, /*has_previous=*/true, /*lasts=*/false);
    faults += fail_saving(s, t, /*has_previous=*/false, /*lasts=*/false);
    if (t->can_last) faults += fail_saving(s, t, /*has_previous=*/true, /*lasts=*/true);
  }
  assert_int_equal(open_file_count(), open_files);
  report_faults(t->name, faults);
}

/* ---- Loading ---- */

static long fail_loading(const saver *s, const trouble *t, bool lasts) {
  uint64_t expected = 0, digest = 0;
  assert_ok(s->load(s->path, &expected));
  for (long turn = 0;; turn++) {
    t->begin(turn, lasts);
    orlop_status *status = s->load(s->path, &digest);
    bool has_failed = t->end();
    if (status) {
      check_complaint(status, t, "");
    } else if (digest != expected) {
      fail_msg("%s is misread after fault %ld", s->path, turn);
    } else if (!has_failed) {
      return turn;
    }
  }
}

static void test_loading(void **state) {
  int open_files = open_file_count();
  long faults = 0;
  for (const saver *s = savers; s < savers + OL_COUNT(savers); s++) {
    if (!s->load) continue;
    assert_ok(s->save(s->path));
    faults += fail_loading(s, &no_memory, false) + fail_loading(s, &no_memory, true);
  }
  assert_int_equal(open_file_count(), open_files);
  assert_int_equal(mapping_count(scratch_folder), 0);
  report_faults(no_memory.name, faults);
}

/* With enough rows for threads, and for blocks that are mapped. */
static orlop_status *load_and_run(const char *path, uint64_t *digest) {
  static float rows[70000][FAMILY_WIDTH] = {{1, 2, 3}};
  const char *const input = "x", *const output = "y";
  orlop_model *model = NULL;
  orlop_session_options *options = NULL;
  orlop_session *session = NULL;
  orlop_tensor *x = NULL, *y;
  orlop_status *status = orlop_model_load(path, &model);
  if (!status) status = orlop_session_options_create(&options);
  if (!status) status = orlop_session_options_set_threads(options, 3);
  if (!status) status = orlop_session_create(model, options, &session);
  if (!status)
    status = orlop_tensor_borrow(ORLOP_FLOAT32, DIMS(OL_COUNT(rows), FAMILY_WIDTH), rows, NULL,
                                 NULL, &x);
  if (!status) status = orlop_session_run(session, &input, &x, 1, &output, &y, 1);
  if (!status) *digest = take_tensors(0, &y, 1);
  orlop_tensor_release(x);
  orlop_session_release(session);
  orlop_session_options_release(options);
  orlop_model_release(model);
  return status;
}

static void test_running_without_threads_or_mappings(void **state) {
  const saver large = {"large.onnx", NULL, load_and_run};
  orlop_builder *b = begin_model(ORLOP_FLOAT32, FAMILY_WIDTH);
  NODE(b, "Relu", "y", "x");
  orlop_model *model = finish_model(b);
  assert_ok(orlop_model_save(model, large.path));
  orlop_model_release(model);
  long faults = fail_loading(&large, &no_memory, false) + fail_loading(&large, &no_memory, true);
  assert_one_thread();
  report_faults(no_memory.name, faults);
}

/* Jansson's buffer for tokens grows at 16 and 32 characters, which may be a name's quote. */
static void test_names_of_each_length(void **state) {
#ifdef OL_MINIMAL
  skip();
#endif
  const saver named = {"named.safetensors", NULL, load_tensors};
  char name[34] = "";
  long faults = 0;
  for (size_t i = 0; i + 1 < sizeof name; i++) {
    name[i] = i == 20 ? '"' : 'n';
    assert_ok(orlop_tensors_save((const char *[]){name}, &objects.tensors[1], 1,
                                 ORLOP_FORMAT_SAFETENSORS, named.path));
    faults += fail_loading(&named, &no_memory, false);
  }
  report_faults(no_memory.name, faults);
}

/* IDX is big-endian, so a large file of floats is turned around into a scratch file. */
static void test_unpacking_to_a_scratch_file(void **state) {
  const saver large = {"large.idx", NULL, load_tensors};
  const unsigned char header[] = {0, 0, 0x0D, 1, 0, 0x10, 0, 1};
  visit_folder(remove_entry);
  write_bytes(large.path, header, sizeof header);
  assert_int_equal(truncate(large.path, (off_t)(sizeof header + sizeof(float[0x100001]))), 0);
  int open_files = open_file_count();
  report_faults(full_disk.name, fail_loading(&large, &full_disk, false));
  report_faults(read_only.name, fail_loading(&large, &read_only, false));
  report_faults(no_memory.name, fail_loading(&large, &no_memory, false));
  assert_int_equal(count_entries("."), 1);
  assert_int_equal(open_file_count(), open_files);
  assert_int_equal(mapping_count(scratch_folder), 0);
}

/* ---- Logs, which grow by whole records ---- */

static orlop_status *log_twice(void) {
  orlop_metrics *log;
  OL_TRY(
      orlop_metrics_open("logs/run", ORLOP_METRICS_JSON_LINES | ORLOP_METRICS_TENSORBOARD, &log));
  orlop_status *status = NULL;
  for (uint64_t step = 0; step < 2 && !status; step++)
    status = orlop_metrics_write(log, "train", step, (const char *[]){"loss"}, (double[]){1}, 1);
  orlop_metrics_release(log);
  return status;
}

static int check_records(const char *path, const struct stat *info, int kind, struct FTW *place) {
  enum { EVENT_FRAME = 16 }; /* a length and two checksums */
  if (kind != FTW_F || info->st_size == 0) return 0;
  ol_bytes log;
  assert_ok(ol_file_map(path, &log));
  const char *bytes = log.data;
  if (strstr(path, ".jsonl")) {
    assert_int_equal(bytes[log.size - 1], '\n');
  } else {
    uint64_t at = 0;
    for (uint64_t length; at + sizeof length <= log.size; at += EVENT_FRAME + length)
      memcpy(&length, bytes + at, sizeof length);
    assert_int_equal(at, log.size);
  }
  ol_file_unmap(log);
  return 0;
}

static void test_logging(void **state) {
  const trouble *t = *state;
  int open_files = open_file_count();
  long turn = 0;
  for (;; turn++) {
    visit_folder(remove_entry);
    t->begin(turn, false);
    orlop_status *status = log_twice();
    bool has_failed = t->end();
    visit_folder(check_records);
    if (!status && !has_failed) break;
    if (status) check_complaint(status, t, "logs"); /* releasing a log cannot fail */
  }
  assert_int_equal(open_file_count(), open_files);
  report_faults(t->name, turn);
}

static int set_up(void **state) {
  make_objects();
  return enter_folder(state);
}

static int tear_down(void **state) {
  release_objects();
  visit_folder(remove_entry);
  return leave_folder(state);
}

#define UNDER(trouble, test) {#test " under " #trouble, test, NULL, NULL, (void *)&(trouble)}

int main(void) {
  const struct CMUnitTest tests[] = {
      UNDER(full_disk, test_saving),
      UNDER(size_limit, test_saving),
      UNDER(read_only, test_saving),
      UNDER(no_memory, test_saving),
      UNDER(full_disk, test_logging),
      UNDER(size_limit, test_logging),
      UNDER(read_only, test_logging),
      UNDER(no_memory, test_logging),
      cmocka_unit_test(test_loading),
      cmocka_unit_test(test_running_without_threads_or_mappings),
      cmocka_unit_test(test_names_of_each_length),
      cmocka_unit_test(test_unpacking_to_a_scratch_file),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
