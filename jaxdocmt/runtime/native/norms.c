// Layer normalisation and its gradient, each in one pass over a row. Without centring it is RMS normalisation.

#include "kernels.h"

#define EACH_VECTOR(at) for (int64_t at = 0; at < width; at += LANES)

typedef struct {
    float mean, inverse_deviation;
} Moments;

// The operands of both kernels begin: rows [B, L, D], scales [D], epsilon, whether to centre
INLINE Moments moments_of(Arrays in, const float *row, int64_t width) {
    floats sums = {0}, squares = {0};
    EACH_VECTOR(at) sums += FLOATS(row + at);
    const float mean = is_present(in[3], 0) ? sum_of(sums) / width : 0;
    EACH_VECTOR(at) squares += (FLOATS(row + at) - mean) * (FLOATS(row + at) - mean);
    return (Moments){mean, 1 / sqrtf(sum_of(squares) / width + *(const float *)in[2]->data)};
}

static void normalise_rows(const void *job, int64_t number) {
    const XLA_FFI_CallFrame *call = job;
    const Arrays in = (Arrays)call->args.args, out = (Arrays)call->rets.rets;
    const int64_t width = in[0]->dims[2], size = in[0]->dims[1] * width;
    const float *scales = in[1]->data, *bias = in[4]->data;
    for (int64_t start = number * size; start < (number + 1) * size; start += width) {
        const float *row = (const float *)in[0]->data + start;
        float *result = (float *)out[0]->data + start;
        const Moments m = moments_of(in, row, width);
        EACH_VECTOR(at) FLOATS(result + at) = (FLOATS(row + at) - m.mean) * m.inverse_deviation * FLOATS(scales + at) + FLOATS(bias + at);
    }
}

// ..., a bias [D] -> [B, L, D]
KERNEL(normalise) { in_parallel(call, in[0]->dims[0], normalise_rows, call); }

static void differentiate_rows(const void *job, int64_t number) {
    const XLA_FFI_CallFrame *call = job;
    const Arrays in = (Arrays)call->args.args, out = (Arrays)call->rets.rets;
    const int64_t width = in[0]->dims[2], size = in[0]->dims[1] * width;
    const float *scales = in[1]->data;
    float *of_scales = (float *)out[1]->data + 2 * number * width, *of_bias = of_scales + width;
    memset(of_scales, 0, 2 * width * sizeof(float));
    for (int64_t start = number * size; start < (number + 1) * size; start += width) {
        const float *row = (const float *)in[0]->data + start, *of_result = (const float *)in[4]->data + start;
        float *of_row = (float *)out[0]->data + start;
        const Moments m = moments_of(in, row, width);
        floats sums = {0}, products = {0};
        EACH_VECTOR(at) {
            floats normal = (FLOATS(row + at) - m.mean) * m.inverse_deviation, gradient = FLOATS(of_result + at);
            FLOATS(of_scales + at) += gradient * normal, FLOATS(of_bias + at) += gradient;
            sums += gradient * FLOATS(scales + at), products += gradient * FLOATS(scales + at) * normal;
        }
        const float shift = is_present(in[3], 0) ? sum_of(sums) / width : 0, slope = sum_of(products) / width * m.inverse_deviation;
        EACH_VECTOR(at) FLOATS(of_row + at) =
            (FLOATS(of_result + at) * FLOATS(scales + at) - shift - (FLOATS(row + at) - m.mean) * slope) * m.inverse_deviation;
    }
}

// ..., the result's gradient [B, L, D] -> the rows' gradient, each B's part of those of the scales and the bias [B, 2, D]
KERNEL(norm_gradients) { in_parallel(call, in[0]->dims[0], differentiate_rows, call); }
