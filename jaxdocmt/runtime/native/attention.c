// Attention for search, which reads only the slots that a query sees. Most of a pool's slots are empty.

#include "kernels.h"

#define CACHE_LINE 16  // In floats.

typedef struct {
    int64_t heads, groups, slots;
    float cap;
    const float *keys, *values;  // One row's, [N, G, E]. Each of the G serves a group of heads.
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

// Sums the values of one head by their weights. With a known width, the sums stay in registers.
INLINE void weigh(const Row *row, int64_t width, int64_t count, int64_t h, float *result) {
    const float *values = row->values + h / (row->heads / row->groups) * width, *weights = row->weights + h * row->slots;
    for (int64_t start = 0; start < width; start += 4 * LANES) {
        floats sums[4] = {0};
        for (int64_t at = 0; at < count; at++)
            UNROLLED for (int64_t v = 0, e = start; v < 4; v++, e += LANES)
                if (e < width)
                    sums[v] += weights[at] * read_up_to(values + row->seen[at] * row->groups * width + e, width - e, 0);
        UNROLLED for (int64_t v = 0, e = start; v < 4; v++, e += LANES) write_up_to(result + e, width - e, sums[v]);
    }
}

// A head's bias is `bias_stride` after that of the head before. A row's `first` query fetches the slots for all.
INLINE void attend_once(const Row *row, int64_t width, int first, int64_t count, const float *query,
                        const float *bias, int64_t bias_stride, float *restrict result) {
    const int64_t groups = row->groups, group = row->heads / groups, slots = row->slots;
    for (int64_t at = 0; at < count; at++) {
        const int64_t own = row->seen[at] * groups * width, ahead = row->seen[lesser(at + 2, count - 1)] * groups * width;
        for (int64_t g = 0, h = 0; g < groups; g++) {
            for (int64_t e = 0; first && e < width; e += CACHE_LINE) {
                __builtin_prefetch(row->keys + ahead + g * width + e, 0, 2);
                __builtin_prefetch(row->values + own + g * width + e, 0, 2);
            }
            for (; h < (g + 1) * group; h++) {
                float logit = dot(query + h * width, row->keys + own + g * width, width);
                if (row->cap) logit = row->cap * tanhf(logit / row->cap);
                row->weights[h * slots + at] = bias ? logit + bias[h * bias_stride + row->seen[at]] : logit;
            }
        }
    }
    for (int64_t h = 0; h < row->heads; h++) {
        if (count) softmax(row->weights + h * slots, count);
        weigh(row, width, count, h, result + h * width);
    }
}

// queries [B, Q, H, E], keys and values [R, N, G, E], visible [B, Q, N], which of the R rows each reads [B], the
// logits' cap or 0, and perhaps a bias [B, H, Q, N] -> [B, Q, H, E], scratch [N] and [H, N]
KERNEL(attend) {
    const int64_t *size = in[0]->dims, queries = size[1], heads = size[2], width = size[3];
    const int64_t slots = in[1]->dims[1], groups = in[1]->dims[2];
    for (int64_t b = 0; b < size[0]; b++) {
        const int64_t start = ((const int32_t *)in[4]->data)[b] * slots * groups * width;
        const float *keys = (const float *)in[1]->data + start, *values = (const float *)in[2]->data + start;
        const Row row = {heads, groups, slots, *(const float *)in[5]->data, keys, values, out[1]->data, out[2]->data};
        for (int64_t q = 0; q < queries; q++) {
            const uint8_t *visible = (const uint8_t *)in[3]->data + (b * queries + q) * slots;
            const float *query = (const float *)in[0]->data + (b * queries + q) * heads * width;
            const float *bias = call->args.size > 6 ? (const float *)in[6]->data + (b * heads * queries + q) * slots : NULL;
            float *result = (float *)out[0]->data + (b * queries + q) * heads * width;
            int64_t count = 0;
            const uint8_t *first = memchr(visible, 1, slots);  // Padding sees nothing.
            for (int64_t n = first ? first - visible : slots; n < slots; n++) row.seen[count] = n, count += visible[n];
            // Nearly all models have heads of 64 or 128, and a known width lets the compiler unroll.
            if (width == 64) attend_once(&row, 64, !q, count, query, bias, queries * slots, result);
            else if (width == 128) attend_once(&row, 128, !q, count, query, bias, queries * slots, result);
            else attend_once(&row, width, !q, count, query, bias, queries * slots, result);
        }
    }
}
