// The passes of search and of training over the whole vocabulary.

#include "kernels.h"

#define CHUNK (4 * LANES)

// [M, V], whether each row is present [M] -> the same array, in which absent rows stay as they are
KERNEL(log_softmax) {
    int64_t count = in[0]->dims[1];
    for (int64_t m = 0; m < in[0]->dims[0]; m++) {
        if (!is_present(in[1], m)) continue;
        const float *logits = (const float *)in[0]->data + m * count;
        float *result = (float *)out[0]->data + m * count, most = largest(logits, count);
        floats sums = {0};
        for (int64_t at = 0; at < count; at += LANES)
            sums += exponential(read_up_to(logits + at, count - at, -INFINITY) - most);
        float normaliser = most + logf(sum_of(sums));
        for (int64_t at = 0; at < count; at += LANES)
            write_up_to(result + at, count - at, read_up_to(logits + at, count - at, 0) - normaliser);
    }
}

static void differentiate_row(const void *job, int64_t m) {
    const XLA_FFI_CallFrame *call = job;
    const Arrays in = (Arrays)call->args.args, out = (Arrays)call->rets.rets;
    const int64_t count = in[0]->dims[1], target = ((const int32_t *)in[1]->data)[m];
    const float weight = ((const float *)in[2]->data)[m], smoothing = *(const float *)in[3]->data;
    float *row = (float *)out[0]->data + m * count, most = largest(row, count), *ends = (float *)out[1]->data + 2 * m;
    const int is_known = 0 <= target && target < count;
    ends[1] = is_known ? row[target] : NAN;
    floats sums = {0};
    for (int64_t at = 0; at < count; at += LANES) {
        floats powers = exponential(greater(spread(-60), read_up_to(row + at, count - at, -INFINITY) - most));
        sums += powers, write_up_to(row + at, count - at, powers);
    }
    ends[0] = most + logf(sum_of(sums));
    const float scale = weight / sum_of(sums), share = weight * smoothing / count;
    for (int64_t at = 0; at < count; at++) row[at] = row[at] * scale - share;
    if (is_known) row[target] -= weight * (1 - smoothing);
}

// logits [M, V], targets [M], their weights [M], the label smoothing
// -> in the logits' place the cross-entropy's gradient, and each row's normaliser and target's logit [M, 2]
KERNEL(softmax_errors) { in_parallel(call, in[0]->dims[0], differentiate_row, call); }

// Puts a token in its place among the k best. Of equals, the lower token comes first.
INLINE void offer(float value, int32_t token, float *best, int32_t *tokens, int64_t k) {
    int64_t at = k;
    for (; at && (value > best[at - 1] || (value == best[at - 1] && token < tokens[at - 1])); at--)
        if (at < k) best[at] = best[at - 1], tokens[at] = tokens[at - 1];
    if (at < k) best[at] = value, tokens[at] = token;
}

// values [M, V], masks [T, V], each row's mask [M] and further token [M] (or -1), the floor -> best [M, k], tokens [M, k]
KERNEL(top_allowed) {
    const int64_t count = in[0]->dims[1], k = out[0]->dims[1];
    const float floor = *(const float *)in[4]->data;
    for (int64_t m = 0; m < in[0]->dims[0]; m++) {
        const float *values = (const float *)in[0]->data + m * count;
        const int32_t mask = ((const int32_t *)in[2]->data)[m], further = ((const int32_t *)in[3]->data)[m];
        const uint8_t *allowed = (const uint8_t *)in[1]->data + mask * count;
        float *best = (float *)out[0]->data + m * k;
        int32_t *tokens = (int32_t *)out[1]->data + m * k;
        for (int64_t at = 0; at < k; at++) best[at] = -INFINITY, tokens[at] = 0;
        if (0 <= further && further < count) offer(fmaxf(values[further], floor), further, best, tokens, k);
        for (int64_t start = 0; mask >= 0 && start < count; start += CHUNK) {
            if (start + CHUNK <= count && best[k - 1] > floor && largest(values + start, CHUNK) < best[k - 1]) continue;
            for (int64_t at = start; at < lesser(start + CHUNK, count); at++) {
                float value = values[at] > floor ? values[at] : floor;
                if (value >= best[k - 1] && allowed[at] && at != further) offer(value, at, best, tokens, k);
            }
        }
    }
}
