#include "shader/package.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"

#define PACKAGE_MAGIC "\x89twinq\r\n"

enum { PACKAGE_VERSION = 2, MAGIC_BYTES = sizeof PACKAGE_MAGIC - 1 };

/* The flags of a piece of code, as they are stored. Its monitor stands above them. */
enum {
    CODE_IS_PTX = 1 << 0,
    CODE_CHECKS_ALL = 1 << 1,
    CODE_CHECKS_BUFFERS = 1 << 2,
    CODE_MONITOR_SHIFT = 32
};

bool package_has_magic(const void *data, size_t size) {
    return size >= MAGIC_BYTES && memcmp(data, PACKAGE_MAGIC, MAGIC_BYTES) == 0;
}

void package_put_start(text *out, size_t variant_count) {
    text_append(out, PACKAGE_MAGIC, MAGIC_BYTES);
    record_put_number(out, PACKAGE_VERSION);
    record_put_number(out, variant_count);
}

void package_put_variant(text *out, const twq_kernel_desc *desc, const shader *module, size_t code_count) {
    record_put_bytes(out, desc->constants, desc->constant_count * sizeof *desc->constants);
    record_put_bytes(out, module->words, shader_words(module).size);
    record_put_number(out, code_count);
}

void package_put_code(text *out, const package_code *code) {
    record_put_number(out, code->image.architecture);
    uint64_t flags = code->image.is_ptx ? CODE_IS_PTX : 0;
    flags |= code->checks == CHECK_ALL ? CODE_CHECKS_ALL : 0;
    flags |= code->checks == CHECK_BUFFERS ? CODE_CHECKS_BUFFERS : 0;
    record_put_number(out, flags | (uint64_t)code->monitor << CODE_MONITOR_SHIFT);
    record_put_bytes(out, code->code.data, code->code.size);
}

static package_code get_code(record_reader *reader) {
    package_code found;
    found.image.architecture = (uint32_t)min_u64(record_get_number(reader), UINT32_MAX);
    uint64_t flags = record_get_number(reader);
    found.image.is_ptx = flags & CODE_IS_PTX;
    found.checks = flags & CODE_CHECKS_BUFFERS ? CHECK_BUFFERS : CHECK_NOTHING;
    if (flags & CODE_CHECKS_ALL) {
        found.checks = CHECK_ALL;
    }
    found.monitor = (uint32_t)(flags >> CODE_MONITOR_SHIFT);
    found.code = record_get_bytes(reader);
    return found;
}

/* An integer equals the real number of the same value, because a build script cannot tell 2 from 2.0. */
static bool constants_equal(twq_constant a, twq_constant b) {
    if (a.id != b.id) {
        return false;
    }
    if (a.kind == TWQ_CONSTANT_INTEGER && b.kind == TWQ_CONSTANT_REAL) {
        return (double)a.value.integer == b.value.real;
    }
    if (a.kind == TWQ_CONSTANT_REAL && b.kind == TWQ_CONSTANT_INTEGER) {
        return a.value.real == (double)b.value.integer;
    }
    return a.kind == b.kind && a.value.bits == b.value.bits;
}

/* The constants in a package need not be aligned, so each is copied out. */
static twq_constant constant_at(bytes constants, size_t index) {
    twq_constant constant;
    memcpy(&constant, (const char *)constants.data + index * sizeof constant, sizeof constant);
    return constant;
}

static bool holds_constants(bytes held, const twq_kernel_desc *desc) {
    bool equal = held.size == desc->constant_count * sizeof(twq_constant);
    for (size_t i = 0; equal && i < desc->constant_count; i++) {
        equal = constants_equal(constant_at(held, i), desc->constants[i]);
    }
    return equal;
}

static void append_constants(bytes constants) {
    error_append(" {");
    for (size_t i = 0; i < constants.size / sizeof(twq_constant); i++) {
        twq_constant constant = constant_at(constants, i);
        error_append("%s%" PRIu32 "=", i ? ", " : "", constant.id);
        if (constant.kind == TWQ_CONSTANT_INTEGER) {
            error_append("%" PRId64, constant.value.integer);
        } else if (constant.kind == TWQ_CONSTANT_REAL) {
            error_append("%g", constant.value.real);
        } else {
            error_append("0x%" PRIx64, constant.value.bits);
        }
    }
    error_append("}");
}

/* Reads a variant and returns its constants. */
static bytes get_variant(record_reader *reader, package_variant *variant) {
    bytes constants = record_get_bytes(reader);
    variant->spirv = record_get_bytes(reader);
    variant->codes = *reader;
    for (uint64_t left = record_get_number(reader); left > 0 && !reader->failed; left--) {
        get_code(reader);
    }
    return constants;
}

static twq_status refuse_constants(record_reader reader, const twq_kernel_desc *desc) {
    error_set("the package was not compiled for the constants");
    append_constants((bytes){(void *)desc->constants, desc->constant_count * sizeof(twq_constant)});
    error_append("; it holds");
    for (uint64_t left = record_get_number(&reader); left > 0; left--) {
        package_variant variant;
        append_constants(get_variant(&reader, &variant));
    }
    return TWQ_ERROR_INVALID;
}

twq_status package_find_variant(const shader_source *source, package_variant *variant) {
    if (!package_has_magic(source->data, source->size)) {
        return FAIL(TWQ_ERROR_COMPILE, "the %zu bytes given as a package are not one", source->size);
    }
    record_reader reader = record_open_sealed(source->data, source->size);
    record_get_number(&reader); /* the magic number */
    uint64_t version = record_get_number(&reader);
    if (version > PACKAGE_VERSION) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the package has version %" PRIu64 ", but twinq %s reads up to %d",
                    version, twq_version(), PACKAGE_VERSION);
    }
    variant->version = version;
    record_reader variants = reader;
    for (uint64_t left = record_get_number(&reader); left > 0 && !reader.failed; left--) {
        if (holds_constants(get_variant(&reader, variant), &source->desc) && !reader.failed) {
            return TWQ_OK;
        }
    }
    return reader.failed ? FAIL(TWQ_ERROR_COMPILE, "the package is damaged or cut short")
                         : refuse_constants(variants, &source->desc);
}

bytes package_find_code(const package_variant *variant, uint32_t architecture, bounds_checks least,
                        uint32_t monitor) {
    record_reader reader = variant->codes;
    bytes best = {0};
    uint64_t best_rank = 0;
    for (uint64_t left = record_get_number(&reader); left > 0 && !reader.failed; left--) {
        package_code found = get_code(&reader);
        uint64_t rank = cuda_image_rank(found.image, architecture);
        if (found.checks >= least && found.monitor == monitor && rank > best_rank) {
            best = found.code;
            best_rank = rank;
        }
    }
    return best;
}
