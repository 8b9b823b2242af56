/* What every subcommand shares: its command line, --device, --json and the JSON document.
 *
 *     setup s = {0};
 *     int status = setup_parse(&s, &line, &my_options, argc, argv);
 *     status = status ? status : setup_open(&s);
 *     status = status ? status : work(&s, &my_options);
 *     return setup_close(&s, status);
 */
#ifndef TWINQ_COMMAND_SETUP_H
#define TWINQ_COMMAND_SETUP_H

#include "common/json.h"

#include <getopt.h>
#include <stdbool.h>
#include <twinq.h>

enum {
    OPTION_OPERAND = 1, /* an argument that is no flag */
    OPTION_DEVICE = 256,
    OPTION_JSON,
    OPTION_FIRST_OWN, /* a subcommand numbers its long flags from here */
};

/* The end of a subcommand's help. */
#define SETUP_HELP                                                                          \
    "      --device SELECTOR   cuda, vulkan:1, all, a UUID or part of a name; repeatable\n" \
    "                          (default: $TWINQ_DEVICE, else all)\n"                        \
    "      --json FILE         also write the results as JSON; with -, print only JSON\n"   \
    "  -h, --help              show this help\n"

typedef struct command_line {
    const char *help;
    const char *short_options;         /* as for getopt; may be NULL */
    const struct option *long_options; /* the subcommand's own, ending in a zero entry; may be NULL */
    /* Gets flags and operands in their order and returns an exit status. NULL: there are none. */
    int (*take)(void *options, int option, const char *value);
} command_line;

typedef struct setup {
    const char **selectors;
    size_t selector_count;
    const char *json_path; /* NULL without --json */
    twq_context *context;
    twq_device_info *devices; /* those chosen, each once, in ranked order within each selector */
    size_t device_count;
    json_t *document; /* has "schema", "version", "command" and "devices", in the order of `devices` */
} setup;

/* argv[0] is the subcommand's name. For --help, prints the help and exits. Claims the --json file. */
int setup_parse(setup *s, const command_line *line, void *options, int argc, char **argv);

/* Creates the context, for work that needs no device. */
int setup_open_context(setup *s);

/* Lists the chosen devices, without opening them. A selector that matches nothing is an error. */
int setup_choose_devices(setup *s);

/* Both of the above. */
int setup_open(setup *s);

/* Whether --device or $TWINQ_DEVICE asks for anything but "all". */
bool setup_names_devices(const setup *s);

/* Opens s->devices[index]. `flags` are those of twq_device_desc. */
twq_status setup_create_device(const setup *s, size_t index, uint64_t flags, twq_device **device);

/* Writes the document if --json was given. Call it once there are results, good or bad. */
int setup_write_json(const setup *s);

/* Releases everything and returns `status`. */
int setup_close(setup *s, int status);

#endif
