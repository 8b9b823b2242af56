/* Builds GEMM's kernels on the first Vulkan device and prints their resources, as one JSON object a line. It
 * runs nothing, so a driver with no GPU will do. gemm_test.py judges the output.
 *
 * Each line of its input is a problem: TYPE M N K LAYOUT FORM, as in "f16 4096 4096 4096 nt best". With
 * quantized weights, TYPE is that of A and that of B, as in "f16*i4". The forms are: best     builds all the
 * kernels that twq_gemm would run, and prints the first choice; grouped  builds those of a group of two such
 * products; every    builds and prints every choice that the planner expects not to spill. At the end it
 * prints each kernel that was built for any reason, even one that lost its rank by spilling. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "runtime/kernel/kernel.h"
#include "shaders/gemm/planner.h"

enum { BUFFER_BYTES = 80 << 20, BUFFER_COUNT = 4, WORD_COUNT = 6 };

static twq_device *device;
static twq_buffer *buffers[BUFFER_COUNT];

static void check(twq_status status) {
    if (status != TWQ_OK) {
        (void)fprintf(stderr, "%s\n", twq_last_error());
        exit(EXIT_FAILURE);
    }
}

static json_t *json_of(twq_figure value) {
    return value.origin ? json_integer((json_int_t)value.value) : json_null();
}

static void print(json_t *line) {
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(line);
}

/* The others are listed last. */
static size_t count_fitting_choices(const twq_gemm_problem *given) {
    gemm_problem problem;
    check(gemm_check(device, &(gemm_arguments){given->shape, given->alpha, given->beta}, given->desc,
                     &problem));
    plan_list plans;
    check(gemm_list(device, &problem, NULL, &plans));
    size_t count = 0;
    for (size_t rank = 0; rank < plans.count; rank++) {
        const plan_header *plan = plan_list_at(&plans, rank);
        count += plan->microseconds < PLAN_LAST_RESORT_MICROSECONDS;
    }
    plan_list_free(&plans);
    return count;
}

static void print_choice(const char *line, const twq_gemm_problem *problem, size_t index) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    twq_occupancy occupancy = {.struct_size = sizeof occupancy};
    check(twq_gemm_get_choice(device, problem, index, &choice, &occupancy));
    print(json_pack("{s:s, s:s, s:b, s:[I, I, I], s:o, s:o, s:o}", "problem", line, "kernel", choice.name,
                    "matrix_units", choice.units == TWQ_UNITS_MATRIX, "tile", (json_int_t)choice.tile.m,
                    (json_int_t)choice.tile.n, (json_int_t)choice.tile.k, "registers",
                    json_of(choice.registers), "spills", json_of(choice.spills), "occupancy",
                    occupancy.resident_groups.origin ? json_real(occupancy.occupancy) : json_null()));
}

/* Sealing a graph builds every kernel of its commands. */
static void record(const twq_gemm_problem *problem, bool grouped) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    check(twq_graph_create(device, NULL, &graph, &recorder));
    twq_gemm_desc second = *problem->desc;
    second.out.range = twq_whole(buffers[3]);
    twq_gemm_problem both[] = {*problem, {problem->shape, 1, 0, &second}};
    check(grouped ? twq_gemm_grouped(recorder, both, 2)
                  : twq_gemm(recorder, problem->shape, 1, 0, problem->desc));
    check(twq_graph_seal(graph));
    twq_graph_destroy(graph);
}

static twq_type type_named(const char *name) {
    static const twq_type types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32,
                                     TWQ_TYPE_F64, TWQ_TYPE_I8,   TWQ_TYPE_I4};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(twq_type_name(types[i]), name) == 0) {
            return types[i];
        }
    }
    return TWQ_TYPE_NONE;
}

static void build(const char *line) {
    char words[WORD_COUNT][16];
    if (sscanf(line, "%15s %15s %15s %15s %15s %15s", words[0], words[1], words[2], words[3], words[4],
               words[5]) != WORD_COUNT) {
        check(FAIL(TWQ_ERROR_INVALID, "\"%s\" is not TYPE M N K LAYOUT FORM", line));
    }
    char *weights = strchr(words[0], '*');
    if (weights) {
        *weights++ = '\0';
    }
    twq_type type = type_named(words[0]);
    twq_gemm_desc desc = {
        .struct_size = sizeof desc,
        .a = {.range = twq_whole(buffers[0]), .type = type, .transposed = words[4][0] == 't'},
        .b = {.range = twq_whole(buffers[1]), .type = type, .transposed = words[4][1] == 't'},
        .out = {.range = twq_whole(buffers[2]), .type = type == TWQ_TYPE_I8 ? TWQ_TYPE_I32 : type},
    };
    if (weights) {
        desc.b.type = type_named(weights);
        desc.scales = twq_whole(buffers[1]);
    }
    twq_shape shape =
        twq_mnk(strtoull(words[1], NULL, 10), strtoull(words[2], NULL, 10), strtoull(words[3], NULL, 10));
    twq_gemm_problem problem = {shape, 1, 0, &desc};
    bool grouped = strcmp(words[5], "grouped") == 0;
    record(&problem, grouped);
    size_t count = strcmp(words[5], "every") == 0 ? count_fitting_choices(&problem) : !grouped;
    for (size_t index = 0; index < count; index++) {
        print_choice(line, &problem, index);
    }
}

int main(void) {
    twq_context *context = NULL;
    check(twq_context_create(NULL, &context));
    check(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = "vulkan"), &device));
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        check(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = BUFFER_BYTES), &buffers[i]));
    }
    for (char line[128]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        build(line);
    }
    for (size_t i = 0; i < device->builtins.count; i++) {
        const twq_kernel *kernel = device->builtins.items[i];
        print(json_pack("{s:s, s:o}", "built", kernel->label, "spills", json_of(kernel->report.spills)));
    }
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        twq_buffer_destroy(buffers[i]);
    }
    twq_device_destroy(device);
    twq_context_destroy(context);
    return EXIT_SUCCESS;
}
