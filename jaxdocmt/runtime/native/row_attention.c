// Attention over whole rows, and its gradient. A few queries at a time read only the range of keys that they can see,
// so a row of short examples costs no more than they would apart.

#include "kernels.h"

enum { QUERIES = 4 };

// One head of one row. Its tokens lie `stride` floats apart.
typedef struct {
    int64_t row, queries, keys, width, stride, query_start, key_start, bias_start;
} Head;

typedef struct {
    int64_t first, stop;
} Range;

INLINE Head head_of(Arrays in, int64_t number) {
    const int64_t queries = in[0]->dims[1], keys = in[1]->dims[1], heads = in[0]->dims[2], width = in[0]->dims[3];
    const int64_t row = number / heads, stride = heads * width, offset = number % heads * width;
    return (Head){row, queries, keys, width, stride, row * queries * stride + offset, row * keys * stride + offset, number * queries * keys};
}

INLINE Range range_of(Arrays in, const Head *h, int64_t query) {
    const int32_t *ends = (const int32_t *)in[4]->data + 2 * (h->row * h->queries + query);
    Range range = {h->keys, 0};
    for (int q = 0; q < QUERIES; q++)
        range = (Range){lesser(range.first, ends[2 * q]), range.stop > ends[2 * q + 1] ? range.stop : ends[2 * q + 1]};
    return range;
}

#define EACH_VECTOR(key, range) for (int64_t key = range.first / LANES * LANES; key < range.stop; key += LANES)
#define EACH_OF(at, count) UNROLLED for (int at = 0; at < count; at++)
#define EACH_QUERY(q) EACH_OF(q, QUERIES)

// Lays the tokens out so that a vector has one feature of several.
INLINE void turn(const Head *h, const float *tokens, float *turned) {
    for (int64_t key = 0; key < h->keys; key += LANES)
        for (int64_t e = 0; e < h->width; e += LANES) {
            ints square[LANES];
            EACH_OF(at, LANES) square[at] = INTS(tokens + (key + at) * h->stride + e);
            transpose(square);
            EACH_OF(at, LANES) INTS(turned + key * h->width + (e + at) * LANES) = square[at];
        }
}

// The processor does not foresee reads that skip the other heads.
INLINE void fetch(const Head *h, const float *tokens, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        for (int64_t e = 0; e < h->width; e += 16) __builtin_prefetch(tokens + at * h->stride + e);
}

// result[q, key] = the product of a query's vector with a key's.
INLINE void compare(const Head *h, Range range, const float *queries, const float *turned, float *result) {
    EACH_VECTOR(key, range) {
        floats sums[2][QUERIES] = {0};
        for (int64_t e = 0; e < h->width; e += 2)
            UNROLLED for (int odd = 0; odd < 2; odd++)
                EACH_QUERY(q) sums[odd][q] += queries[q * h->stride + e + odd] * FLOATS(turned + key * h->width + (e + odd) * LANES);
        EACH_QUERY(q) FLOATS(result + q * h->keys + key) = sums[0][q] + sums[1][q];
    }
}

INLINE void gather_columns(const Head *h, Range range, const float *shares, const float *tokens, float *result, int vectors) {
    floats sums[QUERIES][2] = {0};
    for (int64_t key = range.first; key < range.stop; key++)
        EACH_QUERY(q) EACH_OF(v, vectors) sums[q][v] += shares[q * h->keys + key] * FLOATS(tokens + key * h->stride + v * LANES);
    EACH_QUERY(q) EACH_OF(v, vectors) FLOATS(result + q * h->stride + v * LANES) = sums[q][v];
}

// result[q] = the sum of the keys' vectors, each times the query's share of it.
INLINE void gather(const Head *h, Range range, const float *shares, const float *tokens, float *result) {
    int64_t e = 0;
    for (; e + 2 * LANES <= h->width; e += 2 * LANES) gather_columns(h, range, shares, tokens + e, result + e, 2);
    if (e < h->width) gather_columns(h, range, shares, tokens + e, result + e, 1);
}

// result[key] += the sum of the queries' vectors, each times its share of the key.
INLINE void scatter(const Head *h, Range range, const float *shares, const float *queries, float *result) {
    for (int64_t e = 0; e < h->width; e += LANES) {
        floats own[QUERIES];
        EACH_QUERY(q) own[q] = FLOATS(queries + q * h->stride + e);
        for (int64_t key = range.first; key < range.stop; key++) {
            floats sum = FLOATS(result + key * h->stride + e);
            EACH_QUERY(q) sum += shares[q * h->keys + key] * own[q];
            FLOATS(result + key * h->stride + e) = sum;
        }
    }
}

INLINE void weigh(Arrays in, const Head *h, Range range, int64_t query, const float *turned_keys, float *weights) {
    const float *queries = (const float *)in[0]->data + h->query_start + query * h->stride;
    fetch(h, queries + QUERIES * h->stride, QUERIES);
    EACH_VECTOR(key, range)
        EACH_QUERY(q) __builtin_prefetch((const float *)in[3]->data + h->bias_start + (query + QUERIES + q) * h->keys + key);
    compare(h, range, queries, turned_keys, weights);
    EACH_QUERY(q) {
        const float *bias = (const float *)in[3]->data + h->bias_start + (query + q) * h->keys;
        float *own = weights + q * h->keys;
        floats most = spread(-INFINITY), sums = {0};
        EACH_VECTOR(key, range) most = greater(most, FLOATS(own + key) += FLOATS(bias + key));
        most = spread(max_of(most));
        EACH_VECTOR(key, range) {
            floats power = FLOATS(own + key) - most;
            sums += FLOATS(own + key) = where(power < -60, spread(0), exponential(power));  // Tiny products are slow.
        }
        const float inverse = 1 / sum_of(sums);
        EACH_VECTOR(key, range) FLOATS(own + key) *= inverse;
    }
}

static void attend_head(const void *job, int64_t number) {
    const XLA_FFI_CallFrame *call = job;
    const Arrays in = (Arrays)call->args.args, out = (Arrays)call->rets.rets;
    const Head h = head_of(in, number);
    _Alignas(64) float turned[h.keys * h.width], weights[QUERIES * h.keys];
    turn(&h, (const float *)in[1]->data + h.key_start, turned);
    fetch(&h, (const float *)in[2]->data + h.key_start, h.keys);
    for (int64_t query = 0; query < h.queries; query += QUERIES) {
        const Range range = range_of(in, &h, query);
        weigh(in, &h, range, query, turned, weights);
        gather(&h, range, weights, (const float *)in[2]->data + h.key_start, (float *)out[0]->data + h.query_start + query * h.stride);
    }
}

// queries [B, Q, H, E], keys and values [B, K, H, E], a bias that hides what cannot be seen [B, H, Q, K],
// each query's first key and the one after its last [B, Q, 2] -> [B, Q, H, E]
KERNEL(attend_in_rows) { in_parallel(call, in[0]->dims[0] * in[0]->dims[2], attend_head, call); }

static void differentiate_head(const void *job, int64_t number) {
    const XLA_FFI_CallFrame *call = job;
    const Arrays in = (Arrays)call->args.args, out = (Arrays)call->rets.rets;
    const Head h = head_of(in, number);
    const float *keys = (const float *)in[1]->data + h.key_start;
    float *of_keys = (float *)out[1]->data + h.key_start, *of_values = (float *)out[2]->data + h.key_start;
    _Alignas(64) float turned[2][h.keys * h.width], weights[QUERIES * h.keys], of_logits[QUERIES * h.keys];
    turn(&h, keys, turned[0]), turn(&h, (const float *)in[2]->data + h.key_start, turned[1]);
    for (int64_t key = 0; key < h.keys; key++)
        for (int64_t e = key * h.stride; e < key * h.stride + h.width; e += LANES) FLOATS(of_keys + e) = FLOATS(of_values + e) = spread(0);
    for (int64_t query = 0; query < h.queries; query += QUERIES) {
        const Range range = range_of(in, &h, query);
        const int64_t start = h.query_start + query * h.stride;
        const float *of_result = (const float *)in[5]->data + start;
        fetch(&h, of_result + QUERIES * h.stride, QUERIES), fetch(&h, (float *)out[0]->data + start, QUERIES);
        memset(of_logits, 0, sizeof(of_logits));
        weigh(in, &h, range, query, turned[0], weights);
        compare(&h, range, of_result, turned[1], of_logits);
        EACH_QUERY(q) {
            float *own = of_logits + q * h.keys;
            floats mean = {0};
            EACH_VECTOR(key, range) mean += FLOATS(own + key) * FLOATS(weights + q * h.keys + key);
            mean = spread(sum_of(mean));
            EACH_VECTOR(key, range) FLOATS(own + key) = (FLOATS(own + key) - mean) * FLOATS(weights + q * h.keys + key);
        }
        gather(&h, range, of_logits, keys, (float *)out[0]->data + start);
        scatter(&h, range, of_logits, (const float *)in[0]->data + start, of_keys);
        scatter(&h, range, weights, of_result, of_values);
        if (call->rets.size > 3) memcpy((float *)out[3]->data + h.bias_start + query * h.keys, of_logits, sizeof(of_logits));
    }
}

// The same operands, and the result's gradient -> the gradients of the first three, or of the first four
KERNEL(attention_gradients) { in_parallel(call, in[0]->dims[0] * in[0]->dims[2], differentiate_head, call); }
