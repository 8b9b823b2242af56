#include "commands/tune/tune.h"

#include "base/os/command/file_status.h"
#include "base/os/environment.h"
#include "commands/tune/shapes_file.h"
#include "commands/tune/tuner.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum { OPTION_SHAPES = OPTION_AFTER_CASE_FLAGS };

static const char HELP[] =
    "Usage: twinq tune [gemm] -o FILE --shape MxNxK... [OPTION]...\n"
    "Checks and times every kernel that fits each problem, and saves the winners to a tuning file.\n"
    "A program uses the file through TWINQ_TUNING=FILE or twq_device_load_tuning.\n"
    "\n"
    "  -o, --output FILE       the tuning file; its other entries are kept\n"
    "      --shapes FILE       tune the problems in this file, one a line: f16 4096x3072x768 nt "
    "bias\n" SETUP_HELP "\n"
    "These are repeatable, and every combination is tuned:\n"
    "      --shape MxNxK       the dimensions\n"
    "      --type TYPE         f16 (default), bf16, f32, f64 or i8\n"
    "      --layout LAYOUT     nn, nt (the defaults), tn or tt: t transposes A or B\n"
    "      --weights TYPE      B is quantized to i4 or i8, in the layout nt (default: none)\n"
    "      --batch COUNT       the products in a batch (default: 1)\n"
    "      --epilogue NAME     none (default), bias, accumulate (C), residual (both), relu, gelu, silu,\n"
    "                          or a pair such as bias+gelu\n"
    "\n"
    "An entry applies only to calls that also agree in these:\n"
    "      --out-type TYPE     the output's type (default: the inputs', or i32 for i8)\n"
    "      --align BYTES       the inputs' rows are aligned to just 1, 2, 4, 8 or 16 (default: no gaps)\n"
    "      --matrix            only the matrix units\n"
    "      --ordinary          only the ordinary cores\n"
    "      --portable          only mma.sync on CUDA, only the KHR extension on Vulkan\n"
    "      --tf32              f32 inputs may be rounded to TF32\n"
    "      --no-scratch        only kernels that need no scratch memory\n";

static const struct option LONG_OPTIONS[] = {
    {"output", required_argument, NULL, 'o'},
    {"shapes", required_argument, NULL, OPTION_SHAPES},
    {"shape", required_argument, NULL, OPTION_SHAPE},
    {"type", required_argument, NULL, OPTION_TYPE},
    {"layout", required_argument, NULL, OPTION_LAYOUT},
    {"weights", required_argument, NULL, OPTION_WEIGHTS},
    {"batch", required_argument, NULL, OPTION_BATCH},
    {"epilogue", required_argument, NULL, OPTION_EPILOGUE},
    {"out-type", required_argument, NULL, OPTION_OUT_TYPE},
    {"align", required_argument, NULL, OPTION_ALIGN},
    {"matrix", no_argument, NULL, OPTION_MATRIX},
    {"ordinary", no_argument, NULL, OPTION_ORDINARY},
    {"portable", no_argument, NULL, OPTION_PORTABLE},
    {"tf32", no_argument, NULL, OPTION_TF32},
    {"no-scratch", no_argument, NULL, OPTION_NO_SCRATCH},
    {0},
};

typedef struct request {
    const char *path;
    const char **shapes_paths;
    size_t shapes_path_count;
    selection flags;
    case_list cases;
} request;

static short_text flag_of(int option) {
    const struct option *known = LONG_OPTIONS;
    while (known->val != option) {
        known++;
    }
    return format_short("--%s", known->name);
}

static int take_option(void *state, int option, const char *value) {
    request *asked = state;
    switch (option) {
    case OPTION_OPERAND:
        if (strcmp(value, "gemm") != 0) {
            return usage_error("\"%s\" is not an operation that can be tuned: there is only gemm", value);
        }
        return 0;
    case 'o':
        asked->path = value;
        return 0;
    case OPTION_SHAPES:
        APPEND(asked->shapes_paths, asked->shapes_path_count, value);
        return 0;
    default:
        return selection_take(&asked->flags, option, flag_of(option).text, value);
    }
}

static int gather_cases(request *asked) {
    if (asked->flags.shape_count > 0) {
        RETURN_IF_FAILED(cases_add(&asked->cases, &asked->flags, "tune"));
    }
    for (size_t i = 0; i < asked->shapes_path_count; i++) {
        RETURN_IF_FAILED(output_protect(asked->shapes_paths[i]));
        RETURN_IF_FAILED(shapes_file_read(asked->shapes_paths[i], &asked->flags, &asked->cases));
    }
    if (asked->cases.count == 0) {
        return usage_error("tune needs a problem, from --shape MxNxK or a line in --shapes FILE");
    }
    return 0;
}

/* Each winner is added to what the file holds, so it cannot be a stream. */
static int claim_file(const char *path) {
    if (!path) {
        return usage_error("tune needs -o FILE, the tuning file to write");
    }
    file_kind kind = file_status_of_path(path).kind;
    if (strcmp(path, "-") == 0 || (kind != FILE_MISSING && kind != FILE_REGULAR)) {
        return usage_error("-o: a tuning file must be a regular file, which %s is not", path);
    }
    return output_claim("-o", path);
}

static int run_request(setup *s, request *asked) {
    RETURN_IF_FAILED(gather_cases(asked));
    RETURN_IF_FAILED(claim_file(asked->path));
    /* A winner is measured against the library's own choice, not against an earlier winner. */
    environment_set("TWINQ_TUNING", NULL);
    RETURN_IF_FAILED(setup_open(s));
    json_object_set_new(s->document, "path", json_text(asked->path));
    json_new_array(s->document, "results");
    tally outcome = {0};
    int status = 0;
    for (size_t i = 0; i < s->device_count && !status; i++) {
        status = tune_device(s, i, &asked->cases, asked->path, &outcome);
    }
    if (outcome.saved > 0) {
        printf("Saved %s to %s, of which %zu replace%s the default.\n",
               count_text(outcome.saved, "winner").text, asked->path, outcome.improved,
               outcome.improved == 1 ? "s" : "");
    }
    RETURN_IF_FAILED(setup_write_json(s));
    RETURN_IF_FAILED(status);
    if (outcome.failed > 0) {
        return fail("something failed in %s: see FAILED in the list",
                    count_text(outcome.failed, "problem").text);
    }
    return 0;
}

int tune_main(int argc, char **argv) {
    static const command_line line = {
        .help = HELP, .short_options = "o:", .long_options = LONG_OPTIONS, .take = take_option};
    setup s = {0};
    request asked = {0};
    int status = setup_parse(&s, &line, &asked, argc, argv);
    if (!status) {
        status = run_request(&s, &asked);
    }
    selection_free(&asked.flags);
    free(asked.cases.items);
    free((void *)asked.shapes_paths);
    return setup_close(&s, status);
}
