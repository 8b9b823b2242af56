#include "ops/convolution/parts.h"

#include "ops/common/scratch.h"

/* Narrows a matrix to some of its rows. */
static void keep_rows(const convolution_problem *problem, gemm_matrix *matrix, uint64_t first,
                      uint64_t count) {
    matrix->rows = count;
    if (gemm_is_used(matrix)) {
        matrix->range.offset += first * matrix->leading * matrix->element_bytes;
        matrix->range.size = gemm_span(matrix, problem->batches);
    }
}

/* Narrows the matrices to the pixels that the part's window counts, from these first ones on. */
static void keep_pixels(convolution_problem *part, uint64_t first_input, uint64_t first_output) {
    const gemm_window *window = &part->window;
    part->m = (uint64_t)window->images * window->out_height * window->out_width;
    part->epilogue.first_row = first_output;
    keep_rows(part, &part->a, first_input, (uint64_t)window->images * window->height * window->width);
    keep_rows(part, &part->c, first_output, part->m);
    keep_rows(part, &part->out, first_output, part->m);
}

/* The rows of the padded input under this many rows of the output. */
static uint64_t rows_under(const gemm_window *window, uint64_t out_rows) {
    return (out_rows - 1) * window->stride_y + (uint64_t)(window->filter_height - 1) * window->dilation_y + 1;
}

/* Narrows a window to some rows of the output. Returns the first row of the input that it keeps. */
static uint64_t keep_band(gemm_window *window, uint32_t first_row, uint32_t rows) {
    int64_t top = (int64_t)first_row * window->stride_y - window->padding_top;
    int64_t bottom = top + (int64_t)rows_under(window, rows);
    window->out_height = rows;
    if (bottom <= 0 || top >= window->height) {
        /* The band sees only padding. It gets the first row of the image, placed just out of its sight. */
        window->padding_top = (uint32_t)(bottom - top);
        window->height = 1;
        return 0;
    }
    uint64_t first = top > 0 ? (uint64_t)top : 0;
    window->padding_top = top > 0 ? 0 : (uint32_t)-top;
    window->height = (uint32_t)(min_u64((uint64_t)bottom, window->height) - first);
    return first;
}

static bool cuts_images(const convolution_problem *problem, const convolution_plan *plan) {
    return plan->part_rows < problem->window.out_height;
}

/* The part that starts at this image and this row of its output. */
static convolution_problem part_at(const convolution_problem *problem, const convolution_plan *plan,
                                   uint32_t image, uint32_t row) {
    const gemm_window *whole = &problem->window;
    convolution_problem part = *problem;
    part.window.images = (uint32_t)min_u64(plan->part_images, whole->images - image);
    uint64_t input_row = (uint64_t)image * whole->height;
    if (cuts_images(problem, plan)) {
        input_row +=
            keep_band(&part.window, row, (uint32_t)min_u64(plan->part_rows, whole->out_height - row));
    }
    keep_pixels(&part, input_row * whole->width,
                ((uint64_t)image * whole->out_height + row) * whole->out_width);
    return part;
}

convolution_problem convolution_largest_part(const convolution_problem *problem,
                                             const convolution_plan *plan) {
    convolution_problem part = *problem;
    part.window.images = plan->part_images;
    if (cuts_images(problem, plan)) {
        part.window.out_height = plan->part_rows;
        part.window.height = (uint32_t)min_u64(rows_under(&part.window, plan->part_rows), part.window.height);
    }
    keep_pixels(&part, 0, 0);
    return plan->padded_channels > 0 ? convolution_padded(&part, plan->padded_channels) : part;
}

convolution_problem convolution_padded(const convolution_problem *problem, uint32_t channels) {
    uint64_t groups = convolution_groups(problem);
    convolution_problem padded = *problem;
    padded.k = convolution_taps(problem) * channels;
    padded.a.columns = channels;
    padded.a.leading = groups * channels;
    padded.a.strides[0] = groups > 1 ? channels : 0;
    padded.a.range =
        (twq_range){.size = scratch_multiply(padded.a.rows, padded.a.leading) * padded.a.element_bytes};
    padded.b.columns = padded.k;
    padded.b.leading = padded.k;
    padded.b.strides[0] = groups > 1 ? padded.n * padded.k : 0;
    padded.b.range =
        (twq_range){.size = scratch_multiply(groups * padded.n, padded.k) * padded.b.element_bytes};
    return padded;
}

twq_status convolution_describe(twq_device *device, const convolution_problem *problem,
                                const convolution_plan *plan, gemm_launches *launches) {
    convolution_problem part = convolution_largest_part(problem, plan);
    gemm_pass pass;
    gemm_make_pass(&part, &plan->product, (const uint64_t[GEMM_LEVELS]){0}, (twq_range){0}, &pass);
    return plan->product.common.set->convolution->describe(device, &pass, &plan->product, launches);
}

/* A dense array of these rows and columns, as one product. */
static gemm_matrix reshaped(gemm_matrix matrix, uint64_t rows, uint64_t columns) {
    matrix.rows = rows;
    matrix.columns = columns;
    matrix.leading = columns;
    matrix.strides[0] = 0;
    matrix.transposed = false;
    return matrix;
}

static twq_status copy_padded(operation *work, const gemm_plan *plan, gemm_matrix from, gemm_matrix to,
                              uint64_t products) {
    gemm_problem copy = {.m = to.rows, .n = to.columns, .batches = {products, 1}, .a = from, .out = to};
    return plan->common.set->convolution->pad(work, &copy, plan);
}

/* Replaces the part's input and filter by their padded copies, which it takes from the front of the scratch
 * memory. The filter's copy serves the later parts too. */
static twq_status pad_part(operation *work, const convolution_plan *plan, bool is_first,
                           convolution_problem *part, twq_range *scratch) {
    convolution_problem padded = convolution_padded(part, plan->padded_channels);
    padded.b.range = scratch_take(scratch, padded.b.range.size);
    padded.a.range = scratch_take(scratch, padded.a.range.size);
    if (is_first) {
        uint64_t taps = convolution_groups(part) * part->n * convolution_taps(part);
        TRY(copy_padded(work, &plan->product, reshaped(part->b, taps, convolution_channels(part)),
                        reshaped(padded.b, taps, plan->padded_channels), 1));
    }
    TRY(copy_padded(work, &plan->product, part->a, padded.a, convolution_groups(part)));
    *part = padded;
    return TWQ_OK;
}

static twq_status multiply_part(operation *work, const convolution_problem *part, const gemm_plan *plan,
                                twq_range scratch) {
    const convolution_planner *planner = plan->common.set->convolution;
    for (uint64_t group = 0; group < convolution_groups(part); group += plan->pass[0]) {
        gemm_pass pass;
        gemm_make_pass(part, plan, (const uint64_t[GEMM_LEVELS]){group, 0}, scratch, &pass);
        TRY(planner->multiply(work, &pass, plan));
        if (gemm_splits(plan)) {
            TRY(planner->sum(work, &pass, plan));
        }
    }
    return TWQ_OK;
}

twq_status convolution_lower(operation *work, const convolution_problem *problem,
                             const convolution_plan *plan, twq_range scratch) {
    for (uint32_t image = 0; image < problem->window.images; image += plan->part_images) {
        for (uint32_t row = 0; row < problem->window.out_height; row += plan->part_rows) {
            convolution_problem part = part_at(problem, plan, image, row);
            twq_range rest = scratch;
            if (plan->padded_channels > 0) {
                TRY(pad_part(work, plan, image == 0 && row == 0, &part, &rest));
            }
            TRY(multiply_part(work, &part, &plan->product, rest));
        }
    }
    return TWQ_OK;
}
