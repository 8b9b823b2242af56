/* The monitor is code that twinq adds to a shader, so that the shader can print and, on a checked device,
 * report its own faults. It is a rewrite of the SPIR-V, and so the same on both backends.
 *
 * Each instruction that prints or is checked is a site. The rewrite puts a call before or after it, to a
 * function that is written in GLSL (device/). The shader reports only numbers, in the layout of protocol.h,
 * and the host makes sentences of them with the help of the sites. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_MONITOR_H
#define TWINQ_SHADER_SPIRV_MONITOR_MONITOR_H

#include "shader/shader.h"
#include "shader/source.h"
#include "shader/spirv/monitor/format.h"
#include "shader/spirv/monitor/protocol.h"

/* The state and the output, whose slots follow the shader's own. */
enum { MONITOR_SLOTS = 2 };

typedef enum site_kind {
    SITE_BARRIER,
    SITE_CALL, /* of a function that holds a barrier */
    SITE_PRINT,
    SITE_LOCAL, /* an access of which only the indices are checked */
    SITE_BUFFER,
    SITE_SHARED,
    SITE_ADDRESS,
    SITE_TEXEL, /* of an image or a texel buffer */
} site_kind;

/* An index that is not known to be in range until the shader runs. */
typedef struct site_index {
    const char *before; /* the source text since the previous such index, such as "bodies" or ".position" */
    uint32_t length;    /* 0 for a run-time array */
} site_index;

typedef struct monitor_site {
    site_kind kind;
    const char *place; /* "file:line", or NULL if the module has no lines */

    /* For an access. */
    uint32_t mode; /* MODE_* bits; 0 if it only passes a pointer on */
    const site_index *indices;
    uint32_t index_count;
    const char *after; /* the source text after the last index */
    bool is_matrix;    /* it moves a cooperative matrix */
    uint32_t alignment;

    /* For an access to a buffer. */
    uint32_t slot;
    bool picks_slot;       /* its first index is added to the slot */
    uint32_t array_offset; /* of the run-time array */
    uint32_t array_stride;

    /* For an access to a texel. Its `after` is the name of the image, and its `slot` the first of that name.
     */
    bool is_in_array; /* the name is that of an array of images */

    print_format print;
} monitor_site;

/* A shader with the monitor in it. The module's arena owns all that the fields point to. */
typedef struct monitored_shader {
    shader module;
    bool checks;
    bool prints;
    const monitor_site *sites;
    uint32_t site_count;
    const char *lines[UNKNOWN_LINE + 1]; /* the place of each line number in a stamp; NULL if it is unknown */

    bool keeps_shadows;            /* it notes what it writes to buffers, and checks what it reads */
    const bool *has_unseen_writes; /* by slot: it may write there without noting that */
    bool follows_addresses;
    bool has_unseen_address_writes;
    uint32_t sink_bytes;   /* the size that each sink needs */
    uint32_t region_words; /* the size of a region of the pool; 0 if it needs no pool */
} monitored_shader;

/* Builds the monitor's own GLSL, as shader_build does. */
typedef twq_status library_builder(void *user, const shader_source *source, shader *library);

typedef struct monitor_options {
    bool checks; /* otherwise it only prints */
    bool has_addresses;
    uint32_t max_shared_bytes;
    library_builder *build_library;
    void *user;
} monitor_options;

/* Adds the monitor to a shader. If there is nothing to monitor, the result has no words. The
 * caller frees result->module whatever the outcome. The result borrows the shader's params and names. */
twq_status monitor_add(const shader *module, const monitor_options *options, monitored_shader *result);

/* The options for code that is compiled ahead of time, which suit every CUDA device. */
static inline monitor_options monitor_options_of_packages(bool checks) {
    return (monitor_options){.checks = checks, .has_addresses = true, .max_shared_bytes = 48 * 1024};
}

/* Tells apart the forms in which a package may hold a shader's code. It is 0 for the one with no monitor. */
uint32_t monitor_tag(const shader *module, bool checks);

/* The sizes of the parts of the state and the output, in words. */

static inline uint32_t monitor_fault_count(const monitored_shader *monitored) {
    return monitored->checks ? monitored->site_count * FAULTS_PER_SITE : 0;
}

static inline uint32_t monitor_tally_words(const monitored_shader *monitored) {
    return TALLY_FAULTS + monitor_fault_count(monitored);
}

static inline uint32_t monitor_detail_words(const monitored_shader *monitored) {
    return monitor_fault_count(monitored) * DETAIL_WORDS;
}

#endif
