/* Orlop runs and trains ONNX models.
 *
 * Errors. A function that can fail returns an orlop_status pointer: NULL on success, otherwise an
 * error that the caller frees with orlop_status_free. On failure, results are set to NULL or zero.
 * The library never aborts, exits or prints.
 *
 * Ownership. Arguments are copied or retained as needed, so handles can be released in any order.
 * A result described as "owned" must be released by the caller; a "borrowed" one lives as long as
 * the handle that it came from. Every release function accepts NULL.
 *
 * Threads. Each section says what may be shared. Distinct objects can always be used at once.
 *
 * Strings are UTF-8 and end in a zero byte. */
#ifndef ORLOP_H
#define ORLOP_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define ORLOP_API __attribute__((visibility("default")))
#else
#define ORLOP_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define ORLOP_VERSION "0.1.0"

/* ==== Library and errors ======================================================================
 * Thread safety: all of these may be called from any thread. A status is immutable. */

typedef struct orlop_status orlop_status;

typedef enum orlop_code {
  ORLOP_OK = 0,
  ORLOP_INVALID_ARGUMENT = 1, /* a wrong name, type, shape, value or option */
  ORLOP_INVALID_MODEL = 2,    /* a damaged or inconsistent model */
  ORLOP_UNSUPPORTED = 3,      /* valid, but uses something that Orlop lacks */
  ORLOP_IO_ERROR = 4,         /* a file could not be opened, read or written */
  ORLOP_OUT_OF_MEMORY = 5,
  ORLOP_INVALID_DATA = 6, /* a damaged data file */
  ORLOP_NOT_FINITE = 7    /* training met an infinity or a NaN */
} orlop_code;

/* The version of the library that is running, such as "0.1.0". A static string. */
ORLOP_API const char *orlop_version(void);

/* The instruction set that new sessions and trainers use: "baseline" or "avx2". It is the best that
 * the CPU has, unless the environment variable ORLOP_ISA names another. *name is a static string.
 */
ORLOP_API orlop_status *orlop_isa(const char **name);

/* The kind of failure; ORLOP_OK for NULL. */
ORLOP_API orlop_code orlop_status_code(const orlop_status *status);

/* What went wrong and where; "" for NULL. Borrowed. */
ORLOP_API const char *orlop_status_message(const orlop_status *status);

/* Frees a status. */
ORLOP_API void orlop_status_free(orlop_status *status);

/* Frees what orlop_value_describe_type or a function ending in _save_buffer returned. */
ORLOP_API void orlop_free(void *bytes);

/* Called once, from any thread, when Orlop no longer needs memory that it borrowed. */
typedef void orlop_release_fn(void *context);

/* ==== Tensors =================================================================================
 * A tensor is a dense, row-major array with a reference count.
 * Thread safety: any thread may retain, release and read a tensor. Writing its elements while
 * something else reads them is a race. */

typedef struct orlop_tensor orlop_tensor;

/* Element types, numbered as in ONNX. Types narrower than a byte are packed, low bits first. */
typedef enum orlop_dtype {
  ORLOP_UNDEFINED = 0,
  ORLOP_FLOAT32 = 1,
  ORLOP_UINT8 = 2,
  ORLOP_INT8 = 3,
  ORLOP_UINT16 = 4,
  ORLOP_INT16 = 5,
  ORLOP_INT32 = 6,
  ORLOP_INT64 = 7,
  ORLOP_STRING = 8,
  ORLOP_BOOL = 9,
  ORLOP_FLOAT16 = 10,
  ORLOP_FLOAT64 = 11,
  ORLOP_UINT32 = 12,
  ORLOP_UINT64 = 13,
  ORLOP_COMPLEX64 = 14,
  ORLOP_COMPLEX128 = 15,
  ORLOP_BFLOAT16 = 16,
  ORLOP_FLOAT8E4M3FN = 17,
  ORLOP_FLOAT8E4M3FNUZ = 18,
  ORLOP_FLOAT8E5M2 = 19,
  ORLOP_FLOAT8E5M2FNUZ = 20,
  ORLOP_UINT4 = 21,
  ORLOP_INT4 = 22,
  ORLOP_FLOAT4E2M1 = 23,
  ORLOP_FLOAT8E8M0 = 24,
  ORLOP_UINT2 = 25,
  ORLOP_INT2 = 26,
  ORLOP_FLOAT6E2M3 = 27,
  ORLOP_FLOAT6E3M2 = 28,

  /* Values that are not arrays travel as tensors of rank 1 with these types. */
  ORLOP_SEQUENCE = 60, /* its items are tensors or maps */
  ORLOP_MAP = 61,      /* its two items are a vector of keys and a vector of values */
  ORLOP_NONE = 62      /* an optional value that is absent; one that is present is just itself */
} orlop_dtype;

/* A name such as "float32"; "undefined" for a number that is no type. A static string. */
ORLOP_API const char *orlop_dtype_name(orlop_dtype dtype);

/* The width of one element in bits; 0 for a number that is no type. */
ORLOP_API size_t orlop_dtype_bits(orlop_dtype dtype);

/* Makes a tensor that holds a copy of `data`, or zeros if `data` is NULL. *tensor is owned. */
ORLOP_API orlop_status *orlop_tensor_create(orlop_dtype dtype, const int64_t *dims, size_t rank,
                                            const void *data, orlop_tensor **tensor);

/* Makes a tensor over the caller's memory, with no copy. `data` must be aligned for its type and
 * stay valid until `release` is called; with a NULL `release`, until the last reference is gone.
 * On failure `release` is not called. *tensor is owned. */
ORLOP_API orlop_status *orlop_tensor_borrow(orlop_dtype dtype, const int64_t *dims, size_t rank,
                                            void *data, orlop_release_fn *release, void *context,
                                            orlop_tensor **tensor);

/* Makes a tensor of strings, with copies of them. `sizes` gives their lengths in bytes, or is NULL
 * if each ends in a zero byte. *tensor is owned. */
ORLOP_API orlop_status *orlop_tensor_create_strings(const int64_t *dims, size_t rank,
                                                    const char *const *strings, const size_t *sizes,
                                                    orlop_tensor **tensor);

/* Makes a sequence that retains `items`, which all have one type. *sequence is owned. */
ORLOP_API orlop_status *orlop_sequence_create(orlop_tensor *const *items, size_t count,
                                              orlop_tensor **sequence);

/* Makes a map that retains two vectors of one length. Keys are int64 or strings. *map is owned. */
ORLOP_API orlop_status *orlop_map_create(orlop_tensor *keys, orlop_tensor *values,
                                         orlop_tensor **map);

/* Makes the value for an optional input that is absent. *none is owned. */
ORLOP_API orlop_status *orlop_none_create(orlop_tensor **none);

/* Adds a reference, which the caller owns, and returns `tensor`. */
ORLOP_API orlop_tensor *orlop_tensor_retain(orlop_tensor *tensor);

/* Drops a reference. */
ORLOP_API void orlop_tensor_release(orlop_tensor *tensor);

/* The element type. */
ORLOP_API orlop_dtype orlop_tensor_dtype(const orlop_tensor *tensor);

/* The number of dimensions; 0 for a scalar. */
ORLOP_API size_t orlop_tensor_rank(const orlop_tensor *tensor);

/* The dimensions. Borrowed. */
ORLOP_API const int64_t *orlop_tensor_dims(const orlop_tensor *tensor);

/* The number of elements. */
ORLOP_API size_t orlop_tensor_count(const orlop_tensor *tensor);

/* The size of the elements in bytes. */
ORLOP_API size_t orlop_tensor_size(const orlop_tensor *tensor);

/* One string of a string tensor, with a zero byte after it, or NULL if there is no such string.
 * `size` may be NULL. Borrowed. */
ORLOP_API const char *orlop_tensor_string(const orlop_tensor *tensor, size_t index, size_t *size);

/* One item of a sequence or map, or NULL if there is no such item. Borrowed. */
ORLOP_API orlop_tensor *orlop_tensor_item(const orlop_tensor *tensor, size_t index);

/* The elements, aligned for their type; NULL for strings, sequences and maps. Borrowed. */
ORLOP_API const void *orlop_tensor_data(const orlop_tensor *tensor);

/* The elements for writing, or NULL if they are read-only, as a mapped file's are. Borrowed. */
ORLOP_API void *orlop_tensor_mutable_data(orlop_tensor *tensor);

/* Reads a NumPy .npy or an IDX file, plain or gzipped; the content tells which. The minimal build
 * refuses gzipped files. *tensor is owned, and may be read-only. */
ORLOP_API orlop_status *orlop_tensor_load(const char *path, orlop_tensor **tensor);

/* The same from bytes, which are not needed after the call. */
ORLOP_API orlop_status *orlop_tensor_load_buffer(const void *bytes, size_t size,
                                                 orlop_tensor **tensor);

/* ONNX's messages for a value by itself. Their bytes do not tell which one they are. */
typedef enum orlop_proto {
  ORLOP_TENSOR_PROTO = 1,
  ORLOP_SEQUENCE_PROTO = 2,
  ORLOP_MAP_PROTO = 3,
  ORLOP_OPTIONAL_PROTO = 4
} orlop_proto;

/* Reads a .pb file, as in ONNX's test data. *tensor is owned, and may be read-only. */
ORLOP_API orlop_status *orlop_tensor_load_proto(const char *path, orlop_proto kind,
                                                orlop_tensor **tensor);

/* The same from bytes, which are not needed after the call. */
ORLOP_API orlop_status *orlop_tensor_load_proto_buffer(const void *bytes, size_t size,
                                                       orlop_proto kind, orlop_tensor **tensor);

typedef enum orlop_tensor_format {
  ORLOP_FORMAT_NPY = 1,        /* exactly one tensor; its name is not stored */
  ORLOP_FORMAT_NPZ = 2,        /* not in the minimal build */
  ORLOP_FORMAT_SAFETENSORS = 3 /* not in the minimal build */
} orlop_tensor_format;

/* Writes named tensors to a file. It appears whole or not at all. */
ORLOP_API orlop_status *orlop_tensors_save(const char *const *names, orlop_tensor *const *tensors,
                                           size_t count, orlop_tensor_format format,
                                           const char *path);

/* The same to memory. *bytes is owned: free it with orlop_free. */
ORLOP_API orlop_status *orlop_tensors_save_buffer(const char *const *names,
                                                  orlop_tensor *const *tensors, size_t count,
                                                  orlop_tensor_format format, void **bytes,
                                                  size_t *size);

/* What a file of named tensors holds. It is immutable, so any number of threads may use it at once.
 * Its strings are borrowed, and an index out of range gives NULL for them. */
typedef struct orlop_tensor_set orlop_tensor_set;

/* Opens a file of named tensors. The content tells the format; safetensors is the one that is read,
 * except by the minimal build. The file is mapped, not copied, and must not be changed in place
 * while the set or a tensor from it lives. *set is owned. */
ORLOP_API orlop_status *orlop_tensor_set_load(const char *path, orlop_tensor_set **set);

/* The same from a copy of `bytes`. */
ORLOP_API orlop_status *orlop_tensor_set_load_buffer(const void *bytes, size_t size,
                                                     orlop_tensor_set **set);

/* Frees a set. Tensors that came from it stay valid. */
ORLOP_API void orlop_tensor_set_release(orlop_tensor_set *set);

/* The tensors' names, in the order in which the file lists them. */
ORLOP_API size_t orlop_tensor_set_count(const orlop_tensor_set *set);
ORLOP_API const char *orlop_tensor_set_name(const orlop_tensor_set *set, size_t index);

/* One tensor, by its place or by its name; it is an error if there is none. The elements are copied
 * only if the file misaligns them. *tensor is owned and read-only. */
ORLOP_API orlop_status *orlop_tensor_set_get(const orlop_tensor_set *set, size_t index,
                                             orlop_tensor **tensor);
ORLOP_API orlop_status *orlop_tensor_set_find(const orlop_tensor_set *set, const char *name,
                                              orlop_tensor **tensor);

/* The file's metadata entries. Returns the key, and sets *value unless `value` is NULL. */
ORLOP_API size_t orlop_tensor_set_metadata_count(const orlop_tensor_set *set);
ORLOP_API const char *orlop_tensor_set_metadata(const orlop_tensor_set *set, size_t index,
                                                const char **value);

/* ==== Models ==================================================================================
 * A model is an ONNX graph and its weights.
 * Thread safety: a model is immutable, so any number of threads may use it at once. Everything
 * that these functions return about a model is borrowed from it, unless marked owned. An index out
 * of range gives NULL. */

typedef struct orlop_model orlop_model;
typedef struct orlop_value_info orlop_value_info;
typedef struct orlop_node orlop_node;

/* Opens a .onnx file. The file and its external data are mapped, not copied, and must not be
 * changed in place while the model or anything made from it lives. A model with operators that
 * Orlop lacks still loads, so that it can be inspected and edited. *model is owned. */
ORLOP_API orlop_status *orlop_model_load(const char *path, orlop_model **model);

/* Reads a model from a copy of `bytes`. *model is owned. */
ORLOP_API orlop_status *orlop_model_load_buffer(const void *bytes, size_t size,
                                                orlop_model **model);

/* Reads a model from `bytes` with no copy. They must stay valid and unchanged until `release` is
 * called, which happens on failure too. `release` may be NULL. *model is owned. */
ORLOP_API orlop_status *orlop_model_borrow_buffer(const void *bytes, size_t size,
                                                  orlop_release_fn *release, void *context,
                                                  orlop_model **model);

/* Writes a .onnx file. It appears whole or not at all. A model beyond protobuf's 2 GB gets its
 * weights in a second file beside it. */
ORLOP_API orlop_status *orlop_model_save(const orlop_model *model, const char *path);

/* Writes the model to memory, weights included. *bytes is owned: free it with orlop_free. */
ORLOP_API orlop_status *orlop_model_save_buffer(const orlop_model *model, void **bytes,
                                                size_t *size);

/* Drops the caller's reference. Sessions, trainers and builders keep their own. */
ORLOP_API void orlop_model_release(orlop_model *model);

/* Succeeds if Orlop can run the model. Otherwise the error lists every operator that is missing,
 * or names the first node that is inconsistent. */
ORLOP_API orlop_status *orlop_model_check(const orlop_model *model);

/* The inputs that a run must feed. Inputs that have an initializer are not among them. */
ORLOP_API size_t orlop_model_input_count(const orlop_model *model);
ORLOP_API const orlop_value_info *orlop_model_input(const orlop_model *model, size_t index);

/* The graph's outputs. */
ORLOP_API size_t orlop_model_output_count(const orlop_model *model);
ORLOP_API const orlop_value_info *orlop_model_output(const orlop_model *model, size_t index);

/* The initializers: weights and other constants. */
ORLOP_API size_t orlop_model_initializer_count(const orlop_model *model);
ORLOP_API const orlop_value_info *orlop_model_initializer(const orlop_model *model, size_t index);

/* The elements of the initializer called `name`. *tensor is owned and read-only. */
ORLOP_API orlop_status *orlop_model_read_initializer(const orlop_model *model, const char *name,
                                                     orlop_tensor **tensor);

/* The nodes, each after those that it reads from. */
ORLOP_API size_t orlop_model_node_count(const orlop_model *model);
ORLOP_API const orlop_node *orlop_model_node(const orlop_model *model, size_t index);

/* The operator sets that the model imports. The standard's domain is "". `version` may be NULL. */
ORLOP_API size_t orlop_model_opset_count(const orlop_model *model);
ORLOP_API const char *orlop_model_opset(const orlop_model *model, size_t index, int64_t *version);

/* The model's metadata entries. Returns the key, and sets *value unless `value` is NULL. */
ORLOP_API size_t orlop_model_metadata_count(const orlop_model *model);
ORLOP_API const char *orlop_model_metadata(const orlop_model *model, size_t index,
                                           const char **value);

/* The ONNX IR version. */
ORLOP_API int64_t orlop_model_ir_version(const orlop_model *model);

/* The name of the program that wrote the model; "" if it gave none. */
ORLOP_API const char *orlop_model_producer(const orlop_model *model);

/* The value's name. */
ORLOP_API const char *orlop_value_name(const orlop_value_info *value);

/* Its element type; ORLOP_UNDEFINED if unknown. */
ORLOP_API orlop_dtype orlop_value_dtype(const orlop_value_info *value);

/* Nonzero if it is declared optional. The other functions then describe it as if it were present.
 */
ORLOP_API int orlop_value_is_optional(const orlop_value_info *value);

/* Its whole type as ONNX writes it, such as "tensor(float)" or "seq(map(int64,tensor(float)))".
 * *description is owned: free it with orlop_free. */
ORLOP_API orlop_status *orlop_value_describe_type(const orlop_value_info *value,
                                                  char **description);

/* Its number of dimensions; -1 if unknown. */
ORLOP_API int orlop_value_rank(const orlop_value_info *value);

/* The size of one dimension; -1 if it is dynamic. */
ORLOP_API int64_t orlop_value_dim(const orlop_value_info *value, size_t axis);

/* The name of a dynamic dimension, such as "batch"; NULL if it has none. */
ORLOP_API const char *orlop_value_dim_name(const orlop_value_info *value, size_t axis);

/* The node's name, which may be "". */
ORLOP_API const char *orlop_node_name(const orlop_node *node);

/* Its operator, such as "Conv", and that operator's domain, which is "" for the standard's. */
ORLOP_API const char *orlop_node_op_type(const orlop_node *node);
ORLOP_API const char *orlop_node_domain(const orlop_node *node);

/* The names of the values that it reads; "" for an optional one that is left out. */
ORLOP_API size_t orlop_node_input_count(const orlop_node *node);
ORLOP_API const char *orlop_node_input(const orlop_node *node, size_t index);

/* The names of the values that it writes, likewise. */
ORLOP_API size_t orlop_node_output_count(const orlop_node *node);
ORLOP_API const char *orlop_node_output(const orlop_node *node, size_t index);

/* ==== Building and editing ====================================================================
 * A builder defines a new model or edits a copy of an existing one. Values are known by name, and
 * nodes may be added in any order. The builder keeps its first error, ignores what follows, and
 * reports it from orlop_builder_finish, so the calls between need no checks.
 * Thread safety: one thread at a time for each builder. */

typedef struct orlop_builder orlop_builder;

/* Starts an empty model that uses version `opset` of the standard operators. *builder is owned. */
ORLOP_API orlop_status *orlop_builder_create(int64_t opset, orlop_builder **builder);

/* Starts from `model`, which stays as it is. Weights are shared, not copied. *builder is owned. */
ORLOP_API orlop_status *orlop_builder_from_model(const orlop_model *model, orlop_builder **builder);

/* Frees a builder. Models that it finished are not affected. */
ORLOP_API void orlop_builder_release(orlop_builder *builder);

/* Adds an input. A dimension of -1 is dynamic. `dim_names` is NULL, or holds `rank` entries: a name
 * or NULL for each dimension. */
ORLOP_API void orlop_builder_add_input(orlop_builder *builder, const char *name, orlop_dtype dtype,
                                       const int64_t *dims, const char *const *dim_names,
                                       size_t rank);

/* Adds an initializer with a copy of `tensor`, or replaces the one of that name. */
ORLOP_API void orlop_builder_set_initializer(orlop_builder *builder, const char *name,
                                             const orlop_tensor *tensor);

/* The same with float32 elements drawn uniformly from [-bound, bound), as decided by `seed` and
 * `name`. A bound of 1 / sqrt(inputs per output) is PyTorch's default for its layers. */
ORLOP_API void orlop_builder_set_random_initializer(orlop_builder *builder, const char *name,
                                                    const int64_t *dims, size_t rank, float bound,
                                                    uint64_t seed);

/* Adds a node of a standard operator. `name` may be NULL. An input or output of "" is left out. */
ORLOP_API void orlop_builder_add_node(orlop_builder *builder, const char *op_type, const char *name,
                                      const char *const *inputs, size_t input_count,
                                      const char *const *outputs, size_t output_count);

/* Each of these sets an attribute of the node that was added last, to a copy of the value. */
ORLOP_API void orlop_builder_set_int(orlop_builder *builder, const char *attribute, int64_t value);
ORLOP_API void orlop_builder_set_ints(orlop_builder *builder, const char *attribute,
                                      const int64_t *values, size_t count);
ORLOP_API void orlop_builder_set_float(orlop_builder *builder, const char *attribute, float value);
ORLOP_API void orlop_builder_set_floats(orlop_builder *builder, const char *attribute,
                                        const float *values, size_t count);
ORLOP_API void orlop_builder_set_string(orlop_builder *builder, const char *attribute,
                                        const char *value);
ORLOP_API void orlop_builder_set_tensor(orlop_builder *builder, const char *attribute,
                                        const orlop_tensor *value);

/* Removes the node that writes `value`, so that another may write it. */
ORLOP_API void orlop_builder_remove_producer(orlop_builder *builder, const char *value);

/* Makes a value an output of the model. Its type and shape are inferred. */
ORLOP_API void orlop_builder_add_output(orlop_builder *builder, const char *name);

/* Takes a value off the model's outputs. */
ORLOP_API void orlop_builder_remove_output(orlop_builder *builder, const char *name);

/* Adds a metadata entry, or replaces the one with that key. */
ORLOP_API void orlop_builder_set_metadata(orlop_builder *builder, const char *key,
                                          const char *value);

/* Checks the graph and makes a model of it, without the nodes and initializers that no output
 * needs. The builder can go on being used. *model is owned. */
ORLOP_API orlop_status *orlop_builder_finish(orlop_builder *builder, orlop_model **model);

/* ==== Running =================================================================================
 * Results have the same bits on every run and at every thread count, for one instruction set,
 * unless the model draws random numbers.
 * Thread safety: any number of threads may run one session at once. Options may be read by many
 * threads, but changed only by one that has them to itself. */

typedef struct orlop_session_options orlop_session_options;
typedef struct orlop_session orlop_session;

/* Makes default options. *options is owned. */
ORLOP_API orlop_status *orlop_session_options_create(orlop_session_options **options);

/* Frees options. What was made with them is not affected. */
ORLOP_API void orlop_session_options_release(orlop_session_options *options);

/* How many threads work on one run, the caller's included. The default, 0, is the number of CPUs
 * that the process's affinity mask and cgroup quota allow. */
ORLOP_API orlop_status *orlop_session_options_set_threads(orlop_session_options *options,
                                                          int threads);

/* Switches off the graph rewrite called `name`, or with "all", every one. */
ORLOP_API orlop_status *orlop_session_options_disable_rewrite(orlop_session_options *options,
                                                              const char *name);

/* The name of one rewrite, or NULL past the last. A static string. */
ORLOP_API const char *orlop_rewrite_name(size_t index);

/* Prepares to run `model`, and fails as orlop_model_check does. `options` may be NULL. Sessions of
 * one model share its weights, raw and packed. *session is owned. */
ORLOP_API orlop_status *orlop_session_create(const orlop_model *model,
                                             const orlop_session_options *options,
                                             orlop_session **session);

/* Frees a session and stops its threads. No run may be under way. */
ORLOP_API void orlop_session_release(orlop_session *session);

/* The number of threads that a run uses. */
ORLOP_API int orlop_session_threads(const orlop_session *session);

/* Computes the values called `output_names`, which may be any in the graph, from the named inputs.
 * The inputs are only read, and not kept. Each of `outputs` is set to a new, owned tensor. */
ORLOP_API orlop_status *orlop_session_run(orlop_session *session, const char *const *input_names,
                                          orlop_tensor *const *inputs, size_t input_count,
                                          const char *const *output_names, orlop_tensor **outputs,
                                          size_t output_count);

/* ==== Training ================================================================================
 * A trainer holds its own copy of the weights that it trains; the model stays as it is. Optimizers
 * have PyTorch's formulas and defaults. A step that fails changes no weight, statistic or optimizer
 * state.
 * Thread safety: one thread at a time for each trainer. Options as for sessions. */

typedef struct orlop_trainer_options orlop_trainer_options;
typedef struct orlop_trainer orlop_trainer;

/* Makes default options: cross-entropy on the first output, AdamW at 1e-3, every weight, seed 0.
 * *options is owned. */
ORLOP_API orlop_status *orlop_trainer_options_create(orlop_trainer_options **options);

/* Frees options. What was made with them is not affected. */
ORLOP_API void orlop_trainer_options_release(orlop_trainer_options *options);

/* Chooses the loss, a mean over the batch:
 *   "cross_entropy"  softmax cross-entropy of logits, against integer class indices or against
 *                    one-hot rows shaped like the logits
 *   "mse"            squared error against targets shaped like the output */
ORLOP_API orlop_status *orlop_trainer_options_set_loss(orlop_trainer_options *options,
                                                       const char *name);

/* Names the value that the loss compares with the labels. */
ORLOP_API orlop_status *orlop_trainer_options_set_output(orlop_trainer_options *options,
                                                         const char *name);

/* Chooses the optimizer: "adamw" or "sgd". */
ORLOP_API orlop_status *orlop_trainer_options_set_optimizer(orlop_trainer_options *options,
                                                            const char *name);

/* Sets a hyperparameter. One that the chosen optimizer lacks makes orlop_trainer_create fail.
 *   both   "lr" (1e-3), "weight_decay" (0.01 for AdamW, 0 for SGD)
 *   adamw  "beta1" (0.9), "beta2" (0.999), "eps" (1e-8)
 *   sgd    "momentum" (0) */
ORLOP_API orlop_status *orlop_trainer_options_set_hyperparameter(orlop_trainer_options *options,
                                                                 const char *name, double value);

/* Trains only the weights that match one of the patterns added. In a pattern, '*' stands for any
 * characters and '?' for one. A pattern that matches no weight makes orlop_trainer_create fail. */
ORLOP_API orlop_status *orlop_trainer_options_add_trainable(orlop_trainer_options *options,
                                                            const char *pattern);

/* Seeds the random choices of training, such as Dropout's. */
ORLOP_API orlop_status *orlop_trainer_options_set_seed(orlop_trainer_options *options,
                                                       uint64_t seed);

/* Prepares to train `model`. Either set of options may be NULL. *trainer is owned. */
ORLOP_API orlop_status *orlop_trainer_create(const orlop_model *model,
                                             const orlop_trainer_options *options,
                                             const orlop_session_options *session_options,
                                             orlop_trainer **trainer);

/* Frees a trainer and stops its threads. */
ORLOP_API void orlop_trainer_release(orlop_trainer *trainer);

/* Trains on one batch: forward with BatchNorm and Dropout in training mode, backward, and one
 * update. The tensors are only read, and not kept. `loss`, if not NULL, gets the loss before the
 * update. */
ORLOP_API orlop_status *orlop_trainer_step(orlop_trainer *trainer, const char *const *input_names,
                                           orlop_tensor *const *inputs, size_t input_count,
                                           orlop_tensor *labels, float *loss);

/* Runs one batch in evaluation mode with the current weights, and changes nothing. `loss` and
 * `predictions` may each be NULL. *predictions, the value that the loss reads, is owned. */
ORLOP_API orlop_status *orlop_trainer_evaluate(orlop_trainer *trainer,
                                               const char *const *input_names,
                                               orlop_tensor *const *inputs, size_t input_count,
                                               orlop_tensor *labels, float *loss,
                                               orlop_tensor **predictions);

/* The number of threads that a step uses. */
ORLOP_API int orlop_trainer_threads(const orlop_trainer *trainer);

/* The weights that train. Borrowed; NULL for an index out of range. */
ORLOP_API size_t orlop_trainer_parameter_count(const orlop_trainer *trainer);
ORLOP_API const orlop_value_info *orlop_trainer_parameter(const orlop_trainer *trainer,
                                                          size_t index);

/* A copy of a trained weight or a running statistic as it is now. *tensor is owned. */
ORLOP_API orlop_status *orlop_trainer_read_parameter(const orlop_trainer *trainer, const char *name,
                                                     orlop_tensor **tensor);

/* A copy of a trained weight's gradient. Fails unless the last step succeeded. *tensor is owned. */
ORLOP_API orlop_status *orlop_trainer_read_gradient(const orlop_trainer *trainer, const char *name,
                                                    orlop_tensor **tensor);

/* The model's own graph with the current weights and statistics, and with BatchNorm and Dropout in
 * evaluation mode. Later steps do not affect it. *model is owned. */
ORLOP_API orlop_status *orlop_trainer_export(const orlop_trainer *trainer, orlop_model **model);

#ifdef __cplusplus
}
#endif

#endif /* ORLOP_H */
