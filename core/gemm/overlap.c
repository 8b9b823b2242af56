/* Checks that no element of an output is written twice, or is also an input. */
#include <inttypes.h>

#include "gemm/problem.h"

enum { ROLE_C = 2, ROLE_OUT = 4, ROLE_COUNT };

static const char *const role_names[ROLE_COUNT] = {"A", "B", "C", "the bias", "the output"};

static const gemm_matrix *matrix_in_role(const gemm_problem *problem, size_t role) {
    const gemm_matrix *matrices[ROLE_COUNT] = {&problem->a, &problem->b, &problem->c, &problem->bias,
                                               &problem->out};
    return matrices[role];
}

static bool keeps_its_columns(const gemm_matrix *matrix) {
    return matrix->strides[0] % matrix->leading == 0 && matrix->strides[1] % matrix->leading == 0;
}

/* Whether two matrices whose ranges interleave are different columns of one wider matrix. */
static bool lie_side_by_side(const gemm_matrix *first, const gemm_matrix *second) {
    const gemm_matrix *left = first->range.offset <= second->range.offset ? first : second;
    const gemm_matrix *right = left == first ? second : first;
    uint64_t pitch = left->leading * left->element_bytes;
    if (pitch != right->leading * right->element_bytes || !keeps_its_columns(left) ||
        !keeps_its_columns(right)) {
        return false;
    }
    uint64_t distance = (right->range.offset - left->range.offset) % pitch;
    return distance >= left->columns * left->element_bytes &&
           distance + right->columns * right->element_bytes <= pitch;
}

static bool matrices_overlap(const gemm_matrix *first, const gemm_matrix *second) {
    return ranges_overlap(first->range, second->range) && !lie_side_by_side(first, second);
}

static bool same_elements(const gemm_matrix *c, const gemm_matrix *out) {
    return c->range.buffer == out->range.buffer && c->range.offset == out->range.offset &&
           c->leading == out->leading && c->strides[0] == out->strides[0] && c->strides[1] == out->strides[1];
}

/* Rows and batches may nest in any order: each must step over all those with a smaller stride. */
static bool batches_are_distinct(const gemm_problem *problem) {
    enum { AXES = GEMM_LEVELS + 1 };
    const gemm_matrix *out = &problem->out;
    const uint64_t counts[AXES] = {out->rows, problem->batches[0], problem->batches[1]};
    const uint64_t strides[AXES] = {out->leading, out->strides[0], out->strides[1]};
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t nested = out->columns;
        for (size_t other = 0; other < AXES; other++) {
            nested +=
                other != axis && strides[other] <= strides[axis] ? (counts[other] - 1) * strides[other] : 0;
        }
        if (counts[axis] > 1 && strides[axis] < nested) {
            return false;
        }
    }
    return true;
}

twq_status gemm_check_overlap(const gemm_problem *problem) {
    const gemm_matrix *out = &problem->out;
    if (gemm_is_empty(problem)) {
        return TWQ_OK;
    }
    if (!batches_are_distinct(problem)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the outputs of the batch overlap each other: out_stride is %" PRIu64
                    " (inner) and %" PRIu64 " (outer), for %" PRIu64 " x %" PRIu64
                    " with leading dimension %" PRIu64,
                    out->strides[0], out->strides[1], out->rows, out->columns, out->leading);
    }
    for (size_t role = 0; role < ROLE_OUT; role++) {
        const gemm_matrix *input = matrix_in_role(problem, role);
        if (matrices_overlap(input, out) && !(role == ROLE_C && same_elements(input, out))) {
            return FAIL(TWQ_ERROR_INVALID, "the output overlaps %s%s", role_names[role],
                        role == ROLE_C ? " without being exactly C" : "");
        }
    }
    return TWQ_OK;
}

/* The outputs of a group, sorted by buffer and offset. */
typedef struct sorted_output {
    const gemm_problem *problem;
    uint64_t furthest_end; /* of this and the earlier outputs in its buffer */
} sorted_output;

static bool starts_before(twq_range range, const twq_buffer *buffer, uint64_t offset) {
    return range.buffer != buffer ? (uintptr_t)range.buffer < (uintptr_t)buffer : range.offset < offset;
}

static int compare_outputs(const void *first, const void *second) {
    twq_range a = ((const sorted_output *)first)->problem->out.range;
    twq_range b = ((const sorted_output *)second)->problem->out.range;
    return starts_before(b, a.buffer, a.offset) - starts_before(a, b.buffer, b.offset);
}

static void sort_outputs(const gemm_problem *problems, size_t count, sorted_output *outputs) {
    for (size_t index = 0; index < count; index++) {
        outputs[index].problem = &problems[index];
    }
    qsort(outputs, count, sizeof *outputs, compare_outputs);
    for (size_t index = 0; index < count; index++) {
        twq_range range = outputs[index].problem->out.range;
        bool continues = index > 0 && outputs[index - 1].problem->out.range.buffer == range.buffer;
        outputs[index].furthest_end =
            max_u64(range.offset + range.size, continues ? outputs[index - 1].furthest_end : 0);
    }
}

/* A product other than `owner` whose output overlaps the matrix, or NULL. */
static const gemm_problem *find_writer(const sorted_output *outputs, size_t count, const gemm_problem *owner,
                                       const gemm_matrix *matrix) {
    twq_range range = matrix->range;
    size_t low = 0;
    for (size_t high = range.size > 0 ? count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (starts_before(outputs[middle].problem->out.range, range.buffer, range.offset + range.size)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low > 0; low--) {
        const gemm_problem *writer = outputs[low - 1].problem;
        if (writer->out.range.buffer != range.buffer || outputs[low - 1].furthest_end <= range.offset) {
            break;
        }
        if (writer != owner && matrices_overlap(&writer->out, matrix)) {
            return writer;
        }
    }
    return NULL;
}

twq_status gemm_check_group_overlap(const gemm_problem *problems, size_t count, arena *memory) {
    sorted_output *outputs = ARENA_NEW(memory, sorted_output, count);
    if (!outputs) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    sort_outputs(problems, count, outputs);
    for (size_t index = 0; index < count; index++) {
        const gemm_problem *owner = &problems[index];
        for (size_t role = 0; role < ROLE_COUNT; role++) {
            const gemm_problem *writer = find_writer(outputs, count, owner, matrix_in_role(owner, role));
            if (writer) {
                return FAIL(TWQ_ERROR_INVALID, "the output of product %td overlaps %s of product %zu",
                            writer - problems, role_names[role], index);
            }
        }
    }
    return TWQ_OK;
}
