// What the kernels share: how XLA calls one, and arithmetic on the processor's widest vectors.
// Each kernel sums in a fixed order, so its result never depends on the number of threads.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "xla/ffi/api/c_api.h"

typedef const XLA_FFI_Buffer *const *Arrays;

// Defines a function that XLA can call. Its body finds its operands in `in`, and fills `out`.
#define KERNEL(name)                                                                                  \
    static void run_##name(Arrays in, Arrays out, XLA_FFI_CallFrame *call);                           \
    XLA_FFI_Error *name(XLA_FFI_CallFrame *call) {                                                    \
        if (!answer_version(call)) run_##name((Arrays)call->args.args, (Arrays)call->rets.rets, call); \
        return NULL;                                                                                  \
    }                                                                                                 \
    static void run_##name(Arrays in, Arrays out, XLA_FFI_CallFrame *call)

// Runs `work` for each number below `count`, on as many of XLA's threads as are free.
void in_parallel(XLA_FFI_CallFrame *call, int64_t count, void (*work)(const void *job, int64_t number), const void *job);

// XLA's first call only asks which version of its interface a kernel was built for.
static inline int answer_version(XLA_FFI_CallFrame *call) {
    if (!call->extension_start || call->extension_start->type != XLA_FFI_Extension_Metadata) return 0;
    XLA_FFI_Metadata *answer = ((XLA_FFI_Metadata_Extension *)call->extension_start)->metadata;
    answer->api_version =
        (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    answer->traits = 0;
    answer->state_type_id = (XLA_FFI_TypeId){0};
    return 1;
}

#if defined(__AVX512BW__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// They may lie at any address, and in an array of any type.
typedef float floats __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

#define FLOATS(address) (*(floats *)(address))
#define INTS(address) (*(ints *)(address))

INLINE int is_present(const XLA_FFI_Buffer *mask, int64_t row) { return ((const uint8_t *)mask->data)[row]; }

INLINE int64_t lesser(int64_t one, int64_t other) { return one < other ? one : other; }

INLINE int64_t pieces(int64_t count, int64_t size) { return (count + size - 1) / size; }

INLINE floats spread(float value) { return value - (floats){0}; }

INLINE floats where(ints condition, floats one, floats other) {
    return (floats)((condition & (ints)one) | (~condition & (ints)other));
}

INLINE floats greater(floats one, floats other) { return where(one > other, one, other); }

INLINE ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return INTS(numbers);
}

// Exchanges each lane with the one whose number differs in this bit.
INLINE floats exchanged(floats values, int bit) {
#ifdef __clang__
    floats result;
    UNROLLED for (int lane = 0; lane < LANES; lane++) result[lane] = values[lane ^ bit];
    return result;
#else
    return __builtin_shuffle(values, lane_numbers() ^ bit);
#endif
}

INLINE void transpose(ints square[LANES]) {
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2)
        UNROLLED for (int row = 0; row < LANES; row++)
            if (!(row & bit)) {
                floats one = (floats)square[row], other = (floats)square[row + bit];
                square[row] = (ints)where((lane_numbers() & bit) == 0, one, exchanged(other, bit));
                square[row + bit] = (ints)where((lane_numbers() & bit) == 0, exchanged(one, bit), other);
            }
}

INLINE float sum_of(floats values) {
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2) values += exchanged(values, bit);
    return values[0];
}

INLINE float max_of(floats values) {
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2) values = greater(values, exchanged(values, bit));
    return values[0];
}

// Reads the next `count` values, or a whole vector if there are more. Lanes past the end get `filler`.
INLINE floats read_up_to(const float *values, int64_t count, float filler) {
    if (count >= LANES) return FLOATS(values);
    floats result = spread(filler);
    memcpy(&result, values, count * sizeof(float));
    return result;
}

INLINE void write_up_to(float *values, int64_t count, floats new) {
    if (count >= LANES) FLOATS(values) = new;
    else if (count > 0) memcpy(values, &new, count * sizeof(float));
}

// Adding this leaves no bits for a fraction, so it rounds a small number, which then stands in the lowest bits.
#define ROUNDER 0x1.8p23f

// e to a power of at most 0, as 2 to a whole power times Taylor's series for the rest. Below -87 it gives about 1e-38.
INLINE floats exponential(floats power) {
    power = where(power < -87, spread(-87), power);
    floats shifted = power * (float)M_LOG2E + ROUNDER, whole = shifted - ROUNDER;
    floats rest = power - whole * 0x1.62ep-1f - whole * (float)(M_LN2 - 0x1.62ep-1), series = spread(1.f / 720);
    static const float factors[] = {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
    UNROLLED for (int at = 0; at < 6; at++) series = series * rest + factors[at];
    return series * (floats)(((ints)shifted - (ints)spread(ROUNDER) + 127) << 23);
}

INLINE float largest(const float *values, int64_t count) {
    floats most = spread(-INFINITY);
    for (int64_t at = 0; at < count; at += LANES) most = greater(read_up_to(values + at, count - at, -INFINITY), most);
    return max_of(most);
}
