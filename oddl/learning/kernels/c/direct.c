/* Any convolution, as a product of the weights with one row per patch of the input. */
#include "convolution.h"

enum {
    PATCHES = 120, /* at a time, so that they stay in cache */
    AHEAD = 2560,  /* floats that prefetching is ahead: a few rows of a map */
};

INLINE long patch_size(const Shape *s) { return s->side * s->side * s->inputs; }

/* Fills `patches` from x, or adds them to dx. One row of a patch is contiguous in both. */
INLINE void move_patches(Shape s, long first, long count, float *patches, const float *x, float *dx,
                         bool gather) {
    long column = first % s.out_width, row = first / s.out_width % s.out_height;
    long image = first / s.out_width / s.out_height, size = padded(patch_size(&s));
    for (float *patch = patches; patch < patches + count * size; patch += size) {
        long top = row * s.stride - s.padding, left = column * s.stride - s.padding;
        long from_row = top < 0 ? -top : 0, to_row = smaller(s.side, s.height - top);
        long from_column = left < 0 ? -left : 0, to_column = smaller(s.side, s.width - left);
        long run = (to_column - from_column) * s.inputs;
        if (gather && (to_row - from_row) * run < patch_size(&s))
            memset(patch, 0, size * sizeof(float));
        for (long i = from_row; i < to_row; i++) {
            long at = ((image * s.height + top + i) * s.width + left + from_column) * s.inputs;
            float *part = patch + (i * s.side + from_column) * s.inputs;
            for (long k = 0; k < run; k += LANES) {
                __builtin_prefetch((gather ? x : dx) + at + k + AHEAD, 0, 2);
                if (gather)
                    store(part + k, load(x + at + k, run - k), run - k);
                else
                    store(dx + at + k, load(dx + at + k, run - k) + load(part + k, run - k),
                          run - k);
            }
        }
        if (++column == s.out_width) column = 0, row++;
        if (row == s.out_height) row = 0, image++;
    }
}

bool direct_forward(const Shape *s, const float *x, const float *w, float *y) {
    long total = s->images * s->out_height * s->out_width, size = patch_size(s);
    float *patches = new_floats(PATCHES * padded(size) + size * padded(s->outputs));
    if (!patches) return false;
    float *weights = patches + PATCHES * padded(size);
    pack(by_columns(w, size), size, s->outputs, weights);
    for (long first = 0; first < total; first += PATCHES) {
        long count = smaller(PATCHES, total - first);
        prefetch(y, first * s->outputs, (first + count) * s->outputs);
        move_patches(*s, first, count, patches, x, NULL, true);
        multiply(&(Product){count, s->outputs, size, by_rows(patches, padded(size)),
                            by_rows(weights, padded(s->outputs)), .scale = 1,
                            .c = y + first * s->outputs, s->outputs});
    }
    free(patches);
    return true;
}

bool direct_backward(const Shape *s, const float *x, const float *w, const float *dy, float *dx,
                     float *dw) {
    long total = s->images * s->out_height * s->out_width, size = patch_size(s);
    long down = padded(size);
    float *patches = new_floats((PATCHES + s->outputs) * down);
    if (!patches) return false;
    memset(patches, 0, smaller(PATCHES, total) * down * sizeof(float)); /* for the padding */
    if (dx && down != size) {
        pack(by_rows(w, size), s->outputs, size, patches + PATCHES * down);
        w = patches + PATCHES * down;
    }
    for (long first = 0; first < total; first += PATCHES, dy += PATCHES * s->outputs) {
        long count = smaller(PATCHES, total - first);
        if (dw) {
            move_patches(*s, first, count, patches, x, NULL, true);
            multiply(&(Product){s->outputs, size, count, by_columns(dy, s->outputs),
                                by_rows(patches, down), .addend = by_rows(first ? dw : NULL, size),
                                .scale = 1, .c = dw, size});
        }
        if (dx) {
            multiply(&(Product){count, down, s->outputs, by_rows(dy, s->outputs), by_rows(w, down),
                                .scale = 1, .c = patches, down});
            move_patches(*s, first, count, patches, NULL, dx, false);
        }
    }
    free(patches);
    return true;
}
