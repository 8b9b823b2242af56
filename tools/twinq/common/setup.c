#include "common/setup.h"

#include "base/os/command/libc.h"
#include "base/os/environment.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

static struct option *all_long_options(const struct option *own) {
    static const struct option shared[] = {
        {"device", required_argument, NULL, OPTION_DEVICE},
        {"json", required_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    size_t count = 0;
    while (own && own[count].name) {
        count++;
    }
    struct option *all = allocate(count + COUNT_OF(shared), sizeof *all);
    for (size_t i = 0; i < count; i++) {
        all[i] = own[i];
    }
    memcpy(all + count, shared, sizeof shared);
    return all;
}

/* Explains why getopt_long refused the argument `word`. `problem` is the ':' or '?' that it returned. */
static int refuse_option(const char *command, const char *word, int problem) {
    if (problem == ':') {
        return usage_error("%s needs a value; see twinq %s --help", word, command);
    }
    if (optopt && strncmp(word, "--", 2) == 0) {
        return usage_error("%.*s takes no value", (int)strcspn(word, "="), word);
    }
    return usage_error("%s has no option %s; see twinq %s --help", command, word, command);
}

static int take_option(setup *s, const command_line *line, void *options, int option, const char *value) {
    switch (option) {
    case OPTION_DEVICE:
        APPEND(s->selectors, s->selector_count, value);
        return value[0] ? 0 : usage_error("--device needs a selector, such as cuda or vulkan:0");
    case OPTION_JSON:
        s->json_path = value;
        return 0;
    case 'h':
        fputs(line->help, stdout);
        exit(output_flush());
    default:
        if (!line->take) {
            return usage_error("%s takes no argument, but got \"%s\"", text_at(s->document, "command"),
                               value);
        }
        return line->take(options, option, value);
    }
}

int setup_parse(setup *s, const command_line *line, void *options, int argc, char **argv) {
    s->document = json_pack("{s:i, s:s, s:s, s:[]}", "schema", JSON_SCHEMA, "version", twq_version(),
                            "command", argv[0], "devices");
    /* "-" keeps operands in their place among the flags; ":" tells a missing value from an unknown flag. */
    short_text short_options = format_short("-:h%s", line->short_options ? line->short_options : "");
    struct option *long_options = all_long_options(line->long_options);
    int status = 0;
    while (!status) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, short_options.text, long_options, NULL);
        if (option == -1) {
            break;
        }
        if (option == '?' || option == ':') {
            status = refuse_option(argv[0], word, option);
        } else {
            status = take_option(s, line, options, option, optarg);
        }
    }
    for (int after_dashes = optind; !status && after_dashes < argc; after_dashes++) {
        status = take_option(s, line, options, OPTION_OPERAND, argv[after_dashes]);
    }
    free(long_options);
    RETURN_IF_FAILED(status);
    RETURN_IF_FAILED(output_claim_environment_trace());
    return s->json_path ? output_claim("--json", s->json_path) : 0;
}

int setup_open_context(setup *s) {
    return check(twq_context_create(s->context_desc, &s->context));
}

static void add_device(setup *s, const twq_device_info *info) {
    for (size_t i = 0; i < s->device_count; i++) {
        if (strcmp(s->devices[i].id, info->id) == 0) {
            return;
        }
    }
    APPEND(s->devices, s->device_count, *info);
    json_array_append_new(json_object_get(s->document, "devices"),
                          json_pack("{s:s, s:o, s:s, s:s, s:o, s:o}", "id", info->id, "name",
                                    json_text(info->name), "type", twq_device_type_name(info->type), "uuid",
                                    info->uuid, "device_local_bytes", json_unsigned(info->device_local_bytes),
                                    "driver", json_text(info->driver)));
}

static int add_matches(setup *s, const char *selector) {
    const twq_device_desc *desc = TWQ_DESC(twq_device_desc, .selector = selector);
    size_t count = 0;
    RETURN_IF_FAILED(check(twq_context_count_devices(s->context, desc, &count)));
    if (count == 0) {
        /* This call fails, and its message says why nothing matches. */
        twq_device_choice choice = {.struct_size = sizeof choice};
        twq_context_choose_device(s->context, desc, &choice);
        return fail("%s", twq_last_error());
    }
    for (size_t i = 0; i < count; i++) {
        twq_device_info info = {.struct_size = sizeof info};
        RETURN_IF_FAILED(check(twq_context_get_device_info(s->context, desc, i, &info)));
        add_device(s, &info);
    }
    return 0;
}

int setup_choose_devices(setup *s) {
    if (s->selector_count == 0) {
        return add_matches(s, NULL);
    }
    for (size_t i = 0; i < s->selector_count; i++) {
        RETURN_IF_FAILED(add_matches(s, s->selectors[i]));
    }
    return 0;
}

int setup_open(setup *s) {
    RETURN_IF_FAILED(setup_open_context(s));
    return setup_choose_devices(s);
}

bool setup_names_devices(const setup *s) {
    const char *selector = s->selector_count ? s->selectors[0] : environment_get("TWINQ_DEVICE");
    return s->selector_count > 1 || (selector && selector[0] && strcasecmp(selector, "all") != 0);
}

twq_status setup_create_device(const setup *s, size_t index, uint64_t flags, twq_device **device) {
    return twq_device_create(
        s->context, TWQ_DESC(twq_device_desc, .selector = s->devices[index].id, .flags = flags), device);
}

int setup_write_json(const setup *s) {
    return s->json_path ? json_write(s->document, s->json_path) : 0;
}

int setup_close(setup *s, int status) {
    json_decref(s->document);
    free(s->devices);
    twq_context_destroy(s->context);
    free((void *)s->selectors);
    return status;
}
