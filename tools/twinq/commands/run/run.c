#include "commands/run/run.h"

#include "commands/run/against.h"
#include "commands/run/arrays.h"
#include "commands/run/coverage.h"
#include "commands/run/images.h"
#include "commands/run/messages.h"
#include "commands/run/outcome.h"
#include "common/errors.h"
#include "common/kernel/sources.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/parse.h"

#include <math.h>
#include <stdio.h>

/* clang-format off */
static const char help[] =
    "Usage: twinq run KERNEL [OPTION]... [[--against] KERNEL [OPTION]...]\n"
    "Launches a kernel on each device, compares its buffers and images between them and reports the time.\n"
    "With two kernels, also measures them in turn and together, beside the prediction.\n"
    "Shows what a shader prints. Exits with 1 if the buffers differ, or if --checked gives a report.\n"
    "\n"
    "KERNEL is a GLSL or SPIR-V file, or a native CUDA kernel in a .cu, .ptx, .cubin or .fatbin file.\n"
    "SLOT is a number or a name that twinq inspect shows; for a native kernel, an argument's number.\n"
    "TYPE is one of u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64. Sizes may end in K, M or G.\n"
    "FORMAT is spelled as in GLSL, such as rgba8 or r32f.\n"
    "\n"
    "Options of the kernel named before them:\n"
    "      --buffer SLOT=FILE  a buffer with the array in a .npy file, or any other file's raw bytes\n"
    "      --buffer SLOT=zeros:BYTES, SLOT=zeros:TYPE:COUNT, SLOT=random:TYPE:COUNT\n"
    "                          zeros, or the same random data in every run (reals from -1 to 1)\n"
    "      --buffer SLOT=same:SLOT\n"
    "                          after --against: this buffer of the first kernel\n"
    "      --image SLOT=FILE   an image from a PNG file, or from a .npy file of height x width [x channels]\n"
    "      --image SLOT=zeros:FORMAT:WIDTHxHEIGHT\n"
    "                          or random:, or same:; the size may also be WIDTH, or end in xDEPTH or xLAYERS\n"
    "      --format SLOT=FORMAT\n"
    "                          for an image or a texel buffer that the shader gives none\n"
    "      --sampler SLOT=FILTER,MODE\n"
    "                          nearest (default) or linear; clamp (default), repeat, mirror or border\n"
    "      --push NAME=VALUE[,VALUE]...\n"
    "                          a push constant; for a native kernel's argument, N=TYPE:VALUE\n"
    "      --push @FILE        all push constants or arguments, as raw bytes\n"
    "      --save SLOT=FILE    write the first device's result, as .npy, .png or raw bytes\n"
    "      --type SLOT=TYPE    show, compare and save the buffer as this type\n"
    SOURCE_HELP
    LAUNCH_HELP
    "\n"
    "Other options:\n"
    "      --against KERNEL    run this port of the first kernel on the same inputs, and compare their buffers;\n"
    "                          it takes the first one's buffers and params in order, unless its options give them\n"
    "      --rtol X            reals agree if they differ by at most atol + rtol * |the first device's|\n"
    "      --atol X            (default: both 0)\n"
    "      --repeat N          warm up, then report the median time of N more launches\n"
    "                          (default: 7 for two kernels without --against, else none)\n"
    CHECKED_HELP
    SETUP_HELP
    "\n"
    "Without --groups, the grid covers the first image that the kernel writes, or else is one workgroup.\n"
    "\n"
    "Examples:\n"
    "  twinq run saxpy.comp --groups 4 --buffer 0=random:f32:1K --buffer 1=zeros:4K --push a=2\n"
    "  twinq run blur.comp --image 0=in.png --image 1=zeros:rgba8:640x480 --save 1=out.png\n";
/* clang-format on */

enum {
    OPTION_BUFFER = OPTION_AFTER_KERNEL,
    OPTION_IMAGE,
    OPTION_FORMAT,
    OPTION_SAMPLER,
    OPTION_PUSH,
    OPTION_SAVE,
    OPTION_TYPE,
    OPTION_AGAINST,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_REPEAT
};
enum { PAIR_REPEATS = 7, MAX_REPEATS = 1000000 };

typedef struct run {
    setup setup;
    kernel_specs specs;
    request requests[MAX_KERNELS];
    bool is_grid_stated[MAX_KERNELS];
    tolerance allowed;
    uint64_t repeats;
    messages heard;
    twq_context_desc context_desc;
    target_list targets;
    arguments arguments[MAX_KERNELS];
    outcome outcomes[MAX_KERNELS];
} run;

static int parse_tolerance(const char *flag, const char *text, double *value) {
    RETURN_IF_FAILED(parse_real(flag, text, value));
    if (!isfinite(*value) || *value < 0) {
        return usage_error("%s: \"%s\" is not a finite number of 0 or more", flag, text);
    }
    return 0;
}

static int take_option(void *user, int option, const char *value) {
    run *r = user;
    request *current = &r->requests[specs_current(&r->specs)];
    switch (option) {
    case OPTION_BUFFER:
        return request_buffer(current, value);
    case OPTION_IMAGE:
        return request_image(current, value);
    case OPTION_FORMAT:
        return request_format(current, value);
    case OPTION_SAMPLER:
        return request_sampler(current, value);
    case OPTION_PUSH:
        return request_push(current, value);
    case OPTION_SAVE:
        return request_save(current, value);
    case OPTION_TYPE:
        return request_type(current, value);
    case OPTION_AGAINST:
        r->specs.run_apart = true;
        return r->specs.count > 0 ? specs_take(&r->specs, OPTION_OPERAND, value)
                                  : usage_error("--against must follow the first kernel");
    case OPTION_RTOL:
        return parse_tolerance("--rtol", value, &r->allowed.relative);
    case OPTION_ATOL:
        return parse_tolerance("--atol", value, &r->allowed.absolute);
    case OPTION_REPEAT:
        return parse_unsigned("--repeat", value, 1, MAX_REPEATS, &r->repeats);
    default:
        return specs_take(&r->specs, option, value);
    }
}

static int declare_files(const request *asked) {
    for (size_t i = 0; i < asked->buffer_count; i++) {
        if (asked->buffers[i].source == SOURCE_FILE) {
            RETURN_IF_FAILED(output_protect(asked->buffers[i].flag.value));
        }
    }
    for (size_t i = 0; i < asked->saves.count; i++) {
        RETURN_IF_FAILED(output_claim("--save", asked->saves.items[i].value));
    }
    return asked->push_file ? output_protect(asked->push_file) : 0;
}

static void set_grid(run *r, size_t index, twq_size3 groups) {
    r->specs.items[index].groups = groups;
    json_object_set_new(json_array_get(json_object_get(r->setup.document, "kernels"), index), "groups",
                        json_size3(groups));
}

static int inherit_grid(run *r, size_t port) {
    twq_size3 groups;
    RETURN_IF_FAILED(against_choose_groups(&r->arguments[port], &groups));
    set_grid(r, port, groups);
    r->is_grid_stated[port] = r->is_grid_stated[0];
    return 0;
}

static int prepare_kernel(run *r, size_t index) {
    RETURN_IF_FAILED(arrays_fit(&r->targets, index, &r->specs.items[index], &r->requests[index]));
    const target *first = targets_first_with(&r->targets, index);
    bool is_port = index > 0 && r->specs.run_apart;
    r->arguments[index] = (arguments){.spec = &r->specs.items[index],
                                      .kernel = first->kernels[index],
                                      .device = first->device,
                                      .device_id = first->info->id,
                                      .info = &first->kernel_infos[index],
                                      .original = is_port ? &r->arguments[0] : NULL};
    r->outcomes[index] = (outcome){.arguments = &r->arguments[index],
                                   .original = is_port ? &r->outcomes[0] : NULL,
                                   .allowed = r->allowed};
    if (r->specs.items[index].is_native && (r->specs.device_flags & TWQ_DEVICE_CHECKED)) {
        complain("warning: --checked cannot see into the native kernel %s; use compute-sanitizer for that",
                 r->specs.items[index].path);
    }
    bool inherits_grid = is_port && !r->is_grid_stated[index];
    RETURN_IF_FAILED(inherits_grid ? inherit_grid(r, index) : 0);
    RETURN_IF_FAILED(arguments_resolve(&r->arguments[index], &r->requests[index]));
    const buffer_argument *image = images_first_written(&r->arguments[index]);
    if (image && !r->is_grid_stated[index]) {
        set_grid(r, index, image_grid(&r->arguments[index], image));
    }
    return 0;
}

static int prepare(run *r) {
    RETURN_IF_FAILED(specs_finish(&r->specs, "run"));
    for (size_t i = 0; i < r->specs.count; i++) {
        r->is_grid_stated[i] = r->specs.items[i].has_groups;
        r->specs.items[i].has_groups = true;
        RETURN_IF_FAILED(declare_files(&r->requests[i]));
    }
    if (r->specs.count > 1 && !r->specs.run_apart && r->repeats == 0) {
        r->repeats = PAIR_REPEATS;
    }
    RETURN_IF_FAILED(sources_examine(&r->specs, 0));
    r->context_desc = messages_context(&r->heard);
    r->setup.context_desc = &r->context_desc;
    RETURN_IF_FAILED(setup_open(&r->setup));
    RETURN_IF_FAILED(targets_open(&r->targets, &r->setup, &r->specs));
    r->heard.names_launches = r->targets.count > 1 || r->specs.count > 1;
    for (size_t i = 0; i < r->specs.count; i++) {
        RETURN_IF_FAILED(prepare_kernel(r, i));
    }
    return 0;
}

/* Runs `count` kernels, from the kernel `first` on. */
static int run_trials(run *r, const target *t, size_t first, size_t count, trial *trials) {
    outcome *outcomes = &r->outcomes[first];
    json_t *results[MAX_KERNELS] = {0};
    pair_times times = {0};
    for (size_t i = 0; i < count; i++) {
        results[i] = target_add_result(t, &r->setup, first + i);
        messages_begin(&r->heard, spec_name(outcomes[i].arguments->spec), t->info->id, results[i]);
        RETURN_IF_FAILED(trial_open(&trials[i], t, first + i, outcomes[i].arguments));
        RETURN_IF_FAILED(trial_launch(&trials[i], t, &times.alone[i]));
        RETURN_IF_FAILED(outcome_add_device(&outcomes[i], &trials[i], t, results[i]));
    }
    messages_end(&r->heard); /* the repeats would say it all again */
    if (r->repeats > 0) {
        RETURN_IF_FAILED(trials_measure(trials, count, t, r->repeats, &times));
    }
    for (size_t i = 0; i < count; i++) {
        outcome_add_time(&outcomes[i], t, times.alone[i], results[i]);
    }
    return count > 1 ? pair_describe(t, &r->setup, &r->specs, &times) : 0;
}

static int run_on_target(run *r, const target *t, size_t first, size_t count) {
    trial trials[MAX_KERNELS] = {0};
    int status = run_trials(r, t, first, count, trials);
    messages_end(&r->heard);
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        trial_close(&trials[i]);
    }
    return status;
}

static int run_everywhere(run *r) {
    size_t at_once = r->specs.run_apart ? 1 : r->specs.count;
    for (size_t first = 0; first < r->specs.count; first += at_once) {
        for (const target *t = r->targets.items; t < r->targets.items + r->targets.count; t++) {
            RETURN_IF_FAILED(t->kernels[first] ? run_on_target(r, t, first, at_once) : 0);
        }
    }
    return 0;
}

static void print_outcomes(run *r) {
    for (size_t i = 0; i < r->specs.count; i++) {
        const kernel_spec *spec = &r->specs.items[i];
        table title = {0};
        table_remark(&title, "%s: a grid of %s, workgroups of %s; %s%s", spec->path,
                     size3_text(spec->groups).text, size3_text(r->arguments[i].info->workgroup_size).text,
                     r->repeats ? "median time of " : "time of the first launch",
                     r->repeats ? integer_text(r->repeats).text : "");
        fputs(i > 0 || r->heard.has_printed ? "\n" : "", stdout);
        table_print(&title);
        outcome_print(&r->outcomes[i]);
    }
    pairs_print(&r->setup);
}

/* Carries on after a file cannot be written, because the other results may have taken long to compute. */
static int report(run *r) {
    print_outcomes(r);
    bool agree = true;
    bool written = true;
    for (size_t i = 0; i < r->specs.count; i++) {
        const outcome *o = &r->outcomes[i];
        coverage_check(o->arguments, o->reference, r->is_grid_stated[i]);
        for (size_t line = 0; line < o->disagreement_count; line++) {
            complain("%s", o->disagreements[line]);
            agree = false;
        }
        written &= outcome_save(o) == 0;
    }
    json_object_update_new(r->setup.document,
                           json_pack("{s:b, s:f, s:f, s:o}", "agree", agree, "rtol", r->allowed.relative,
                                     "atol", r->allowed.absolute, "repeats", json_unsigned(r->repeats)));
    written &= setup_write_json(&r->setup) == 0;
    return agree && written && r->heard.report_count == 0 ? 0 : EXIT_FAILED;
}

static int parse_and_run(run *r, int argc, char **argv) {
    static const struct option long_options[] = {
        SOURCE_LONG_OPTIONS,
        LAUNCH_LONG_OPTIONS,
        {"buffer", required_argument, NULL, OPTION_BUFFER},
        {"image", required_argument, NULL, OPTION_IMAGE},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"sampler", required_argument, NULL, OPTION_SAMPLER},
        {"push", required_argument, NULL, OPTION_PUSH},
        {"save", required_argument, NULL, OPTION_SAVE},
        {"type", required_argument, NULL, OPTION_TYPE},
        {"against", required_argument, NULL, OPTION_AGAINST},
        {"rtol", required_argument, NULL, OPTION_RTOL},
        {"atol", required_argument, NULL, OPTION_ATOL},
        {"repeat", required_argument, NULL, OPTION_REPEAT},
        {0},
    };
    static const command_line line = {help, SOURCE_SHORT_OPTIONS, long_options, take_option};
    RETURN_IF_FAILED(setup_parse(&r->setup, &line, r, argc, argv));
    RETURN_IF_FAILED(prepare(r));
    RETURN_IF_FAILED(run_everywhere(r));
    return report(r);
}

int run_main(int argc, char **argv) {
    run r = {0};
    int status = parse_and_run(&r, argc, argv);
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        outcome_release(&r.outcomes[i]);
        arguments_release(&r.arguments[i]);
        request_release(&r.requests[i]);
    }
    targets_close(&r.targets);
    specs_release(&r.specs);
    return setup_close(&r.setup, status);
}
