// Attention for search, which reads only the slots that a query sees. Most of a pool's slots are empty.

#include "kernels.h"

#define CACHE_LINE 16  // In floats.

typedef struct {
    int64_t heads, width, slots;
    const float *keys, *values;  // One row's, [N, H, E].
    int32_t *seen;               // The slots that the query sees.
    float *weights;              // [H, N], in the order of `seen`.
} Row;

INLINE float dot(const float *one, const float *other, int64_t width) {
    floats sums = {0};
    for (int64_t at = 0; at < width; at += LANES)
        sums += read_up_to(one + at, width - at, 0) * read_up_to(other + at, width - at, 0);
    return sum_of(sums);
}

INLINE void softmax(float *values, int64_t count) {
    float most = largest(values, count);
    floats sums = {0};
    for (int64_t at = 0; at < count; at += LANES) {
        floats powers = exponential(read_up_to(values + at, count - at, -INFINITY) - most);
        write_up_to(values + at, count - at, powers);
        sums += powers;
    }
    float inverse = 1 / sum_of(sums);
    for (int64_t at = 0; at < count; at++) values[at] *= inverse;
}

// A head's bias is `bias_stride` after that of the head before. A row's `first` query fetches the slots for all.
INLINE void attend_once(const Row *row, int64_t width, int first, int64_t count, const float *query,
                        const float *bias, int64_t bias_stride, float *restrict result) {
    const int64_t heads = row->heads, slots = row->slots;
    for (int64_t at = 0; at < count; at++) {
        const float *key = row->keys + row->seen[at] * heads * width;
        const int64_t ahead = row->seen[lesser(at + 2, count - 1)] * heads * width;
        for (int64_t h = 0; h < heads; h++) {
            for (int64_t e = 0; first && e < width; e += CACHE_LINE) {
                __builtin_prefetch(row->keys + ahead + h * width + e, 0, 2);
                __builtin_prefetch(row->values + (key - row->keys) + h * width + e, 0, 2);
            }
            float logit = dot(query + h * width, key + h * width, width);
            row->weights[h * slots + at] = bias ? logit + bias[h * bias_stride + row->seen[at]] : logit;
        }
    }
    for (int64_t h = 0; count && h < heads; h++) softmax(row->weights + h * slots, count);
    memset(result, 0, heads * width * sizeof(float));
    for (int64_t at = 0; at < count; at++) {
        const float *value = row->values + row->seen[at] * heads * width;
        for (int64_t h = 0; h < heads; h++) {
            float weight = row->weights[h * slots + at];
            for (int64_t e = 0, i = h * width; e < width; e += LANES, i += LANES) {
                floats sum = read_up_to(result + i, width - e, 0) + weight * read_up_to(value + i, width - e, 0);
                write_up_to(result + i, width - e, sum);
            }
        }
    }
}

// queries [B, Q, H, E], keys and values [B, N, H, E], visible [B, Q, N], and perhaps a bias [B, H, Q, N]
// -> [B, Q, H, E], scratch [N] and [H, N]
KERNEL(attend) {
    const int64_t *size = in[0]->dims, queries = size[1], heads = size[2], width = size[3], slots = in[1]->dims[1];
    for (int64_t b = 0; b < size[0]; b++) {
        const int64_t start = b * slots * heads * width;
        const Row row = {heads,        width,       slots, (float *)in[1]->data + start, (float *)in[2]->data + start,
                         out[1]->data, out[2]->data};
        for (int64_t q = 0; q < queries; q++) {
            const uint8_t *visible = (const uint8_t *)in[3]->data + (b * queries + q) * slots;
            const float *query = (const float *)in[0]->data + (b * queries + q) * heads * width;
            const float *bias = call->args.size > 4 ? (const float *)in[4]->data + (b * heads * queries + q) * slots : NULL;
            float *result = (float *)out[0]->data + (b * queries + q) * heads * width;
            int64_t count = 0;
            const uint8_t *first = memchr(visible, 1, slots);  // Padding sees nothing.
            for (int64_t n = first ? first - visible : slots; n < slots; n++) row.seen[count] = n, count += visible[n];
            // Nearly all models have heads of 64, and a known width lets the compiler unroll.
            if (width == 64) attend_once(&row, 64, !q, count, query, bias, queries * slots, result);
            else attend_once(&row, width, !q, count, query, bias, queries * slots, result);
        }
    }
}
