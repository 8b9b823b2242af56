#include "commands/bench/bench.h"

#include "base/os/environment.h"
#include "commands/bench/overlap.h"
#include "commands/bench/report/baseline.h"
#include "commands/bench/report/html.h"
#include "commands/bench/report/terminal.h"
#include "commands/bench/scenarios.h"
#include "common/errors.h"
#include "common/output.h"
#include "common/progress.h"
#include "common/setup.h"
#include "common/table.h"
#include "measure/clock.h"

#include <string.h>

enum {
    OPTION_QUICK = OPTION_AFTER_GEMM_FLAGS,
    OPTION_LIST,
    OPTION_TRACE,
    OPTION_HTML,
    OPTION_BASELINE,
    OPTION_CASE,
    OPTION_TUNING,
};

typedef struct scenario {
    const char *name;
    void (*run)(bench *b);
    const char *question;
} scenario;

static const scenario SCENARIOS[] = {
    {"gemm", scenario_gemm, "How fast is matrix multiplication, beside cuBLAS?"},
    {"primitives", scenario_primitives, "How fast are reduce, scan, select and sort, beside CUB?"},
    {"attention", scenario_attention, "How fast is fused attention, for a prompt and for one new token?"},
    {"convolution", scenario_convolution, "How fast is a 2-D convolution?"},
    {"copy", scenario_copy, "How fast is a copy within the device, beside the CUDA driver's?"},
    {"kernels", scenario_kernels, "Is a shader as fast translated to CUDA as it is on Vulkan?"},
    {"launch", scenario_launch, "Where does the time go in many tiny launches: host, gaps or kernels?"},
    {"steering", scenario_steering, "What do indirect launches, repeats and updates of a graph cost?"},
    {"queues", scenario_queues, "Do eight one-block kernels run at once?"},
    {"saturation", scenario_saturation,
     "As two grids grow from one workgroup to many waves, where does their gain end?"},
    {"resources", scenario_resources, "How do shared memory and registers keep two kernels apart?"},
    {"mixed", scenario_mixed, "Can one network use the tensor cores while another uses the ordinary cores?"},
    {"hybrid", scenario_hybrid, "In one kernel with tensor warps beside other warps, how much is hidden?"},
    {"small-gemm", scenario_small_gemm, "What is the best way to run 64 small products?"},
    {"latency", scenario_latency, "How long does a small kernel wait behind a saturating one?"},
    {"transfer", scenario_transfer,
     "Do upload, compute and download overlap? What does reading host memory cost?"},
    {"roofline", scenario_roofline, "How near are bandwidth and arithmetic to theory, as intensity varies?"},
};

static const char HELP[] =
    "Usage: twinq bench [SCENARIO]... [OPTION]...\n"
    "Runs the same scenarios on each device, checks their outputs and prints the devices side by side.\n"
    "With no scenario, runs them all. What a device cannot run is skipped, with the reason.\n"
    "\n"
    "      --quick             fewer cases, sized to take under 30 s on any device\n"
    "      --list              list the scenarios\n"
    "      --case TEXT         only the cases whose name contains TEXT; repeatable. In primitives,\n"
    "                          attention and convolution, a whole name with other sizes adds that case\n"
    "      --html FILE         also write the verdicts, charts and timelines as one page\n"
    "      --baseline FILE     compare with an earlier --json file; fail on a loss or a missing result\n"
    "      --tuning FILE       choose GEMM's kernels by this file from twinq tune\n"
    "      --trace FILE        write every command with its GPU times, for Perfetto\n" SETUP_HELP "\n"
    "For the gemm scenario:\n"
    "      --shape MxNxK       this shape instead of the standard ones; repeatable\n"
    "      --type TYPE         f16 (default), bf16, f32, f64 or i8; repeatable\n"
    "      --layout LAYOUT     nn, nt (the defaults), tn or tt: t transposes A or B; repeatable\n"
    "      --weights TYPE      B is quantized to i4 or i8, in the layout nt; repeatable\n"
    "      --epilogue NAME     none (default), bias, accumulate (C), residual (both), relu, gelu, silu,\n"
    "                          a pair such as bias+gelu, or gated (a program's own); repeatable\n"
    "      --portable          only mma.sync on CUDA, only shaders with the KHR extension on Vulkan\n"
    "      --ordinary          only the ordinary cores\n"
    "      --every-kernel      also time each kernel that fits the problem\n";

typedef struct request {
    bench_options options;
    const scenario *chosen[COUNT_OF(SCENARIOS)];
    size_t chosen_count;
    bool names_scenarios;
    bool lists;
    bool has_gemm_options;
    const char *trace_path;
    const char *html_path;
    const char *baseline_path;
    json_t *baseline;
} request;

static bool is_chosen(const request *asked, const char *name) {
    for (size_t i = 0; i < asked->chosen_count; i++) {
        if (strcmp(asked->chosen[i]->name, name) == 0) {
            return true;
        }
    }
    return false;
}

static int choose_scenario(request *asked, const char *name) {
    for (size_t i = 0; i < COUNT_OF(SCENARIOS); i++) {
        if (strcmp(SCENARIOS[i].name, name) == 0) {
            if (!is_chosen(asked, name)) {
                asked->chosen[asked->chosen_count++] = &SCENARIOS[i];
            }
            return 0;
        }
    }
    return usage_error("\"%s\" is not a scenario; see twinq bench --list", name);
}

static int take_option(void *state, int option, const char *value) {
    request *asked = state;
    switch (option) {
    case OPTION_OPERAND:
        return choose_scenario(asked, value);
    case OPTION_QUICK:
        asked->options.quick = true;
        return 0;
    case OPTION_LIST:
        asked->lists = true;
        return 0;
    case OPTION_TRACE:
        asked->trace_path = value;
        return 0;
    case OPTION_HTML:
        asked->html_path = value;
        return 0;
    case OPTION_BASELINE:
        asked->baseline_path = value;
        return 0;
    case OPTION_TUNING:
        asked->options.tuning_path = value;
        return 0;
    case OPTION_CASE:
        APPEND(asked->options.case_filters, asked->options.case_filter_count, value);
        return 0;
    default:
        asked->has_gemm_options = true;
        return gemm_options_take(&asked->options.gemm, option, value);
    }
}

static int parse_request(setup *s, request *asked, int argc, char **argv) {
    static const struct option long_options[] = {
        {"quick", no_argument, NULL, OPTION_QUICK},
        {"list", no_argument, NULL, OPTION_LIST},
        {"trace", required_argument, NULL, OPTION_TRACE},
        {"html", required_argument, NULL, OPTION_HTML},
        {"baseline", required_argument, NULL, OPTION_BASELINE},
        {"case", required_argument, NULL, OPTION_CASE},
        {"tuning", required_argument, NULL, OPTION_TUNING},
        {"shape", required_argument, NULL, OPTION_SHAPE},
        {"type", required_argument, NULL, OPTION_TYPE},
        {"layout", required_argument, NULL, OPTION_LAYOUT},
        {"weights", required_argument, NULL, OPTION_WEIGHTS},
        {"epilogue", required_argument, NULL, OPTION_EPILOGUE},
        {"portable", no_argument, NULL, OPTION_PORTABLE},
        {"ordinary", no_argument, NULL, OPTION_ORDINARY},
        {"every-kernel", no_argument, NULL, OPTION_EVERY_KERNEL},
        {0},
    };
    static const command_line line = {.help = HELP, .long_options = long_options, .take = take_option};
    RETURN_IF_FAILED(setup_parse(s, &line, asked, argc, argv));
    asked->names_scenarios = asked->chosen_count > 0;
    if (!asked->names_scenarios) {
        for (size_t i = 0; i < COUNT_OF(SCENARIOS); i++) {
            asked->chosen[asked->chosen_count++] = &SCENARIOS[i];
        }
    }
    if (asked->has_gemm_options && !is_chosen(asked, "gemm")) {
        return usage_error("--shape, --type and the like are for the scenario gemm, which was not named");
    }
    RETURN_IF_FAILED(gemm_options_check(&asked->options.gemm));
    results_begin(s->document, asked->options.quick);
    json_object_set_new(s->document, "gemm_options", gemm_options_describe(&asked->options.gemm));
    return 0;
}

static json_t *add_scenario(const setup *s, const scenario *described) {
    json_t *entry = json_pack("{s:s, s:s}", "name", described->name, "question", described->question);
    json_array_append_new(json_object_get(s->document, "scenarios"), entry);
    return entry;
}

static int list_scenarios(setup *s, const request *asked) {
    RETURN_IF_FAILED(setup_open_context(s));
    table list = {0};
    for (size_t i = 0; i < asked->chosen_count; i++) {
        add_scenario(s, asked->chosen[i]);
        table_cell(&list, "%s", asked->chosen[i]->name);
        table_remark(&list, "%s", asked->chosen[i]->question);
    }
    table_print(&list);
    return setup_write_json(s);
}

static void add_device_notes(const setup *s) {
    json_t *notes = json_object_get(s->document, "notes");
    for (const twq_device_info *device = s->devices; device < s->devices + s->device_count; device++) {
        if (device->type == TWQ_DEVICE_CPU) {
            json_array_append_new(notes,
                                  json_sprintf("%s is a CPU, not a GPU: its figures show that the code "
                                               "runs and is right, not how fast a GPU is.",
                                               device->id));
        }
        if (strcmp(device->uuid, s->devices[0].uuid) != 0) {
            json_array_append_new(notes,
                                  json_sprintf("%s and %s are different hardware: their columns compare "
                                               "devices, not APIs.",
                                               s->devices[0].id, device->id));
        }
    }
}

/* Returns false if any case failed. */
static bool run_scenarios(const setup *s, const request *asked) {
    bench *benches = allocate(s->device_count, sizeof *benches);
    for (size_t i = 0; i < s->device_count; i++) {
        print_progress("opening %s", s->devices[i].id);
        benches[i] = (bench){.options = &asked->options, .document = s->document, .context = s->context};
        /* Measuring again could give another size, and the cases' names would then
         * not match the baseline's. */
        benches[i].fitted_gemm_size = baseline_fitted_gemm_size(asked->baseline, &s->devices[i]);
        bench_open(&benches[i], &s->devices[i]);
    }
    for (size_t i = 0; i < asked->chosen_count; i++) {
        double start = host_seconds();
        for (bench *b = benches; b < benches + s->device_count; b++) {
            bench_run_scenario(b, asked->chosen[i]->name, asked->chosen[i]->run);
        }
        json_t *entry = add_scenario(s, asked->chosen[i]);
        results_set_number(entry, "seconds", host_seconds() - start);
        print_scenario(s->document, entry);
    }
    bool failed = false;
    for (bench *b = benches; b < benches + s->device_count; b++) {
        failed = failed || b->failed;
        overlap_score_predictions(b);
        if (b->fitted_gemm_size) {
            json_object_set_new(
                json_array_get(json_object_get(s->document, "devices"), (size_t)(b - benches)),
                "fitted_gemm_size", json_unsigned(b->fitted_gemm_size));
        }
        bench_close(b);
    }
    free(benches);
    return !failed;
}

static void compare_with_baseline(const setup *s, const request *asked) {
    const char *default_selector = environment_get("TWINQ_DEVICE");
    bool uses_default = s->selector_count == 0 && default_selector;
    run_scope scope = {.names_scenarios = asked->names_scenarios,
                       .selectors = uses_default ? &default_selector : s->selectors,
                       .selector_count = uses_default ? 1 : s->selector_count,
                       .case_filters = asked->options.case_filters,
                       .case_filter_count = asked->options.case_filter_count};
    baseline_compare(asked->baseline, asked->baseline_path, s->document, &scope);
}

static int run_request(setup *s, request *asked) {
    if (asked->baseline_path) {
        RETURN_IF_FAILED(output_protect(asked->baseline_path));
        RETURN_IF_FAILED(baseline_load(asked->baseline_path, &asked->baseline));
    }
    if (asked->options.tuning_path) {
        RETURN_IF_FAILED(output_protect(asked->options.tuning_path));
        json_object_set_new(s->document, "tuning", json_text(asked->options.tuning_path));
    }
    if (asked->html_path) {
        RETURN_IF_FAILED(output_claim("--html", asked->html_path));
    }
    if (asked->trace_path) {
        RETURN_IF_FAILED(output_claim("--trace", asked->trace_path));
    }
    RETURN_IF_FAILED(setup_open(s));
    if (asked->trace_path) {
        RETURN_IF_FAILED(check(twq_trace_begin(s->context)));
    }
    add_device_notes(s);
    print_heading(s->document);
    bool all_well = run_scenarios(s, asked);
    print_ending(s->document);
    if (json_array_size(json_object_get(s->document, "results")) == 0) {
        return usage_error("--case matches no case of these scenarios");
    }
    if (asked->baseline) {
        compare_with_baseline(s, asked);
    }
    RETURN_IF_FAILED(setup_write_json(s));
    if (asked->html_path) {
        RETURN_IF_FAILED(html_write(s->document, asked->html_path));
    }
    if (asked->trace_path) {
        RETURN_IF_FAILED(output_write_trace(asked->trace_path, s->context));
    }
    if (!all_well) {
        return fail("some results are wrong or could not be measured: see FAILED in the table");
    }
    return asked->baseline ? baseline_judge(s->document) : 0;
}

int bench_main(int argc, char **argv) {
    setup s = {0};
    request asked = {0};
    int status = parse_request(&s, &asked, argc, argv);
    if (!status) {
        status = asked.lists ? list_scenarios(&s, &asked) : run_request(&s, &asked);
    }
    free((void *)asked.options.case_filters);
    free(asked.options.gemm.shapes);
    json_decref(asked.baseline);
    return setup_close(&s, status);
}
