/* What the kernels' common language means to NVRTC. */
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define LOCAL_ID (threadIdx.x)
#define GROUP_ID (blockIdx.x)
#define GROUP_COUNT (gridDim.x)

#define float_of_bits(bits) __uint_as_float(bits)
#define bits_of_float(x) __float_as_uint(x)
#define INFINITY float_of_bits(0x7f800000u)
#define NAN float_of_bits(0x7fc00000u)
#define FLT_MIN float_of_bits(0x00800000u)

struct kernel_buffers {
  char *at[KERNEL_BUFFERS];
};

#define KERNEL(name, params)                               \
  extern "C" __global__ void __launch_bounds__(GROUP_SIZE) \
      name(const kernel_buffers buffers, const params p)

#define BUFFER(type, index) ((type *)buffers.at[index])
