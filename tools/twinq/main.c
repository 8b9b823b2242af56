/* The twinq command: finds the subcommand that the first argument names, and runs it. */
#include "base/os/command/signals.h"
#include "commands/bench/bench.h"
#include "commands/compile/compile.h"
#include "commands/devices/devices.h"
#include "commands/inspect/inspect.h"
#include "commands/run/run.h"
#include "commands/tune/tune.h"
#include "common/errors.h"
#include "common/json.h"
#include "common/memory.h"
#include "common/output.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const struct subcommand {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} subcommands[] = {
    {"devices", devices_main, "list the devices of both APIs, and say why any are missing"},
    {"bench", bench_main, "run the same scenarios on each backend, side by side"},
    {"tune", tune_main, "time GEMM's kernels for your shapes, and keep the winners in a file"},
    {"inspect", inspect_main, "show a kernel's interface, resources and occupancy"},
    {"run", run_main, "launch a kernel on each device, compare the results and time it"},
    {"compile", compile_main, "compile a shader to a package that runs on both backends"},
};

static void print_help(void) {
    puts("Usage: twinq COMMAND [OPTION]...\n"
         "Shows what the GPUs can do, and compares CUDA and Vulkan on the same work.\n"
         "\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        printf("  %-9s %s\n", subcommands[i].name, subcommands[i].summary);
    }
    puts("\n"
         "Options:\n"
         "  -h, --help      show this help; twinq COMMAND --help shows a command's\n"
         "      --version   show the version\n"
         "\n"
         "Environment:\n"
         "  TWINQ_DEVICE      the default for --device\n"
         "  TWINQ_CACHE_DIR   where compiled kernels are kept (default: ~/.cache/twinq)\n"
         "  TWINQ_TRACE       write a trace of every command to this file, for Perfetto\n"
         "  TWINQ_TUNING      choose GEMM's kernels by this file from twinq tune\n"
         "\n"
         "Exit status: 0 on success, 1 if something failed or results differ, 2 for bad usage.");
}

static int run_subcommand(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (strcmp(argv[0], subcommands[i].name) == 0) {
            return subcommands[i].main(argc, argv);
        }
    }
    if (argv[0][0] == '-') {
        return usage_error("%s is not an option, or must follow a command; see twinq --help", argv[0]);
    }
    return usage_error("\"%s\" is not a command: use devices, bench, tune, inspect, run or compile", argv[0]);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        return usage_error("name a command: devices, bench, tune, inspect, run or compile; see twinq --help");
    }
    bool is_help = strcmp(argv[1], "help") == 0;
    if (is_help && argc > 2) {
        return run_subcommand(2, (char *[]){argv[2], "--help", NULL});
    }
    if (is_help || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help();
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("twinq %s\n", twq_version());
        return 0;
    }
    return run_subcommand(argc - 1, argv + 1);
}

static void *allocate_for_json(size_t size) {
    return allocate(1, size);
}

int main(int argc, char **argv) {
    signals_ignore_file_size_limit();
    json_set_alloc_funcs(allocate_for_json, free);
    int status = dispatch(argc, argv);
    return status ? status : output_flush();
}
