#include "gpu/sources.h"

#include <assert.h>
#include <string.h>

static void add_file(ol_text *source, const char *name, size_t length) {
  const ol_source_file *file = ol_source_files;
  while (file->name && (strncmp(file->name, name, length) != 0 || file->name[length])) file++;
  assert(file->name);
  ol_text_add(source, "#line 1 \"%s\"\n%s", file->name, file->text);
}

static void add_files(ol_text *source, const char *names) {
  while (*names) {
    size_t length = strcspn(names, " ");
    add_file(source, names, length);
    names += length + strspn(names + length, " ");
  }
}

void ol_assemble_source(const ol_dialect *dialect, const char *files, ol_text *source) {
  ol_text_add(source, "#define GROUP_SIZE %zuu\n#define KERNEL_BUFFERS %d\n", dialect->group_size,
              OL_KERNEL_BUFFERS);
  add_files(source, dialect->prelude);
  add_files(source, "params.h common.cl");
  add_files(source, files);
}
