/* What the formulas of lower/formulas.c call. The kernel that follows this is written there. */

FUNCTION float gelu_slope(float x) {
  float gate = gelu_gate(x);
  return gate == 0.0f || gate == 1.0f ? gate : gate + x * exp(-0.5f * x * x) * 0.3989422804f;
}

FUNCTION float gelu_tanh_slope(float x) {
  float gate = gelu_tanh_gate(x);
  if (gate == 0.0f || gate == 1.0f) return gate;
  float inner_slope = TANH_FORM_SCALE * (1.0f + 3.0f * TANH_FORM_CUBIC * x * x);
  return gate + x * gate * gelu_tanh_gate(-x) * inner_slope;
}

/* Integers wrap, and a division by 0 gives 0, as on the CPU. */
#define WRAPPED(a, operation, b) ((int64_t)((uint64_t)(a)operation(uint64_t)(b)))

FUNCTION int64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return WRAPPED(0, -, a);
  return b ? a / b : 0;
}
