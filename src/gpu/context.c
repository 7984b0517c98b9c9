#include "gpu/context.h"

#include "base/memory.h"
#include "gpu/binaries.h"
#include "gpu/sources.h"

/* A driver may refuse a binary that it once made, as after an upgrade that kept its version. */
static void load_from_disk(ol_context *context, ol_hash key, ol_module **module) {
  ol_kept_binary kept = ol_binary_read(key);
  if (kept.binary.size) ol_status_free(ol_driver.load(context->gpu, kept.binary, module));
  ol_binary_release(kept);
}

static ol_status load_source(ol_context *context, const char *text, ol_module **module) {
  ol_hash key = context->dialect.compiler;
  ol_hash_string(&key, text);
  load_from_disk(context, key, module);
  if (*module) return NULL;

  ol_sink sink = {0};
  ol_sink_fail(&sink, ol_driver.compile(context->gpu, text, &sink));
  void *binary;
  size_t size;
  OL_TRY(ol_sink_finish_memory(&sink, &binary, &size));
  ol_status status = ol_driver.load(context->gpu, (ol_bytes){binary, size}, module);
  if (!status) ol_binary_write(key, (ol_bytes){binary, size});
  ol_free(binary);
  return status;
}

static void *recall(const ol_map *map, ol_hash key) {
  return ol_map_get_bytes(map, (ol_bytes){&key, sizeof key});
}

static ol_status remember(ol_context *context, ol_map *map, ol_hash key, void *value) {
  ol_bytes kept = {ol_arena_copy(&context->arena, &key, 1, sizeof key), sizeof key};
  return kept.data && ol_map_put_bytes(map, &context->arena, kept, value) ? NULL
                                                                          : ol_out_of_memory();
}

static ol_status find_module(ol_context *context, const ol_kernel_source *source, ol_hash key,
                             ol_module **module) {
  *module = recall(&context->modules, key);
  if (*module) return NULL;
  ol_text text = {0};
  ol_assemble_source(&context->dialect, source->files, &text);
  if (source->written) ol_text_add(&text, "%s", source->written);
  ol_status status = text.failed ? ol_out_of_memory() : load_source(context, text.chars, module);
  ol_text_release(&text);
  if (status) return ol_add_context(status, "compiling %s", source->files);
  if (OL_PUSH(&context->arena, context->loaded, *module))
    return remember(context, &context->modules, key, *module);
  ol_driver.unload(context->gpu, *module);
  return ol_out_of_memory();
}

static void release_kernel(ol_kernel *kernel) {
  if (ol_driver.release_kernel) ol_driver.release_kernel(kernel);
}

ol_status ol_find_kernel(ol_context *context, const ol_kernel_source *source, ol_kernel **kernel) {
  ol_hash module_key = {0};
  ol_hash_string(&module_key, source->files);
  if (source->written) ol_hash_string(&module_key, source->written);
  ol_hash key = module_key;
  ol_hash_string(&key, source->name);
  *kernel = recall(&context->kernels, key);
  if (*kernel) return NULL;

  ol_module *module;
  OL_TRY(find_module(context, source, module_key, &module));
  OL_TRY(ol_driver.find_kernel(context->gpu, module, source->name, kernel));
  if (OL_PUSH(&context->arena, context->found, *kernel))
    return remember(context, &context->kernels, key, *kernel);
  release_kernel(*kernel);
  return ol_out_of_memory();
}

void ol_unload_kernels(ol_context *context) {
  for (size_t i = 0; i < context->found.count; i++) release_kernel(context->found.items[i]);
  for (size_t i = 0; i < context->loaded.count; i++)
    ol_driver.unload(context->gpu, context->loaded.items[i]);
}
