/* The plug-in's entry: the runtime's back-end interface, over whichever driver is linked. */
#include "base/memory.h"
#include "gpu/lower/commands.h"

static ol_status enter(const ol_context *context) {
  return ol_driver.enter ? ol_driver.enter(context->gpu) : NULL;
}

static ol_status leave(const ol_context *context, ol_status status) {
  if (ol_driver.leave) ol_driver.leave(context->gpu);
  return status;
}

/* For what cannot report a failure. A device that cannot be entered has lost all that it held. */
static bool try_enter(const ol_context *context) {
  ol_status status = enter(context);
  ol_status_free(status);
  return !status;
}

static ol_status count_devices(size_t *devices) {
  return ol_driver.count(devices);
}

static void close_context(ol_context *context) {
  if (context->loaded.count && try_enter(context)) {
    ol_status_free(ol_driver.wait(context->gpu));
    ol_unload_kernels(context);
    leave(context, NULL);
  }
  if (context->gpu) ol_driver.close(context->gpu);
  ol_arena_release(&context->arena);
  ol_free(context);
}

static ol_status open_context(const ol_context_options *options, ol_device_description *description,
                              ol_context **context) {
  ol_context *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  ol_status status = ol_driver.open(options, description, &made->dialect, &made->gpu);
  if (status) close_context(made);
  *context = status ? NULL : made;
  return status;
}

static ol_status allocate(ol_context *context, size_t size, void **memory) {
  OL_TRY(enter(context));
  return leave(context, ol_driver.allocate(context->gpu, size, memory));
}

static void free_memory(ol_context *context, void *memory) {
  if (!try_enter(context)) return;
  ol_driver.free(context->gpu, memory);
  leave(context, NULL);
}

static ol_status upload(ol_context *context, ol_address to, const void *from, size_t size) {
  OL_TRY(enter(context));
  return leave(context, ol_driver.upload(context->gpu, to, from, size));
}

static ol_status download(ol_context *context, void *to, ol_address from, size_t size) {
  OL_TRY(enter(context));
  return leave(context, ol_driver.download(context->gpu, to, from, size));
}

static ol_status prepare(ol_context *context, const ol_command *commands, size_t count,
                         ol_routine **routine, size_t *scratch_size) {
  OL_TRY(enter(context));
  return leave(context, ol_lower_commands(context, commands, count, routine, scratch_size));
}

static void discard(ol_context *context, ol_routine *routine) {
  bool has_entered = try_enter(context);
  ol_routine_destroy(routine);
  if (has_entered) leave(context, NULL);
}

static ol_status run(ol_context *context, ol_routine *routine, const ol_address *regions) {
  OL_TRY(enter(context));
  return leave(context, ol_routine_run(context->gpu, routine, regions));
}

static ol_status wait_for_all(ol_context *context) {
  OL_TRY(enter(context));
  return leave(context, ol_driver.wait(context->gpu));
}

ORLOP_API ol_backend_fn orlop_backend;

const ol_backend *orlop_backend(void) {
  static const ol_backend backend = {
      .version = ORLOP_VERSION,
      .command_size = sizeof(ol_command),
      .count = count_devices,
      .open = open_context,
      .close = close_context,
      .supports = ol_can_lower,
      .allocate = allocate,
      .free = free_memory,
      .upload = upload,
      .download = download,
      .prepare = prepare,
      .discard = discard,
      .run = run,
      .wait = wait_for_all,
  };
  return &backend;
}
