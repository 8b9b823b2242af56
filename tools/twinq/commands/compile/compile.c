#include "commands/compile/compile.h"

#include "commands/compile/depfile.h"
#include "common/errors.h"
#include "common/kernel/sources.h"
#include "common/memory.h"
#include "common/output.h"

/* clang-format off */
static const char help[] =
    "Usage: twinq compile SHADER -o FILE [OPTION]...\n"
    "Compiles a GLSL or SPIR-V shader to a package, which twq_kernel_create, twinq inspect and\n"
    "twinq run take on both backends. Needs no GPU.\n"
    "\n"
    "  -o, --output FILE       the package to write\n"
    "      --arch N            include CUDA code for this compute capability, such as 90; repeatable.\n"
    "                          This needs NVRTC; with no --arch, CUDA needs NVRTC at run time instead\n"
    "      --variant ID=VALUE[,ID=VALUE]...\n"
    "                          include this set of specialization constants, on top of --const;\n"
    "                          repeatable. An empty set stands for the shader's defaults\n"
    "      --depfile FILE      write a rule for make or ninja that lists the included files\n"
    SOURCE_HELP
    CHECKED_HELP
    "      --device SELECTOR   as --arch, for each CUDA device that matches; repeatable\n"
    "      --json FILE         describe the package as JSON; - is standard output\n"
    "  -h, --help              show this help\n";
/* clang-format on */

enum { OPTION_VARIANT = OPTION_AFTER_KERNEL, OPTION_DEPFILE };

typedef struct compile_options {
    kernel_specs specs;
    const char *output;
    const char *depfile;
    const char **variants;
    size_t variant_count;
} compile_options;

static int take_option(void *user, int option, const char *value) {
    compile_options *options = user;
    switch (option) {
    case 'o':
        options->output = value;
        return 0;
    case OPTION_DEPFILE:
        options->depfile = value;
        return 0;
    case OPTION_VARIANT:
        APPEND(options->variants, options->variant_count, value);
        return 0;
    default:
        return specs_take(&options->specs, option, value);
    }
}

static int check_options(compile_options *options) {
    if (options->specs.count > 1 || options->specs.items[0].is_native) {
        return usage_error("compile takes one GLSL or SPIR-V shader");
    }
    RETURN_IF_FAILED(specs_finish(&options->specs, "compile"));
    if (!options->output) {
        return usage_error("compile needs -o FILE for the package");
    }
    RETURN_IF_FAILED(output_claim("-o", options->output));
    return options->depfile ? output_claim("--depfile", options->depfile) : 0;
}

static int parse_variant(const char *text, const kernel_spec *shader, twq_constant_set *set) {
    constant_list list = {0};
    for (size_t i = 0; i < shader->constants.count; i++) {
        constants_set(&list, shader->constants.items[i]);
    }
    int status = text[0] ? constants_parse(&list, &shader->declarations, "--variant", text) : 0;
    *set = (twq_constant_set){list.items, list.count};
    return status;
}

static void describe_package(const setup *s, const compile_options *options, size_t size) {
    json_t *package =
        json_pack("{s:o, s:o}", "path", json_text(options->output), "bytes", json_unsigned(size));
    json_t *architectures = json_new_array(package, "architectures");
    for (size_t i = 0; i < options->specs.architecture_count; i++) {
        json_array_append_new(architectures, json_integer(options->specs.architectures[i]));
    }
    json_object_set_new(s->document, "package", package);
}

static int write_package(const setup *s, const compile_options *options, const twq_constant_set *sets) {
    const kernel_specs *specs = &options->specs;
    twq_kernel_desc kernel = spec_describe(&specs->items[0], NULL);
    void *package = NULL;
    size_t size = 0;
    RETURN_IF_FAILED(check(twq_compile(s->context, &kernel, TWQ_OUTPUT_PACKAGE,
                                       TWQ_DESC(twq_compile_desc, .architectures = specs->architectures,
                                                .architecture_count = specs->architecture_count,
                                                .constant_sets = options->variant_count ? sets : NULL,
                                                .constant_set_count = options->variant_count,
                                                .device_flags = specs->device_flags),
                                       &package, &size)));
    /* The depfile is written first. A package without one would seem up to date even
     * after an include changes. */
    int status = options->depfile ? depfile_write(options->depfile, options->output, &specs->items[0]) : 0;
    if (!status) {
        status = output_write(options->output, package, size);
    }
    describe_package(s, options, size);
    twq_free(package);
    return status;
}

static int compile(setup *s, compile_options *options) {
    unsigned wanted =
        (options->depfile ? WANT_INCLUDES : 0) | (options->variant_count ? WANT_DECLARATIONS : 0);
    RETURN_IF_FAILED(sources_examine(&options->specs, wanted));
    RETURN_IF_FAILED(setup_open_context(s));
    twq_constant_set *sets = allocate(options->variant_count, sizeof *sets);
    int status = 0;
    for (size_t i = 0; !status && i < options->variant_count; i++) {
        status = parse_variant(options->variants[i], &options->specs.items[0], &sets[i]);
    }
    if (!status) {
        status = specs_add_device_architectures(&options->specs, s);
    }
    if (!status) {
        status = write_package(s, options, sets);
    }
    for (size_t i = 0; i < options->variant_count; i++) {
        free((void *)sets[i].constants);
    }
    free(sets);
    return status;
}

static int parse_and_compile(setup *s, compile_options *options, int argc, char **argv) {
    static const struct option long_options[] = {
        SOURCE_LONG_OPTIONS,
        {"output", required_argument, NULL, 'o'},
        {"arch", required_argument, NULL, OPTION_ARCH},
        {"variant", required_argument, NULL, OPTION_VARIANT},
        {"depfile", required_argument, NULL, OPTION_DEPFILE},
        {0},
    };
    static const command_line line = {help, SOURCE_SHORT_OPTIONS "o:", long_options, take_option};
    RETURN_IF_FAILED(setup_parse(s, &line, options, argc, argv));
    RETURN_IF_FAILED(check_options(options));
    RETURN_IF_FAILED(compile(s, options));
    return setup_write_json(s);
}

int compile_main(int argc, char **argv) {
    setup s = {0};
    compile_options options = {0};
    int status = parse_and_compile(&s, &options, argc, argv);
    free((void *)options.variants);
    specs_release(&options.specs);
    return setup_close(&s, status);
}
