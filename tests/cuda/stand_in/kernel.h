/* What the stand-in shares with the kernels that it compiles. It is both C and C++. */
#ifndef STAND_IN_KERNEL_H
#define STAND_IN_KERNEL_H

typedef struct {
  unsigned x;
} kernel_index;

typedef struct {
  kernel_index thread, block, grid_size;
  void (*barrier)(void);
} kernel_place;

/* Orlop's kernels all take a struct of pointers, and a struct that has none. */
typedef struct {
  void (*run)(const void *buffers, const void *params);
  unsigned long buffers_size, params_size;
  kernel_place *place;
} kernel_entry;

#endif
