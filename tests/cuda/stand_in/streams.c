/* The driver API's streams and graphs. Each is a list of work. */
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

typedef struct task {
  struct task *next;
  work_fn *work;
  size_t size;
  max_align_t arguments[];
} task;

typedef struct {
  task *first, *last;
} tasks;

struct CUgraph_st {
  object base;
  tasks tasks;
};

struct CUgraphExec_st {
  object base;
  tasks tasks;
};

struct CUstream_st {
  object base;
  tasks pending;
  CUgraph capture; /* NULL unless it is capturing */
  bool is_spoiled;
};

static _Thread_local CUstream capturing;

static void append(tasks *list, work_fn *work, const void *arguments, size_t size) {
  task *added = zeroed(sizeof *added + size);
  added->work = work;
  added->size = size;
  memcpy(added->arguments, arguments, size);
  *(list->last ? &list->last->next : &list->first) = added;
  list->last = added;
}

static void append_all(tasks *list, tasks more) {
  for (const task *t = more.first; t; t = t->next) append(list, t->work, t->arguments, t->size);
}

static void clear(tasks *list) {
  while (list->first) {
    task *next = list->first->next;
    free(list->first);
    list->first = next;
  }
  list->last = NULL;
}

static void require_stream(CUstream stream) {
  require_context();
  require_live(stream, "stream");
  if (stream->capture && stream != capturing) broken("another thread is capturing the stream");
}

void require_no_capture(void) {
  if (capturing) broken("this thread is capturing a stream");
}

/* Another thread can spoil a capture at any time, as by waiting for the whole context. */
bool enqueue(CUstream stream, work_fn *work, const void *arguments, size_t size) {
  require_stream(stream);
  if (stream->capture && stream->capture->tasks.first && setting("STAND_IN_SPOIL_CAPTURES", 0))
    stream->is_spoiled = true;
  append(stream->capture ? &stream->capture->tasks : &stream->pending, work, arguments, size);
  return !stream->is_spoiled;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_context();
  REQUIRE(flags == CU_STREAM_NON_BLOCKING);
  *stream = create("stream", sizeof **stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_stream(stream);
  require_no_capture();
  for (const task *t = stream->pending.first; t; t = t->next) t->work(t->arguments);
  clear(&stream->pending);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_stream(stream);
  REQUIRE(!stream->capture && !stream->pending.first);
  destroy(stream, "stream");
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_stream(stream);
  require_no_capture();
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  stream->capture = create("graph", sizeof *stream->capture);
  capturing = stream;
  return CUDA_SUCCESS;
}

static void destroy_graph(CUgraph graph) {
  destroy(graph, "graph");
  clear(&graph->tasks);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_stream(stream);
  REQUIRE(stream == capturing);
  if (stream->is_spoiled) destroy_graph(stream->capture);
  *graph = stream->is_spoiled ? NULL : stream->capture;
  stream->capture = NULL;
  stream->is_spoiled = false;
  capturing = NULL;
  return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphDestroy(CUgraph graph) {
  CALL(CUDA_ERROR_UNKNOWN);
  destroy_graph(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
  CALL(CUDA_ERROR_OUT_OF_MEMORY);
  require_context();
  require_live(graph, "graph");
  REQUIRE(flags == 0);
  *executable = create("executable graph", sizeof **executable);
  append_all(&(*executable)->tasks, graph->tasks);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CALL(CUDA_ERROR_UNKNOWN);
  require_stream(stream);
  require_no_capture();
  require_live(executable, "executable graph");
  append_all(&stream->pending, executable->tasks);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  CALL(CUDA_ERROR_UNKNOWN);
  destroy(executable, "executable graph");
  clear(&executable->tasks);
  return CUDA_SUCCESS;
}
