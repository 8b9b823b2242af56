#include "commands/tune/cases.h"

#include "common/elements.h"
#include "common/errors.h"
#include "common/gemm_flags.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_CASES = 10000,
    MAX_ALIGNMENT = 16,
    DEFAULT_LAYOUTS = 1 << 0 | 1 << TRANSPOSED_B,
};

static int take_shape(selection *chosen, const char *what, const char *text) {
    twq_shape shape;
    RETURN_IF_FAILED(parse_shape(what, text, &shape));
    APPEND(chosen->shapes, chosen->shape_count, shape);
    return 0;
}

static int take_batch(selection *chosen, const char *what, const char *text) {
    uint64_t products = 0;
    RETURN_IF_FAILED(parse_unsigned(what, text, 1, INT32_MAX, &products));
    APPEND(chosen->batches, chosen->batch_count, products);
    return 0;
}

static int take_alignment(selection *chosen, const char *what, const char *text) {
    uint64_t bytes = 0;
    RETURN_IF_FAILED(parse_unsigned(what, text, 1, MAX_ALIGNMENT, &bytes));
    chosen->alignment = (uint32_t)bytes;
    return bytes & (bytes - 1) ? usage_error("%s: the alignment is 1, 2, 4, 8 or 16, not %s", what, text) : 0;
}

static int take_units(selection *chosen, const char *what, twq_units units) {
    if (chosen->units != TWQ_UNITS_ANY && chosen->units != units) {
        return usage_error("%s: matrix and ordinary rule each other out", what);
    }
    chosen->units = units;
    return 0;
}

int selection_take(selection *chosen, int option, const char *what, const char *value) {
    switch (option) {
    case OPTION_SHAPE:
        return take_shape(chosen, what, value);
    case OPTION_TYPE:
        return parse_gemm_type(what, value, &chosen->types);
    case OPTION_LAYOUT:
        return parse_layout(what, value, &chosen->layouts);
    case OPTION_WEIGHTS:
        return parse_weights(what, value, &chosen->weights);
    case OPTION_EPILOGUE:
        return parse_epilogue(what, value, false, &chosen->epilogues);
    case OPTION_BATCH:
        return take_batch(chosen, what, value);
    case OPTION_OUT_TYPE:
        return parse_type(what, value, &chosen->out_type);
    case OPTION_ALIGN:
        return take_alignment(chosen, what, value);
    case OPTION_MATRIX:
        return take_units(chosen, what, TWQ_UNITS_MATRIX);
    case OPTION_ORDINARY:
        return take_units(chosen, what, TWQ_UNITS_ORDINARY);
    case OPTION_PORTABLE:
        chosen->flags |= TWQ_GEMM_PORTABLE;
        return 0;
    case OPTION_TF32:
        chosen->flags |= TWQ_GEMM_ALLOW_TF32;
        return 0;
    case OPTION_NO_SCRATCH:
        chosen->flags |= TWQ_GEMM_NO_SCRATCH;
        return 0;
    default:
        return fail("tune does not handle its option %d", option);
    }
}

void selection_free(selection *chosen) {
    free(chosen->shapes);
    free(chosen->batches);
}

static int add_case(case_list *cases, const tune_case *problem) {
    for (size_t i = 0; i < cases->count; i++) {
        if (memcmp(&cases->items[i], problem, sizeof *problem) == 0) {
            return 0;
        }
    }
    if (cases->count == MAX_CASES) {
        return usage_error("one run tunes at most %d problems; a further run adds to the same file",
                           MAX_CASES);
    }
    APPEND(cases->items, cases->count, *problem);
    return 0;
}

static int add_sizes(case_list *cases, const selection *chosen, tune_case problem) {
    for (size_t shape = 0; shape < chosen->shape_count; shape++) {
        problem.shape = chosen->shapes[shape];
        problem.group_size = problem.weights ? (uint32_t)weights_group_size(problem.shape.k) : 0;
        for (size_t batch = 0; batch == 0 || batch < chosen->batch_count; batch++) {
            problem.products = chosen->batch_count ? chosen->batches[batch] : 1;
            RETURN_IF_FAILED(add_case(cases, &problem));
        }
    }
    return 0;
}

static int check_types(const tune_case *problem, const char *what) {
    const char *name = twq_type_name(problem->type);
    if (problem->out_type != problem->type &&
        problem->out_type != element_type_of(problem->type)->gemm_sum_type) {
        return usage_error("%s: the output of %s inputs has their type or that of their sums, not %s", what,
                           name, twq_type_name(problem->out_type));
    }
    if (problem->alignment && problem->alignment < twq_type_size(problem->type)) {
        return usage_error("%s: the rows of %s are aligned to at least %zu bytes, not %" PRIu32, what, name,
                           twq_type_size(problem->type), problem->alignment);
    }
    return 0;
}

static int add_type(case_list *cases, const selection *chosen, twq_type type, twq_type weights,
                    const char *what) {
    tune_case problem = {
        .type = type,
        .weights = weights,
        .out_type = chosen->out_type ? chosen->out_type : usual_out_type(type),
        .alignment = chosen->alignment,
        .units = chosen->units,
        .flags = type == TWQ_TYPE_F32 ? chosen->flags : chosen->flags & ~(uint32_t)TWQ_GEMM_ALLOW_TF32,
    };
    RETURN_IF_FAILED(check_types(&problem, what));
    unsigned usual_layouts = weights ? 1 << TRANSPOSED_B : DEFAULT_LAYOUTS;
    unsigned layouts = chosen->layouts ? chosen->layouts : usual_layouts;
    unsigned epilogues = chosen->epilogues ? chosen->epilogues : 1;
    for (problem.layout = 0; problem.layout < LAYOUT_COUNT; problem.layout++) {
        for (unsigned epilogue = 0; epilogue < EPILOGUE_COUNT; epilogue++) {
            if ((layouts >> problem.layout & 1) && (epilogues >> epilogue & 1)) {
                problem.addends = epilogue % ADDEND_SETS;
                problem.activation = epilogue / ADDEND_SETS;
                RETURN_IF_FAILED(add_sizes(cases, chosen, problem));
            }
        }
    }
    return 0;
}

int cases_add(case_list *cases, const selection *chosen, const char *what) {
    unsigned types = chosen->types ? chosen->types : 1U << TWQ_TYPE_F16;
    unsigned weights = chosen->weights ? chosen->weights : 1U << TWQ_TYPE_NONE;
    RETURN_IF_FAILED(
        check_weights(what, weights, types, chosen->layouts, chosen->shapes, chosen->shape_count));
    for (twq_type type = 0; types >> type; type++) {
        for (twq_type of_b = 0; weights >> of_b; of_b++) {
            if ((types >> type & 1) && (weights >> of_b & 1)) {
                RETURN_IF_FAILED(add_type(cases, chosen, type, of_b, what));
            }
        }
    }
    return 0;
}

char *case_name(const tune_case *problem) {
    char *name =
        format_text("%s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " %s", twq_type_name(problem->type),
                    problem->shape.m, problem->shape.n, problem->shape.k, layout_name(problem->layout));
    if (problem->weights) {
        append_text(&name, " weights %s", twq_type_name(problem->weights));
    }
    if (problem->products > 1) {
        append_text(&name, " batched %" PRIu64, problem->products);
    }
    if (problem->addends || problem->activation) {
        append_text(&name, " %s", epilogue_name(problem->addends + ADDEND_SETS * problem->activation).text);
    }
    if (problem->out_type != usual_out_type(problem->type)) {
        append_text(&name, " out %s", twq_type_name(problem->out_type));
    }
    if (problem->alignment) {
        append_text(&name, " align %" PRIu32, problem->alignment);
    }
    append_text(&name, "%s%s%s%s%s", problem->units == TWQ_UNITS_MATRIX ? " matrix" : "",
                problem->units == TWQ_UNITS_ORDINARY ? " ordinary" : "",
                problem->flags & TWQ_GEMM_PORTABLE ? " portable" : "",
                problem->flags & TWQ_GEMM_ALLOW_TF32 ? " tf32" : "",
                problem->flags & TWQ_GEMM_NO_SCRATCH ? " no-scratch" : "");
    return name;
}
