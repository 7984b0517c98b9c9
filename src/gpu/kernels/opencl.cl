/* What the kernels' common language means to OpenCL C 1.2. */
typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_ID ((uint32_t)get_local_id(0))
#define GROUP_ID ((uint32_t)get_group_id(0))
#define GROUP_COUNT ((uint32_t)get_num_groups(0))

#define float_of_bits(bits) as_float((uint32_t)(bits))
#define bits_of_float(x) as_uint(x)

/* A host cannot point into a buffer, so each comes with an offset. */
typedef struct {
  uint64_t at[KERNEL_BUFFERS];
} kernel_offsets;

#define KERNEL(name, params)                                                                  \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(                 \
      GLOBAL char *memory0, GLOBAL char *memory1, GLOBAL char *memory2, GLOBAL char *memory3, \
      GLOBAL char *memory4, GLOBAL char *memory5, GLOBAL char *memory6, GLOBAL char *memory7, \
      GLOBAL char *memory8, const kernel_offsets offsets, const params p)

#define BUFFER(type, index) ((GLOBAL type *)(memory##index ? memory##index + offsets.at[index] : 0))
