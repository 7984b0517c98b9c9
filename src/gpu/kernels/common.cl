/* What all kernels share. Their language is the part of C that NVRTC and OpenCL both compile, with
 * the words that cuda.cl and opencl.cl define. It has no doubles, since many devices lack them.
 *
 * No kernel uses atomics, and the order of each sum depends on shapes alone, so results repeat. */

#define THREAD_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)

/* For kernels whose threads each take several of more elements than 32 bits can count. */
#define FOR_EACH_ELEMENT(i, count)                                           \
  for (uint64_t i = (uint64_t)GROUP_ID * GROUP_SIZE + LOCAL_ID; i < (count); \
       i += (uint64_t)GROUP_COUNT * GROUP_SIZE)

FUNCTION uint32_t lesser(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

FUNCTION void move_element(GLOBAL char *to, int64_t to_index, const GLOBAL char *from,
                           int64_t from_index, uint32_t unit) {
  if (unit == 4) {
    ((GLOBAL uint32_t *)to)[to_index] = ((const GLOBAL uint32_t *)from)[from_index];
  } else if (unit == 8) {
    ((GLOBAL uint64_t *)to)[to_index] = ((const GLOBAL uint64_t *)from)[from_index];
  } else if (unit == 2) {
    ((GLOBAL uint16_t *)to)[to_index] = ((const GLOBAL uint16_t *)from)[from_index];
  } else {
    to[to_index] = from[from_index];
  }
}

/* ---- Walks ---- */

typedef struct {
  int32_t at[WALK_OPERANDS];
} places;

/* Constant bounds let the loops unroll, which keeps the arrays in registers. */
FUNCTION places walk_to(const walk_params walk, uint32_t index) {
  places found = {{0}};
#pragma unroll
  for (uint32_t axis = 0; axis < WALK_AXES; axis++) {
    if (axis >= walk.rank) continue;
    uint32_t rest = axis + 1 < walk.rank ? index / walk.sizes[axis] : 0;
    int32_t coordinate = (int32_t)(index - rest * walk.sizes[axis]);
#pragma unroll
    for (uint32_t i = 0; i < WALK_OPERANDS; i++) found.at[i] += coordinate * walk.strides[axis][i];
    index = rest;
  }
  return found;
}

/* ---- Teams ---- */

/* A thread's place. One that is past the last item must still come to each total. */
typedef struct {
  uint32_t item, lane, lanes;
  uint32_t spacing; /* between the local ids of its lanes */
  uint32_t works;
} team;

FUNCTION team join_team(const team_params teams) {
  uint32_t per_group = GROUP_SIZE / teams.lanes;
  team t;
  t.lanes = teams.lanes;
  t.spacing = teams.across ? per_group : 1;
  t.lane = teams.across ? LOCAL_ID / per_group : LOCAL_ID % teams.lanes;
  t.item = GROUP_ID * per_group + (teams.across ? LOCAL_ID % per_group : LOCAL_ID / teams.lanes);
  t.works = t.item < teams.items;
  return t;
}

/* The thread's share of [first, end). */
#define FOR_OWN(i, t, first, end) \
  for (uint32_t i = (first) + (t).lane; (t).works && i < (end); i += (t).lanes)

/* A NaN wins. */
FUNCTION float maximum(float a, float b) {
  return a > b || a != a ? a : b;
}

FUNCTION float minimum(float a, float b) {
  return a < b || a != a ? a : b;
}

FUNCTION float combined(uint32_t kind, float a, float b) {
  if (kind == REDUCE_MAX) return maximum(a, b);
  if (kind == REDUCE_MIN) return minimum(a, b);
  return kind == REDUCE_PRODUCT ? a * b : a + b;
}

/* Gives each lane the total of its team's values. `room` has a float for each thread. */
FUNCTION float team_total(LOCAL float *room, const team t, uint32_t kind, float value) {
  room[LOCAL_ID] = value;
  BARRIER();
  for (uint32_t reach = t.lanes / 2; reach > 0; reach /= 2) {
    if (t.lane < reach)
      room[LOCAL_ID] = combined(kind, room[LOCAL_ID], room[LOCAL_ID + reach * t.spacing]);
    BARRIER();
  }
  float total = room[LOCAL_ID - t.lane * t.spacing];
  BARRIER();
  return total;
}

FUNCTION float team_sum(LOCAL float *room, const team t, float value) {
  return team_total(room, t, REDUCE_SUM, value);
}

/* ---- Activations and epilogues ---- */

FUNCTION float clamped(float x, float low, float high) {
  return minimum(maximum(x, low), high);
}

FUNCTION float gated(float dy, float y, float low, float high) {
  return y > low && y < high ? dy : 0.0f;
}

FUNCTION float sigmoid(float x) {
  float odds = exp(-fabs(x));
  return (x < 0.0f ? odds : 1.0f) / (1.0f + odds);
}

#define TANH_FORM_SCALE 1.5957691216f /* 2 sqrt(2 / pi) */
#define TANH_FORM_CUBIC 0.044715f

FUNCTION float gelu_gate(float x) {
  return 0.5f * erfc(-0.7071067812f * x);
}

FUNCTION float gelu_tanh_gate(float x) {
  return sigmoid(TANH_FORM_SCALE * x * (1.0f + TANH_FORM_CUBIC * x * x));
}

/* A shut gate gives 0 even for minus infinity. */
FUNCTION float through_gate(float x, float gate) {
  return gate == 0.0f ? -0.0f : x * gate;
}

FUNCTION float hard_swish(float x) {
  return through_gate(x, clamped((x + 3.0f) * (1.0f / 6.0f), 0.0f, 1.0f));
}

FUNCTION float activated(uint32_t activation, float x) {
  if (activation == ACTIVATE_GELU) return through_gate(x, gelu_gate(x));
  if (activation == ACTIVATE_GELU_TANH) return through_gate(x, gelu_tanh_gate(x));
  if (activation == ACTIVATE_SIGMOID) return sigmoid(x);
  if (activation == ACTIVATE_TANH) return tanh(x);
  return activation == ACTIVATE_HARD_SWISH ? hard_swish(x) : x;
}

/* Element `i` of a result, after its epilogue. */
FUNCTION float finished(const finish_params f, float x, uint32_t i, const GLOBAL float *bias,
                        const GLOBAL float *addend, const GLOBAL float *gate) {
  if (bias) x += bias[i % f.columns];
  if (addend) x += addend[i];
  x = activated(f.activation, clamped(x, f.low, f.high));
  return gate ? gated(x, gate[i], f.gate_low, f.gate_high) : x;
}

/* For a kernel whose buffers 3 to 5 are the epilogue's. */
#define FINISHED(f, x, i) finished(f, x, i, BUFFER(float, 3), BUFFER(float, 4), BUFFER(float, 5))
