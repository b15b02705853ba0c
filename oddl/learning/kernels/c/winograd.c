/* Winograd's F(4×4, 3×3) (Lavin & Gray 2016): a 4×4 tile of outputs is Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A.
 *
 * Summed over the input channels, each of the 36 entries of ⊙ is a matrix product, with a quarter
 * of the direct multiplications in all. The backward pass applies each transform's adjoint.
 */
#include "convolution.h"

enum { KERNEL = 3, TILE = 4, SPAN = 6, POINTS = SPAN * SPAN, KERNELS_IN_A_SLICE = 1 << 15 };

/* One-dimensional transforms, named after the matrix that they multiply by. */
typedef void Transform(const Vector *in, Vector *out);

INLINE Vector plus(Vector a, float factor, Vector b) {
    return multiply_add(broadcast(factor), b, a);
}

static inline void b_transposed(const Vector *in, Vector *out) {
    Vector even = in[4] - in[2], odd = in[3] - in[1];
    Vector wide_even = plus(in[4], -4, in[2]), wide_odd = plus(in[3], -4, in[1]);
    out[0] = plus(even, 4, in[0] - in[2]);
    out[1] = wide_even + wide_odd, out[2] = wide_even - wide_odd;
    out[3] = plus(even, 2, odd), out[4] = plus(even, -2, odd);
    out[5] = plus(in[5] - in[3], -4, odd);
}

static inline void b(const Vector *in, Vector *out) {
    Vector wide_even = in[1] + in[2], wide_odd = in[1] - in[2];
    Vector even = in[0] + in[3] + in[4], odd = plus(in[3] - in[4], -2, in[5]);
    out[0] = in[0] * 4, out[5] = in[5];
    out[1] = plus(odd * -2, -4, wide_odd), out[3] = plus(wide_odd - in[5], 2, odd);
    out[2] = plus(-even, -4, wide_even + in[0]), out[4] = even + wide_even;
}

static inline void a_transposed(const Vector *in, Vector *out) {
    Vector even = in[1] + in[2], odd = in[1] - in[2];
    Vector far_even = in[3] + in[4], far_odd = in[3] - in[4];
    out[0] = in[0] + even + far_even, out[2] = plus(even, 4, far_even);
    out[1] = plus(odd, 2, far_odd), out[3] = plus(odd + in[5], 8, far_odd);
}

static inline void a(const Vector *in, Vector *out) {
    Vector even = in[0] + in[2], odd = in[1] + in[3];
    Vector far_even = plus(in[0], 4, in[2]), far_odd = plus(in[1], 4, in[3]);
    out[0] = in[0], out[5] = in[3];
    out[1] = even + odd, out[2] = even - odd;
    out[3] = plus(far_even, 2, far_odd), out[4] = plus(far_even, -2, far_odd);
}

static inline void g(const Vector *in, Vector *out) {
    Vector even = (in[0] + in[2]) * (-1.f / 6), far_even = plus(in[0], 4, in[2]) * (1.f / 24);
    out[0] = in[0] * 0.25f, out[5] = in[2];
    out[1] = plus(even, -1.f / 6, in[1]), out[2] = plus(even, 1.f / 6, in[1]);
    out[3] = plus(far_even, 1.f / 12, in[1]), out[4] = plus(far_even, -1.f / 12, in[1]);
}

static inline void g_transposed(const Vector *in, Vector *out) {
    Vector even = (in[1] + in[2]) * (-1.f / 6), far_even = (in[3] + in[4]) * (1.f / 24);
    out[0] = plus(even + far_even, 0.25f, in[0]);
    out[1] = plus((in[2] - in[1]) * (1.f / 6), 1.f / 12, in[3] - in[4]);
    out[2] = plus(even + in[5], 4, far_even);
}

/* A square of vectors in memory. Those outside the given rows and columns read as zero. */
typedef struct {
    float *at;
    long side, down, along, from_row, to_row, from_column, to_column, lanes;
} Square;

INLINE Square whole(const float *at, long side, long along, long lanes) {
    return (Square){(float *)at, side, side * along, along, 0, side, 0, side, lanes};
}

INLINE bool holds(Square s, long i, long j) {
    return s.from_row <= i && i < s.to_row && s.from_column <= j && j < s.to_column;
}

/* Transforms the columns and then the rows. */
INLINE void transform(Transform *along_one_axis, Square from, Square to, bool add) {
    Vector in[SPAN], out[SPAN], half[SPAN][SPAN];
    UNROLL
    for (int j = 0; j < from.side; j++) {
        UNROLL
        for (int i = 0; i < from.side; i++) {
            const float *at = from.at + i * from.down + j * from.along;
            in[i] = holds(from, i, j) ? load(at, from.lanes) : broadcast(0);
        }
        along_one_axis(in, out);
        UNROLL
        for (int i = 0; i < to.side; i++) half[i][j] = out[i];
    }
    UNROLL
    for (int i = 0; i < to.side; i++) {
        along_one_axis(half[i], out);
        UNROLL
        for (int j = 0; j < to.side; j++) {
            float *at = to.at + i * to.down + j * to.along;
            if (!holds(to, i, j)) continue;
            if (add) out[j] += load(at, to.lanes);
            store(at, out[j], to.lanes);
        }
    }
}

/* One matrix for each of the 36 points. */
typedef struct {
    float *at;
    long down, size;
} Planes;

static Planes new_planes(long rows, long columns) {
    /* An odd number of cache lines keeps the planes out of each other's cache sets. */
    long size = (ceiling(rows * padded(columns), CACHE_LINE) | 1) * CACHE_LINE;
    return (Planes){new_floats(POINTS * size), padded(columns), size};
}

INLINE float *plane(Planes planes, int point) { return planes.at + point * planes.size; }

INLINE Square points_at(Planes planes, long row, long column) {
    return whole(planes.at + row * planes.down + column, SPAN, planes.size, LANES);
}

/* The tiles that are worked on together. */
typedef struct {
    long first, count;
} Tiles;

INLINE long tile_count(const Shape *s) {
    return s->images * ceiling(s->height, TILE) * ceiling(s->width, TILE);
}

bool winograd_pays(const Shape *s) {
    /* Transforming the weights costs as much as about this many tiles. */
    const long overhead = 10, pixels = s->images * s->height * s->width;
    return s->side == KERNEL && s->stride == 1 && s->padding == 1 && s->inputs >= 8 &&
           POINTS * (tile_count(s) + overhead) < KERNEL * KERNEL * pixels;
}

INLINE bool weights_outgrow_cache(const Shape *s) { return s->inputs * s->outputs > 64 * 64; }

/* Few enough to stay in cache, and enough to pay for reading the weights. */
INLINE long tiles_at_once(const Shape *s) {
    return smaller(weights_outgrow_cache(s) ? 40 : 24, tile_count(s));
}

INLINE const float *upcoming(const Shape *s, Planes weights, int point) {
    return weights_outgrow_cache(s) ? plane(weights, point % POINTS) : NULL;
}

/* The pixels of the rows of tiles that start among some tiles. */
typedef struct {
    long from, to;
} Pixels;

INLINE Pixels pixels_of(const Shape *s, long first, long count, long margin) {
    long across = ceiling(s->width, TILE), down = ceiling(s->height, TILE), ends[2];
    for (int i = 0; i < 2; i++) {
        long row = ceiling(smaller(first + i * count, tile_count(s)), across);
        ends[i] = (row / down * s->height + row % down * TILE + margin) * s->width;
    }
    return (Pixels){ends[0], ends[1]};
}

/* A share before each point's product, so that memory works while the processor does. */
INLINE void prefetch_share(const float *maps, long channels, Pixels pixels, int point) {
    long share = ceiling((pixels.to - pixels.from) * channels, POINTS * CACHE_LINE) * CACHE_LINE;
    long from = pixels.from * channels + point * share;
    prefetch(maps, from, from + share);
}

typedef enum { READ, WRITE, ADD } Access;

/* Between the planes and the maps' tiles, which have a margin of one pixel if `side` is SPAN. */
INLINE void transform_tiles(Transform *along_one_axis, const Shape *s, Tiles tiles, Planes planes,
                            Access access, const float *maps, long channels, long apart,
                            long side) {
    long margin = (side - TILE) / 2, height = s->height, width = s->width;
    long across = ceiling(width, TILE), down = ceiling(height, TILE);
    long left = tiles.first % across * TILE, top = tiles.first / across % down * TILE;
    long image = tiles.first / across / down;
    for (long tile = 0; tile < tiles.count; tile++) {
        long corner = ((image * height + top - margin) * width + left - margin) * apart;
        for (long c = 0; c < channels; c += LANES) {
            Square pixels = {(float *)maps + corner + c,
                             side,
                             width * apart,
                             apart,
                             .from_row = top ? 0 : margin,
                             .to_row = height - top + margin,
                             .from_column = left ? 0 : margin,
                             .to_column = width - left + margin,
                             .lanes = channels - c};
            if (access == READ)
                transform(along_one_axis, pixels, points_at(planes, tile, c), false);
            else
                transform(along_one_axis, points_at(planes, tile, c), pixels, access == ADD);
        }
        if ((left += TILE) >= width) left = 0, top += TILE;
        if (top >= height) top = 0, image++;
    }
}

static void transform_inputs(const Shape *s, Tiles tiles, const float *x, Planes inputs) {
    transform_tiles(b_transposed, s, tiles, inputs, READ, x, s->inputs, s->inputs, SPAN);
}

/* The kernel of (row, column) starts at w[row * down + column], with its entries `along` apart. */
static void transform_weights(const float *w, long rows, long columns, long down, long along,
                              Planes weights) {
    for (long row = 0; row < rows; row++)
        for (long c = 0; c < columns; c += LANES) {
            Square kernel = whole(w + row * down + c, KERNEL, along, columns - c);
            UNROLL
            for (int tap = 0; tap < KERNEL * KERNEL; tap++) {
                __builtin_prefetch(kernel.at + 2 * down + tap * along);
            }
            transform(g, kernel, points_at(weights, row, c), false);
        }
}

/* For some of a layer's outputs, whose pixels lie `apart` floats from each other. */
static bool forward_slice(const Shape *s, long apart, const float *x, const float *w, float *y) {
    long total = tile_count(s), at_once = tiles_at_once(s), size = KERNEL * KERNEL * s->inputs;
    Planes inputs = new_planes(at_once, s->inputs), outputs = new_planes(at_once, s->outputs);
    Planes weights = new_planes(s->inputs, s->outputs);
    float *turned = new_floats(size * weights.down);
    bool fits = inputs.at && outputs.at && weights.at && turned;
    if (fits) {
        pack(by_columns(w, size), size, s->outputs, turned);
        transform_weights(turned, s->inputs, s->outputs, weights.down, s->inputs * weights.down,
                          weights);
    }
    for (long first = 0; fits && first < total; first += at_once) {
        Tiles tiles = {first, smaller(at_once, total - first)};
        transform_inputs(s, tiles, x, inputs);
        Pixels written = pixels_of(s, first, at_once, 0);
        Pixels read_next = pixels_of(s, first + at_once, at_once, 1);
        for (int p = 0; p < POINTS; p++) {
            prefetch_share(y, apart, written, p), prefetch_share(x, s->inputs, read_next, p);
            multiply(&(Product){tiles.count, outputs.down, s->inputs,
                                by_rows(plane(inputs, p), inputs.down),
                                by_rows(plane(weights, p), weights.down), .scale = 1,
                                .c = plane(outputs, p), outputs.down, upcoming(s, weights, p + 1)});
        }
        transform_tiles(a_transposed, s, tiles, outputs, WRITE, y, s->outputs, apart, TILE);
    }
    free(inputs.at), free(outputs.at), free(weights.at), free(turned);
    return fits;
}

static bool backward_slice(const Shape *s, long apart, const float *x, const float *w,
                           const float *dy, float *dx, float *dw) {
    long total = tile_count(s), at_once = tiles_at_once(s), size = KERNEL * KERNEL * s->inputs;
    Planes inputs = new_planes(at_once, s->inputs), errors = new_planes(at_once, s->outputs);
    Planes weights = new_planes(s->outputs, s->inputs), sums = new_planes(s->outputs, s->inputs);
    bool fits = inputs.at && errors.at && weights.at && sums.at;
    if (fits && dx) transform_weights(w, s->outputs, s->inputs, size, s->inputs, weights);
    for (long first = 0; fits && first < total; first += at_once) {
        Tiles tiles = {first, smaller(at_once, total - first)};
        if (dw) transform_inputs(s, tiles, x, inputs);
        transform_tiles(a, s, tiles, errors, READ, dy, s->outputs, apart, TILE);
        Pixels written = pixels_of(s, first, at_once, 1);
        Pixels read_next = pixels_of(s, first + at_once, at_once, 0);
        for (int p = 0; p < POINTS; p++) {
            prefetch_share(dx, s->inputs, written, p), prefetch_share(dy, apart, read_next, p);
            prefetch_share(dw ? x : NULL, s->inputs, read_next, p);
            float *v = plane(inputs, p), *e = plane(errors, p), *sum = plane(sums, p);
            if (dw)
                multiply(&(Product){s->outputs, sums.down, tiles.count, by_columns(e, errors.down),
                                    by_rows(v, inputs.down),
                                    .addend = by_rows(first ? sum : NULL, sums.down), .scale = 1,
                                    .c = sum, sums.down, upcoming(s, dx ? weights : sums, p)});
            if (dx) /* the inputs' gradient takes their place */
                multiply(&(Product){tiles.count, inputs.down, s->outputs, by_rows(e, errors.down),
                                    by_rows(plane(weights, p), weights.down), .scale = 1, .c = v,
                                    inputs.down, upcoming(s, dw ? sums : weights, p + 1)});
        }
        if (dx) transform_tiles(b, s, tiles, inputs, ADD, dx, s->inputs, s->inputs, SPAN);
    }
    for (long row = 0; fits && dw && row < s->outputs; row++)
        for (long c = 0; c < s->inputs; c += LANES) {
            Square kernel = whole(dw + row * size + c, KERNEL, s->inputs, s->inputs - c);
            transform(g_transposed, points_at(sums, row, c), kernel, false);
        }
    free(inputs.at), free(errors.at), free(weights.at), free(sums.at);
    return fits;
}

/* The transformed weights of a wide layer would outgrow every cache, so it is taken in slices. */
static Shape slice_from(const Shape *s, long first) {
    Shape slice = *s;
    long most = ceiling(KERNELS_IN_A_SLICE, s->inputs * CACHE_LINE) * CACHE_LINE;
    slice.outputs = smaller(s->outputs - first, most);
    return slice;
}

bool winograd_forward(const Shape *s, const float *x, const float *w, float *y) {
    for (long first = 0; first < s->outputs; first += slice_from(s, first).outputs) {
        Shape slice = slice_from(s, first);
        long kernels = first * KERNEL * KERNEL * s->inputs;
        if (!forward_slice(&slice, s->outputs, x, w + kernels, y + first)) return false;
    }
    return true;
}

bool winograd_backward(const Shape *s, const float *x, const float *w, const float *dy, float *dx,
                       float *dw) {
    for (long first = 0; first < s->outputs; first += slice_from(s, first).outputs) {
        Shape slice = slice_from(s, first);
        long kernels = first * KERNEL * KERNEL * s->inputs;
        if (!backward_slice(&slice, s->outputs, x, w + kernels, dy + first, dx,
                            dw ? dw + kernels : NULL))
            return false;
    }
    return true;
}
