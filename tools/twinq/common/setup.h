/* What every subcommand shares: parsing its command line, choosing devices by --device, and the JSON document
 * that --json writes.
 *
 * A subcommand starts with a zeroed `setup` and calls setup_parse, then setup_open, then does its work and
 * calls setup_write_json. It ends with setup_close, whether or not the earlier steps succeeded. */
#ifndef TWINQ_COMMAND_SETUP_H
#define TWINQ_COMMAND_SETUP_H

#include "base/os/command/libc.h"
#include "common/json.h"

#include <stdbool.h>
#include <twinq.h>

enum {
    OPTION_OPERAND = 1, /* an argument that is not a flag */
    OPTION_DEVICE = 256,
    OPTION_JSON,
    OPTION_FIRST_OWN, /* a subcommand numbers its long flags from here */
};

/* The help for the options above, which ends a subcommand's own. */
#define SETUP_HELP                                                                          \
    "      --device SELECTOR   cuda, vulkan:1, all, a UUID or part of a name; repeatable\n" \
    "                          (default: $TWINQ_DEVICE, else all)\n"                        \
    "      --json FILE         also write the results as JSON; with -, print only JSON\n"   \
    "  -h, --help              show this help\n"

typedef struct command_line {
    const char *help;
    const char *short_options;         /* as for getopt; may be NULL */
    const struct option *long_options; /* the subcommand's own, ending in a zero entry; may be NULL */
    /* Called for each of the subcommand's own flags and operands, in order, and returns an exit status. It is
     * NULL if the subcommand has none. */
    int (*take)(void *options, int option, const char *value);
} command_line;

typedef struct setup {
    const char **selectors;
    size_t selector_count;
    const char *json_path; /* NULL without --json */
    const twq_context_desc
        *context_desc; /* NULL unless the subcommand sets it before the context is created */
    twq_context *context;
    twq_device_info *devices; /* the chosen devices, without repeats, ranked within each selector */
    size_t device_count;
    json_t *document; /* has "schema", "version", "command" and "devices", in the order of `devices` */
} setup;

/* Parses the arguments and claims the --json file. argv[0] is the subcommand's name. With --help, it prints
 * the help and exits. */
int setup_parse(setup *s, const command_line *line, void *options, int argc, char **argv);

/* Creates the context. Work that needs no device calls only this. */
int setup_open_context(setup *s);

/* Lists the chosen devices, without opening them. A selector that matches nothing is an error. */
int setup_choose_devices(setup *s);

/* Creates the context and chooses the devices. */
int setup_open(setup *s);

/* Returns whether --device or $TWINQ_DEVICE asks for anything but "all". */
bool setup_names_devices(const setup *s);

/* Opens s->devices[index]. `flags` are those of twq_device_desc. */
twq_status setup_create_device(const setup *s, size_t index, uint64_t flags, twq_device **device);

/* Writes the document if --json was given. Call it whenever there are results, even if some are failures. */
int setup_write_json(const setup *s);

/* Releases everything and returns `status`. */
int setup_close(setup *s, int status);

#endif
