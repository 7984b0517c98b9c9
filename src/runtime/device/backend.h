/* What the runtime asks of a back end, which is a plug-in library that drives one kind of device.
 *
 * A device does its work in the order in which it was given. The runtime makes one call at a time
 * on each, from any thread. This is no public interface: a back end serves the one version of the
 * library that it was built with. */
#ifndef OL_RUNTIME_DEVICE_BACKEND_H
#define OL_RUNTIME_DEVICE_BACKEND_H

#include "base/status.h"
#include "kernels/commands.h"

typedef struct ol_context ol_context; /* an open device */
typedef struct ol_routine ol_routine; /* commands that are ready to run */

typedef struct {
  void *memory; /* from `allocate` */
  size_t offset;
} ol_address;

typedef struct {
  size_t index;
  bool allows_tf32;
} ol_context_options;

typedef struct {
  char text[160];
} ol_device_description;

typedef struct {
  const char *version; /* ORLOP_VERSION */
  size_t command_size; /* which tells builds of one version apart */

  /* Fails, saying what is missing, rather than give 0. */
  ol_status (*count)(size_t *devices);
  ol_status (*open)(const ol_context_options *options, ol_device_description *description,
                    ol_context **context);
  void (*close)(ol_context *context);

  /* Whether a node's command may be prepared; it may be asked at any time. Those that pass over
   * whole stores always may. */
  bool (*supports)(const ol_command *command);

  /* Memory may be freed, or given other work, while earlier work that uses it is pending. */
  ol_status (*allocate)(ol_context *context, size_t size, void **memory);
  void (*free)(ol_context *context, void *memory);

  /* These two return when the host's memory is done with. */
  ol_status (*upload)(ol_context *context, ol_address to, const void *from, size_t size);
  ol_status (*download)(ol_context *context, void *to, ol_address from, size_t size);

  /* Compiles and plans. Each run needs *scratch_size bytes at the region OL_SCRATCH_REGION. */
  ol_status (*prepare)(ol_context *context, const ol_command *commands, size_t count,
                       ol_routine **routine, size_t *scratch_size);
  void (*discard)(ol_context *context, ol_routine *routine);

  /* Starts the work. `regions` has the address of each that the commands name. */
  ol_status (*run)(ol_context *context, ol_routine *routine, const ol_address *regions);
  ol_status (*wait)(ol_context *context);
} ol_backend;

/* The one function that a back end exports. */
#define OL_BACKEND_SYMBOL "orlop_backend"
typedef const ol_backend *ol_backend_fn(void);

#endif
