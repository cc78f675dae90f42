// Products of int8 matrices. runtime/int8.py has the method, the layout and the same in JAX.

#include "kernels.h"

#define PANEL 64
#define LARGEST_ROTATION 512

// `add_products` adds to each lane the products of its four bytes. The left ones are stored with OFFSET added.
#if defined(__AVX512VNNI__)
enum { OFFSET = 128, TILE_ROWS = 6, TILE_VECTORS = 4 };
INLINE ints add_products(ints sums, ints left, ints right) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));  // With the intrinsic, GCC copies each sum.
    return sums;
}
#elif defined(__AVXVNNI__)
enum { OFFSET = 128, TILE_ROWS = 6, TILE_VECTORS = 2 };
INLINE ints add_products(ints sums, ints left, ints right) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(right));
    return sums;
}
#elif defined(__AVX2__)
typedef char bytes __attribute__((vector_size(32)));
typedef short shorts __attribute__((vector_size(32)));
enum { OFFSET = 0, TILE_ROWS = 2, TILE_VECTORS = 4 };
INLINE ints add_products(ints sums, ints left, ints right) {  // With the signs on one side, no pair overflows 16 bits.
    bytes sizes = __builtin_ia32_psignb256((bytes)left, (bytes)left);
    shorts pairs = __builtin_ia32_pmaddubsw256(sizes, __builtin_ia32_psignb256((bytes)right, (bytes)left));
    return sums + __builtin_ia32_pmaddwd256(pairs, (shorts){0} + 1);
}
#else
enum { OFFSET = 0, TILE_ROWS = 2, TILE_VECTORS = 4 };
INLINE ints add_products(ints sums, ints left, ints right) {
    UNROLLED for (int shift = 0; shift < 32; shift += 8) sums += (left << shift >> 24) * (right << shift >> 24);
    return sums;
}
#endif

// Whether these products are faster than XLA's in float32.
const int has_int8_instructions = LANES > 4;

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

// rows [M, K], factors [K] -> int8 [M, K], scales [M], scratch [K]
KERNEL(quantise) {
    const float *factors = in[1]->data;
    float *scales = out[1]->data, *row = out[2]->data;
    int64_t rows = in[0]->dims[0], width = in[0]->dims[1];
    for (int64_t m = 0; m < rows; m++) {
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

typedef struct {
    const int8_t *left, *right;
    const float *row_scales, *column_scales;
    const int32_t *column_sums;
    float *result;
    int64_t width, columns;
} Product;

// Fills a tile of the result, whose sums stay in registers. Meanwhile it fetches a quarter of the next panel.
INLINE void multiply_tile(const Product *p, int64_t row, int rows, int64_t column) {
    const int64_t width = p->width, part = column % PANEL;
    const int8_t *left = p->left + row * width, *panel = p->right + (column - part) * width;
    const int8_t *ahead = panel + PANEL * width + row / TILE_ROWS % 4 * (PANEL / 4) * width;
    ints sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            sums[r][v] = -OFFSET * INTS(p->column_sums + column + v * LANES);
            __builtin_prefetch(p->result + (row + r) * p->columns + column + v * LANES, 1);
        }
    for (int64_t k = 0; k < width; k += 4) {
        __builtin_prefetch(ahead + k * (PANEL / 4), 0, 2);
        UNROLLED for (int r = 0; r < rows; r++) {
            ints four = *(const int32_t *)(left + r * width + k) + (ints){0};
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] = add_products(sums[r][v], four, INTS(panel + k * PANEL + 4 * (part + v * LANES)));
        }
    }
    float whole[TILE_VECTORS * LANES];  // For a tile that reaches past the last column.
    int64_t count = lesser(TILE_VECTORS * LANES, p->columns - column);
    UNROLLED for (int r = 0; r < rows; r++) {
        float *result = p->result + (row + r) * p->columns + column, *to = count < TILE_VECTORS * LANES ? whole : result;
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
            FLOATS(to + v * LANES) = __builtin_convertvector(sums[r][v], floats) * p->row_scales[row + r] *
                                     FLOATS(p->column_scales + column + v * LANES);
        if (to == whole) memcpy(result, whole, count * sizeof(float));
    }
}

// `quantise`'s int8 [M, K] and scales [M]; a packed matrix, with its columns' scales and sums -> [M, N]
KERNEL(multiply) {
    int64_t rows = in[0]->dims[0];
    const Product p = {in[0]->data, in[2]->data, in[1]->data,    in[3]->data,
                       in[4]->data, out[0]->data, in[0]->dims[1], out[0]->dims[1]};
    for (int64_t column = 0; column < p.columns; column += TILE_VECTORS * LANES) {
        int64_t row = 0;
        for (; row + TILE_ROWS <= rows; row += TILE_ROWS) multiply_tile(&p, row, TILE_ROWS, column);
        for (; TILE_ROWS > 4 && row + 4 <= rows; row += 4) multiply_tile(&p, row, lesser(4, TILE_ROWS), column);
        for (; row + 2 <= rows; row += 2) multiply_tile(&p, row, 2, column);
        if (row < rows) multiply_tile(&p, row, 1, column);
    }
}
