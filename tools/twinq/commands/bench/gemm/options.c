#include "commands/bench/gemm/options.h"

#include "common/errors.h"
#include "common/memory.h"

static int take_shape(gemm_options *options, const char *text) {
    twq_shape shape;
    RETURN_IF_FAILED(parse_shape("--shape", text, &shape));
    for (const twq_shape *known = options->shapes; known < options->shapes + options->shape_count; known++) {
        if (known->m == shape.m && known->n == shape.n && known->k == shape.k) {
            return 0;
        }
    }
    APPEND(options->shapes, options->shape_count, shape);
    return 0;
}

int gemm_options_take(gemm_options *options, int option, const char *value) {
    switch (option) {
    case OPTION_SHAPE:
        return take_shape(options, value);
    case OPTION_TYPE:
        return parse_gemm_type("--type", value, &options->types);
    case OPTION_LAYOUT:
        return parse_layout("--layout", value, &options->layouts);
    case OPTION_WEIGHTS:
        return parse_weights("--weights", value, &options->weights);
    case OPTION_EPILOGUE:
        return parse_epilogue("--epilogue", value, true, &options->epilogues);
    case OPTION_PORTABLE:
        options->portable = true;
        return 0;
    case OPTION_ORDINARY:
        options->ordinary = true;
        return 0;
    case OPTION_EVERY_KERNEL:
        options->every_kernel = true;
        return 0;
    default:
        return fail("bench does not handle its option %d", option);
    }
}

int gemm_options_check(const gemm_options *options) {
    return check_weights("--weights", options->weights, options->types, options->layouts, options->shapes,
                         options->shape_count);
}

static short_text name_type(unsigned type) {
    return format_short("%s", type == TWQ_TYPE_NONE ? "none" : twq_type_name(type));
}

static short_text name_layout(unsigned layout) {
    return format_short("%s", layout_name(layout));
}

static void describe_set(json_t *described, const char *key, unsigned set, short_text (*name)(unsigned)) {
    json_t *names = json_new_array(described, key);
    for (unsigned member = 0; set >> member; member++) {
        if (set >> member & 1) {
            json_array_append_new(names, json_string(name(member).text));
        }
    }
}

json_t *gemm_options_describe(const gemm_options *options) {
    json_t *described = json_pack("{s:b, s:b, s:b}", "portable", options->portable, "ordinary",
                                  options->ordinary, "every_kernel", options->every_kernel);
    json_t *shapes = json_new_array(described, "shapes");
    for (const twq_shape *shape = options->shapes; shape < options->shapes + options->shape_count; shape++) {
        json_array_append_new(shapes, json_pack("[o, o, o]", json_unsigned(shape->m), json_unsigned(shape->n),
                                                json_unsigned(shape->k)));
    }
    describe_set(described, "types", options->types, name_type);
    describe_set(described, "layouts", options->layouts, name_layout);
    /* These are left out when empty, so that the options equal those of a baseline that lacks them. */
    if (options->weights) {
        describe_set(described, "weights", options->weights, name_type);
    }
    if (options->epilogues) {
        describe_set(described, "epilogues", options->epilogues, epilogue_name);
    }
    return described;
}
