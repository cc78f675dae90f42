// Training's products, on a processor that multiplies bfloat16. Operands and results are float32 in memory.
// A cell is 32 bits: two rounded numbers that are neighbours along the summed axis.

#include "kernels.h"

#ifndef __AVX512BF16__
const int has_bfloat16_products = 0;
KERNEL(multiply_bfloat16) {}
#else
#include <immintrin.h>

const int has_bfloat16_products = 1;

// A panel has 64 rows or columns, and stores their first cells, then their second cells, and so on.
enum { PANEL = 64, VECTORS = PANEL / LANES, TILE_ROWS = 6, BLOCK_CELLS = 128, PANELS_A_TASK = 8 };

typedef struct {
    const float *values;
    int64_t outer, summed;  // The sizes of its two axes.
    int sums_down;  // Whether the summed axis is the first in memory.
} Operand;

typedef struct {
    Operand left, right;
    const float *bias;
    float floor, *result, *right_sums;
    int32_t *panels;  // All of the right operand.
} Product;

INLINE __mmask16 first_lanes(int64_t count) { return count >= LANES ? 0xFFFF : count <= 0 ? 0 : (1 << count) - 1; }

INLINE floats read(const float *values, int64_t count) { return _mm512_maskz_loadu_ps(first_lanes(count), values); }

// Rounds 32 neighbours in memory.
INLINE ints cells_along(const float *values, int64_t count) {
    return (ints)_mm512_cvtne2ps_pbh(read(values + LANES, count - LANES), read(values, count));
}

INLINE ints cells_between(floats first, floats second) {
    ints turns = lane_numbers() | (lane_numbers() + LANES) << 16;
    return (ints)_mm512_permutexvar_epi16((__m512i)turns, (__m512i)_mm512_cvtne2ps_pbh(second, first));
}

// Writes some cells of the panel that starts at `outer`. `sums` gets the operand's sums, if it sums down.
INLINE void pack(const Operand *x, int64_t outer, int64_t first, int64_t cells, int32_t *panel, floats *sums) {
    for (int64_t cell = 0; x->sums_down && cell < cells; cell++) {
        const int64_t row = 2 * (first + cell);
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            const float *values = x->values + row * x->outer + outer + v * LANES;
            const int64_t count = x->outer - outer - v * LANES;
            __builtin_prefetch(values + 8 * x->outer), __builtin_prefetch(values + 9 * x->outer);
            floats one = read(values, count), other = read(values + x->outer, row + 1 < x->summed ? count : 0);
            INTS(panel + cell * PANEL + v * LANES) = cells_between(one, other);
            if (sums) sums[v] += one + other;
        }
    }
    for (int64_t part = 0; !x->sums_down && part < PANEL; part += LANES)
        for (int64_t cell = 0; cell < cells; cell += LANES) {
            ints square[LANES];
            UNROLLED for (int at = 0; at < LANES; at++) {
                const int64_t row = outer + part + at, column = 2 * (first + cell);
                square[at] = cells_along(x->values + row * x->summed + column, row < x->outer ? x->summed - column : 0);
            }
            transpose(square);
            UNROLLED for (int at = 0; at < LANES; at++)
                if (cell + at < cells) INTS(panel + (cell + at) * PANEL + part) = square[at];
        }
}

static void pack_right(const void *job, int64_t number) {
    const Product *p = job;
    const int64_t cells = pieces(p->right.summed, 2);
    floats sums[VECTORS] = {0};
    pack(&p->right, number * PANEL, 0, cells, p->panels + number * PANEL * cells, sums);
    memcpy(p->right_sums + number * PANEL, sums, lesser(PANEL, p->right.outer - number * PANEL) * sizeof(float));
}

// Adds the products of some cells to a tile of the result, whose sums start from the bias.
INLINE void multiply_tile(const Product *p, const int32_t *left, int rows, int64_t row, int64_t column, int64_t first) {
    const int64_t all = pieces(p->left.summed, 2), cells = lesser(BLOCK_CELLS, all - first), width = p->right.outer;
    const int32_t *right = p->panels + column * all + first * PANEL;
    float *result = p->result + row * width + column;
    floats sums[TILE_ROWS][VECTORS];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            sums[r][v] = read((first ? result + r * width : p->bias + column) + v * LANES, width - column - v * LANES);
            __builtin_prefetch(result + (r + rows) * width + v * LANES, 1);
        }
    for (int64_t cell = 0; cell < cells; cell++)
        UNROLLED for (int r = 0; r < rows; r++)
            UNROLLED for (int v = 0; v < VECTORS; v++)  // With the intrinsic, GCC copies each sum.
                __asm__("vdpbf16ps %2, %1, %0"
                        : "+v"(sums[r][v])
                        : "v"(left[cell * PANEL + r] + (ints){0}), "v"(INTS(right + cell * PANEL + v * LANES)));
    const floats floor = spread(first + cells == all ? p->floor : -INFINITY);
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < VECTORS; v++)  // In this order, the maximum keeps a NaN.
            _mm512_mask_storeu_ps(
                result + r * width + v * LANES, first_lanes(width - column - v * LANES), _mm512_max_ps(floor, sums[r][v]));
}

static void multiply_block(const void *job, int64_t number) {
    const Product *p = job;
    const int64_t down = pieces(p->left.outer, PANEL), cells = pieces(p->left.summed, 2);
    const int64_t row = number % down * PANEL, rows = lesser(PANEL, p->left.outer - row);
    const int64_t start = number / down * PANELS_A_TASK * PANEL, stop = lesser(start + PANELS_A_TASK * PANEL, p->right.outer);
    _Alignas(64) int32_t left[BLOCK_CELLS * PANEL];
    for (int64_t first = 0; first < cells; first += BLOCK_CELLS) {
        pack(&p->left, row, first, lesser(BLOCK_CELLS, cells - first), left, NULL);
        for (int64_t column = start; column < stop; column += PANEL) {
            int64_t at = 0;
            for (; at + TILE_ROWS <= rows; at += TILE_ROWS) multiply_tile(p, left + at, TILE_ROWS, row + at, column, first);
            for (; at + 4 <= rows; at += 4) multiply_tile(p, left + at, 4, row + at, column, first);
            for (; at < rows; at++) multiply_tile(p, left + at, 1, row + at, column, first);
        }
    }
}

// left, right, the summed axis of each [2], a bias [N], the least result
// -> [M, N], the right operand's sums if its first axis is summed [N], scratch for its panels
KERNEL(multiply_bfloat16) {
    const int32_t *axes = in[2]->data;
    Operand sides[2];
    for (int side = 0; side < 2; side++)
        sides[side] = (Operand){in[side]->data, in[side]->dims[1 - axes[side]], in[side]->dims[axes[side]], !axes[side]};
    const Product p = {sides[0], sides[1], in[3]->data, *(float *)in[4]->data, out[0]->data, out[1]->data, out[2]->data};
    in_parallel(call, pieces(p.right.outer, PANEL), pack_right, &p);
    in_parallel(call, pieces(p.left.outer, PANEL) * pieces(p.right.outer, PANELS_A_TASK * PANEL), multiply_block, &p);
}
#endif
