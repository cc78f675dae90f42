// Products with a matrix that is laid out in panels, in float32 (runtime/packed.py) or in int8 (runtime/int8.py).

#include "kernels.h"

#define PANEL 64
#define LARGEST_ROTATION 512
#define SHARED_WIDTH 1024  // A matrix with at least so many rows and columns is worth sharing among threads,
#define TASK_COLUMNS 256   // in pieces of this width.

// A tile of the result is summed in registers, of which AVX-512 has 32 and AVX2 has 16.
enum { TILE_ROWS = 6, TILE_VECTORS = LANES == 16 ? 4 : 2, TILE_COLUMNS = TILE_VECTORS * LANES };

// `add_products` adds to each lane the products of its four bytes. The left ones are stored with OFFSET added.
#if defined(__AVX512VNNI__)
enum { OFFSET = 128, INT8_ROWS = TILE_ROWS };
INLINE ints add_products(ints sums, ints left, ints right) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));  // With the intrinsic, GCC copies each sum.
    return sums;
}
#elif defined(__AVXVNNI__) && LANES == 8
enum { OFFSET = 128, INT8_ROWS = TILE_ROWS };
INLINE ints add_products(ints sums, ints left, ints right) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(right));
    return sums;
}
#elif LANES > 4
#include <immintrin.h>
enum { OFFSET = 0, INT8_ROWS = 4 };
INLINE ints add_products(ints sums, ints left, ints right) {  // With the signs on one side, no pair overflows 16 bits.
#if LANES == 16
    __m512i one = (__m512i)left, other = (__m512i)right;
    other = _mm512_mask_sub_epi8(other, _mm512_movepi8_mask(one), (__m512i){0}, other);
    return sums + (ints)_mm512_madd_epi16(_mm512_maddubs_epi16(_mm512_abs_epi8(one), other), _mm512_set1_epi16(1));
#else
    __m256i one = (__m256i)left, other = _mm256_sign_epi8((__m256i)right, one);
    return sums + (ints)_mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_abs_epi8(one), other), _mm256_set1_epi16(1));
#endif
}
#else
enum { OFFSET = 0, INT8_ROWS = 4 };
INLINE ints add_products(ints sums, ints left, ints right) {
    UNROLLED for (int shift = 0; shift < 32; shift += 8) sums += (left << shift >> 24) * (right << shift >> 24);
    return sums;
}
#endif

// Whether these products are known to be faster than XLA's.
const int has_fast_products = LANES > 4;

// A Walsh-Hadamard transform of each block of a row, without its constant factor.
INLINE void rotate(float *row, int64_t width) {
    int64_t block = lesser(width & -width, LARGEST_ROTATION);
    for (int64_t at = 0; at < width; at += LANES) {
        floats values = FLOATS(row + at);
        UNROLLED for (int bit = 1; bit < LANES; bit *= 2)
            values = exchanged(values, bit) + where((lane_numbers() & bit) == 0, values, -values);
        FLOATS(row + at) = values;
    }
    for (int64_t gap = LANES; gap < block; gap *= 2)
        for (float *start = row; start < row + width; start += 2 * gap)
            for (float *at = start; at < start + gap; at += LANES) {
                floats one = FLOATS(at), other = FLOATS(at + gap);
                FLOATS(at) = one + other, FLOATS(at + gap) = one - other;
            }
}

// rows [M, K], whether each is present [M], factors [K] -> int8 [M, K], scales [M], scratch [K]
KERNEL(quantise) {
    const float *factors = in[2]->data;
    float *scales = out[1]->data, *row = out[2]->data;
    int64_t rows = in[0]->dims[0], width = in[0]->dims[1];
    for (int64_t m = 0; m < rows; m++) {
        if (!is_present(in[1], m)) continue;
        const float *given = (const float *)in[0]->data + m * width;
        int8_t *restrict rounded = (int8_t *)out[0]->data + m * width;
        for (int64_t at = 0; at < width; at += LANES) FLOATS(row + at) = FLOATS(given + at) * FLOATS(factors + at);
        rotate(row, width);
        floats most = spread(1e-30f);
        for (int64_t at = 0; at < width; at += LANES) most = greater(most, greater(FLOATS(row + at), -FLOATS(row + at)));
        scales[m] = max_of(most) / 127;
        float inverse = 1 / scales[m];
        for (int64_t at = 0; at < width; at += LANES) FLOATS(row + at) = FLOATS(row + at) * inverse + ROUNDER;
        for (int64_t at = 0; at < width; at++) rounded[at] = ((const int32_t *)row)[at] + OFFSET;
    }
}

// Both kinds of product go by cells of 32 bits, which hold one float or four bytes.
typedef struct {
    const int32_t *left, *right;
    float *result;
    int32_t *rows;  // The numbers of those that are present.
    int64_t cells, columns, present;
    const float *row_scales, *column_scales;  // These are for int8.
    const int32_t *column_sums;
} Product;

// Fills a tile of the result. Meanwhile it fetches a quarter of the next panel.
INLINE void multiply_tile(const Product *p, int in_int8, int64_t first, int rows, int64_t column) {
    const int64_t cells = p->cells, part = column % PANEL, count = lesser(TILE_COLUMNS, p->columns - column);
    const int32_t *row = p->rows + first, *panel = p->right + (column - part) * cells;
    const int32_t *ahead = panel + (PANEL + first / TILE_ROWS % 4 * PANEL / 4) * cells;
    ints whole_sums[TILE_ROWS][TILE_VECTORS];
    floats sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            if (in_int8) whole_sums[r][v] = -OFFSET * INTS(p->column_sums + column + v * LANES);
            else sums[r][v] = spread(0);
            __builtin_prefetch(p->result + row[r] * p->columns + column + v * LANES, 1);
        }
    for (int64_t k = 0; k < cells; k++) {
        __builtin_prefetch(ahead + k * (PANEL / 4), 0, 2);
        UNROLLED for (int r = 0; r < rows; r++) {
            const int32_t *cell = p->left + row[r] * cells + k, *right = panel + k * PANEL + part;
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                if (in_int8) whole_sums[r][v] = add_products(whole_sums[r][v], *cell + (ints){0}, INTS(right + v * LANES));
                else sums[r][v] += *(const float *)cell * FLOATS(right + v * LANES);
        }
    }
    float spare[TILE_COLUMNS];  // For a tile that reaches past the last column.
    UNROLLED for (int r = 0; r < rows; r++) {
        float *result = p->result + row[r] * p->columns + column, *to = count < TILE_COLUMNS ? spare : result;
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            if (in_int8) {
                floats scales = p->row_scales[row[r]] * FLOATS(p->column_scales + column + v * LANES);
                sums[r][v] = __builtin_convertvector(whole_sums[r][v], floats) * scales;
            }
            FLOATS(to + v * LANES) = sums[r][v];
        }
        if (to == spare) memcpy(result, spare, count * sizeof(float));
    }
}

INLINE void multiply_columns(const Product *p, int in_int8, int tile_rows, int64_t task) {
    const int64_t rows = p->present, stop = lesser(p->columns, (task + 1) * TASK_COLUMNS);
    for (int64_t column = task * TASK_COLUMNS; column < stop; column += TILE_COLUMNS) {
        int64_t at = 0;
        for (; at + tile_rows <= rows; at += tile_rows) multiply_tile(p, in_int8, at, tile_rows, column);
        for (; at + 4 <= rows; at += 4) multiply_tile(p, in_int8, at, 4, column);
        for (; at + 2 <= rows; at += 2) multiply_tile(p, in_int8, at, 2, column);
        if (at < rows) multiply_tile(p, in_int8, at, 1, column);
    }
}

static void float_task(const void *job, int64_t task) {
    const Product own = *(const Product *)job;  // A copy, which the compiler knows that no result overwrites.
    multiply_columns(&own, 0, TILE_ROWS, task);
}

static void int8_task(const void *job, int64_t task) {
    const Product own = *(const Product *)job;
    multiply_columns(&own, 1, INT8_ROWS, task);
}

static void multiply(Arrays in, Arrays out, XLA_FFI_CallFrame *call, int in_int8) {
    Product p = {in[0]->data, in[2]->data, out[0]->data, out[1]->data, in[0]->dims[1], out[0]->dims[1]};
    if (in_int8) p.cells /= 4, p.row_scales = in[3]->data, p.column_scales = in[4]->data, p.column_sums = in[5]->data;
    for (int64_t m = 0; m < in[0]->dims[0]; m++)
        if (is_present(in[1], m)) p.rows[p.present++] = m;
        else memset(p.result + m * p.columns, 0, p.columns * sizeof(float));
    void (*work)(const void *, int64_t) = in_int8 ? int8_task : float_task;
    const int64_t tasks = pieces(p.columns, TASK_COLUMNS);
    if (lesser(in[0]->dims[1], p.columns) >= SHARED_WIDTH) in_parallel(call, tasks, work, &p);
    else for (int64_t task = 0; task < tasks; task++) work(&p, task);
}

// [M, K], whether each row is present [M], a packed matrix -> [M, N] with zeros for absent rows, scratch [M]
KERNEL(multiply_floats) { multiply(in, out, call, 0); }

// The same for `quantise`'s rows, and then their scales, the columns' scales and the columns' sums.
KERNEL(multiply_int8) { multiply(in, out, call, 1); }
