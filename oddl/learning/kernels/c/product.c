#include "product.h"

enum {
    DEPTH = 192, /* terms that are summed before they join the total: a panel stays in cache */
    MOST_VECTORS = REGISTERS == 32 ? 5 : 3,
    MOST_SUMS = REGISTERS == 32 ? 25 : 12,
    MOST_ROWS = 8,
    PANEL = MOST_VECTORS * LANES,
    ROWS_IN_CACHE = 240,
};

INLINE Matrix from_entry(Matrix m, long row, long column) {
    return (Matrix){m.at ? m.at + row * m.down + column * m.along : NULL, m.down, m.along};
}

/* The part of a product that starts at an entry of c and at a term of its sums. */
INLINE Product from_term(const Product *whole, long row, long column, long term) {
    Product p = *whole;
    p.rows -= row, p.columns -= column, p.depth = smaller(DEPTH, p.depth - term);
    p.a = from_entry(p.a, row, term), p.b = from_entry(p.b, term, column);
    p.c += row * p.c_down + column;
    p.addend = term ? by_rows(p.c, p.c_down) : from_entry(p.addend, row, column);
    return p;
}

/* With constant `rows` and `vectors`, the sums live in registers. A wide tile has time to spare
 * for prefetching. */
INLINE void multiply_tile(Product p, long row, int rows, int vectors, const float **upcoming) {
    const float *ahead = *upcoming;
    long step = p.upcoming ? CACHE_LINE : 0;
    Vector sums[MOST_ROWS][MOST_VECTORS];
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < vectors; j++) sums[i][j] = broadcast(0);
    }
    const float *a = p.a.at + row * p.a.down, *b = p.b.at;
    for (long k = 0; k < p.depth; k++, a += p.a.along, b += p.b.down) {
        Vector right[MOST_VECTORS];
        if (vectors > 2) __builtin_prefetch(ahead, 0, 2), ahead += step;
        UNROLL
        for (int j = 0; j < vectors; j++) right[j] = load(b + j * LANES, LANES);
        UNROLL
        for (int i = 0; i < rows; i++) {
            Vector left = broadcast(a[i * p.a.down]);
            UNROLL
            for (int j = 0; j < vectors; j++) {
                sums[i][j] = multiply_add(left, right[j], sums[i][j]);
            }
        }
    }
    *upcoming = ahead;
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < vectors; j++) {
            long count = j + 1 < vectors ? LANES : p.columns - j * LANES;
            Vector addend = broadcast(0);
            if (p.addend.at) addend = load(from_entry(p.addend, row + i, 0).at + j * LANES, count);
            Vector result = multiply_add(broadcast(p.scale), sums[i][j], addend);
            store(p.c + (row + i) * p.c_down + j * LANES, result, count);
        }
    }
}

INLINE void multiply_panel(Product p, int vectors, const float **upcoming) {
    int rows = smaller(MOST_ROWS, MOST_SUMS / vectors);
    long row = 0;
    for (; row + rows <= p.rows; row += rows) multiply_tile(p, row, rows, vectors, upcoming);
    if (rows > 4 && row + 4 <= p.rows) multiply_tile(p, row, 4, vectors, upcoming), row += 4;
    if (row + 2 <= p.rows) multiply_tile(p, row, 2, vectors, upcoming), row += 2;
    if (row < p.rows) multiply_tile(p, row, 1, vectors, upcoming);
}

/* Panels of nearly equal width, since a narrow last one would be slow. */
INLINE long panel_width(long columns_left) {
    long vectors = ceiling(columns_left, LANES);
    return ceiling(vectors, ceiling(vectors, MOST_VECTORS)) * LANES;
}

void multiply(const Product *product) {
    const float *upcoming = product->upcoming ? product->upcoming : product->b.at;
    for (long term = 0; term < product->depth; term += DEPTH)
        for (long column = 0, width; column < product->columns; column += width) {
            Product p = from_term(product, 0, column, term);
            width = panel_width(p.columns);
            UNROLL
            for (int vectors = 1; vectors <= MOST_VECTORS; vectors++) {
                if (width == vectors * LANES) multiply_panel(p, vectors, &upcoming);
            }
        }
}

/* Each round is a perfect shuffle, and log2(LANES) of those transpose a square. */
INLINE void transpose_square(Vector square[LANES]) {
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        Vector shuffled[LANES];
        UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            interleave(square[i], square[i + LANES / 2], shuffled + 2 * i);
        }
        UNROLL
        for (int i = 0; i < LANES; i++) square[i] = shuffled[i];
    }
}

void pack(Matrix from, long rows, long columns, float *to) {
    long down = padded(columns);
    if (from.along == 1) {
        for (long i = 0; i < rows; i++)
            for (long j = 0; j < columns; j += LANES)
                store(to + i * down + j, load(from.at + i * from.down + j, columns - j), LANES);
        return;
    }
    for (long j = 0; j < columns; j += LANES)
        for (long i = 0; i < rows; i += LANES) {
            Vector square[LANES];
            UNROLL
            for (int n = 0; n < LANES; n++) {
                const float *column = from.at + (j + n) * from.along;
                square[n] = j + n < columns ? load(column + i, rows - i) : broadcast(0);
            }
            transpose_square(square);
            UNROLL
            for (int n = 0; n < LANES; n++) {
                if (i + n < rows) store(to + (i + n) * down + j, square[n], LANES);
            }
        }
}

/* As `multiply`, for any b with contiguous rows or columns, and a contiguous c. */
EXPORT bool product(long rows, long columns, long depth, const float *a, long a_down, long a_along,
                    const float *b, long b_down, long b_along, const float *addend,
                    long addend_down, float scale, float *c) {
    Matrix left = {a, a_down, a_along}, right = {b, b_down, b_along};
    Product whole = {rows,           columns, depth,
                     left,           right,   by_rows(addend, addend_down),
                     .scale = scale, .c = c,  .c_down = columns};
    _Alignas(Vector) float panel[DEPTH * PANEL];
    for (long row = 0; row < rows; row += ROWS_IN_CACHE)
        for (long term = 0; term < depth; term += DEPTH)
            for (long column = 0, width; column < columns; column += width) {
                Product p = from_term(&whole, row, column, term);
                width = panel_width(p.columns);
                p.rows = smaller(p.rows, ROWS_IN_CACHE), p.columns = smaller(p.columns, width);
                if (b_along != 1 || p.columns % LANES) {
                    pack(p.b, p.depth, p.columns, panel);
                    p.b = by_rows(panel, width);
                }
                multiply(&p);
            }
    return true;
}
