/* A file is the magic string, a version of two bytes, the header's length, the header and the elements. The
 * length has two bytes in version 1, and four in versions 2 and 3. The header is a Python dictionary:
 *
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 */
#include "commands/run/npy.h"

#include "base/os/command/libc.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    LENGTH_OFFSET = MAGIC_BYTES + 2,
    NEWEST_VERSION = 3,
    DATA_ALIGNMENT = 64,
};

enum { HAS_TYPE = 1 << 0, HAS_ORDER = 1 << 1, HAS_SHAPE = 1 << 2 };

typedef struct header {
    const char *next; /* the text that is yet to be parsed */
    unsigned keys;    /* HAS_* */
    short_text type;  /* as NumPy spells it, such as "<f4" */
    bool has_fields;
    bool is_fortran;
    npy_array array;
} header;

bool npy_is_named(const char *path) {
    return has_extension(path, ".npy");
}

/* Returns UINT64_MAX if the count overflows. */
static uint64_t element_count(const npy_array *array) {
    uint64_t count = 1;
    for (size_t i = 0; i < array->rank; i++) {
        if (__builtin_mul_overflow(count, array->shape[i], &count)) {
            count = UINT64_MAX;
        }
    }
    return count;
}

/* Skips white space, and then the token if it is next. */
static bool take(header *h, const char *token) {
    h->next += strspn(h->next, " \t\r\n");
    bool is_next = strncmp(h->next, token, strlen(token)) == 0;
    h->next += is_next ? strlen(token) : 0;
    return is_next;
}

static bool take_string(header *h, short_text *string) {
    if (!take(h, "'") && !take(h, "\"")) {
        return false;
    }
    char quote = h->next[-1];
    const char *end = strchr(h->next, quote);
    if (end) {
        *string = format_short("%.*s", (int)(end - h->next), h->next);
        h->next = end + 1;
    }
    return end != NULL;
}

/* Parses items between two brackets, with commas between them and perhaps after the last. */
static bool take_list(header *h, const char *open, bool (*take_item)(header *), const char *close) {
    if (!take(h, open)) {
        return false;
    }
    while (!take(h, close)) {
        if (!take_item(h)) {
            return false;
        }
        if (!take(h, ",")) {
            return take(h, close);
        }
    }
    return true;
}

static bool take_dimension(header *h) {
    if (!isdigit((unsigned char)*h->next) || h->array.rank == NPY_MAX_DIMENSIONS) {
        return false;
    }
    char *end = NULL;
    h->array.shape[h->array.rank++] = strtoull(h->next, &end, 10);
    h->next = end + (*end == 'L'); /* Python 2 put an L after long integers */
    return true;
}

static bool take_entry(header *h) {
    short_text key;
    if (!take_string(h, &key) || !take(h, ":")) {
        return false;
    }
    if (strcmp(key.text, "descr") == 0) {
        h->keys |= HAS_TYPE;
        h->has_fields = take(h, "[");
        return !h->has_fields && take_string(h, &h->type);
    }
    if (strcmp(key.text, "fortran_order") == 0) {
        h->keys |= HAS_ORDER;
        h->is_fortran = take(h, "True");
        return h->is_fortran || take(h, "False");
    }
    h->keys |= HAS_SHAPE;
    h->array.rank = 0;
    return strcmp(key.text, "shape") == 0 && take_list(h, "(", take_dimension, ")");
}

static int find_type(const char *path, header *h) {
    const char *code = h->type.text + (strspn(h->type.text, "<>|=") > 0);
    h->array.is_bool = strcmp(code, "b1") == 0;
    for (twq_type type = TWQ_TYPE_U8; twq_type_name(type); type++) {
        const char *known = type_has_whole_bytes(type) ? element_type_of(type)->numpy_code : NULL;
        if (known && strcmp(h->array.is_bool ? "u1" : code, known) == 0) {
            h->array.type = type;
            return 0;
        }
    }
    return fail("%s has elements of NumPy's type %s, but only booleans, integers and floats of up to 64 bits "
                "can be read: save it as one of those, with astype or view",
                path, h->type.text);
}

static int parse_dictionary(const char *path, const char *text, header *h) {
    h->next = text;
    bool is_valid = take_list(h, "{", take_entry, "}") && h->keys == (HAS_TYPE | HAS_ORDER | HAS_SHAPE);
    if (h->has_fields) {
        return fail("%s is a structured array: save one of its fields, or its bytes with view(numpy.uint8)",
                    path);
    }
    return is_valid ? find_type(path, h)
                    : fail("%s is damaged: its header does not state a type, an order and a shape", path);
}

/* Parses the header, and sets *end to the offset at which the elements begin. */
static int parse_header(const char *path, const char *file, size_t size, header *h, size_t *end) {
    unsigned version = size > MAGIC_BYTES ? (unsigned char)file[MAGIC_BYTES] : 1;
    if (version < 1 || version > NEWEST_VERSION) {
        return fail("%s has version %u of the .npy format, but twinq reads versions 1 to %d", path, version,
                    NEWEST_VERSION);
    }
    twq_type length_type = version == 1 ? TWQ_TYPE_U16 : TWQ_TYPE_U32;
    size_t start = LENGTH_OFFSET + twq_type_size(length_type);
    *end = start + (size >= start ? element_bits(length_type, file + LENGTH_OFFSET, 0) : 0);
    if (*end > size) {
        return fail("%s is cut short: it ends within its header", path);
    }
    char *text = or_out_of_memory(strndup(file + start, *end - start));
    int status = parse_dictionary(path, text, h);
    free(text);
    return status;
}

static int check_size(const char *path, const npy_array *array, size_t size) {
    uint64_t count = element_count(array);
    size_t element_size = twq_type_size(array->type);
    if (count > size / element_size) {
        return fail("%s is cut short: its shape has %s of %s, but it holds %zu", path,
                    count_text(count, "element").text, twq_type_name(array->type), size / element_size);
    }
    if (count * element_size < size) {
        return fail("%s has %s after its array: save each array to a file of its own", path,
                    count_text(size - count * element_size, "byte").text);
    }
    return 0;
}

/* In Fortran order the first index varies fastest, and in C order the last. */
static void copy_to_c_order(const npy_array *array, const char *from, char *to, size_t size) {
    size_t element_size = twq_type_size(array->type);
    for (size_t position = 0; position < size / element_size; position++) {
        size_t c_position = 0;
        size_t rest = position;
        for (size_t axis = 0; axis < array->rank; axis++) {
            c_position = c_position * array->shape[axis] + rest % array->shape[axis];
            rest /= array->shape[axis];
        }
        memcpy(to + c_position * element_size, from + position * element_size, element_size);
    }
}

static void swap_byte_order(char *data, size_t size, size_t element_size) {
    for (char *element = data; element < data + size; element += element_size) {
        for (char *low = element, *high = element + element_size - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

static bool has_magic(const char *data, size_t size) {
    return size >= MAGIC_BYTES && memcmp(data, MAGIC, MAGIC_BYTES) == 0;
}

int npy_describe(const char *path, const char *data, size_t size, npy_array *array) {
    header h = {0};
    size_t offset = 0;
    RETURN_IF_FAILED(has_magic(data, size) ? parse_header(path, data, size, &h, &offset) : 0);
    *array = h.array;
    return 0;
}

int npy_decode(const char *path, npy_array *array, char **data, size_t *size) {
    header h = {0};
    size_t offset = 0;
    RETURN_IF_FAILED(parse_header(path, *data, *size, &h, &offset));
    *size -= offset;
    RETURN_IF_FAILED(check_size(path, &h.array, *size));
    if (h.is_fortran) {
        char *ordered = allocate(*size, 1);
        copy_to_c_order(&h.array, *data + offset, ordered, *size);
        free(*data);
        *data = ordered;
    } else {
        memmove(*data, *data + offset, *size);
    }
    if (h.type.text[0] == '>') {
        swap_byte_order(*data, *size, twq_type_size(h.array.type));
    }
    *array = h.array;
    return 0;
}

int npy_read_or_raw(const char *path, npy_array *array, char **data, size_t *size) {
    *array = (npy_array){0};
    RETURN_IF_FAILED(input_read(path, data, size));
    if (has_magic(*data, *size)) {
        return npy_decode(path, array, data, size);
    }
    if (has_extension(path, ".npz")) {
        return fail("%s is an archive of arrays: unzip it, and name one of its .npy files", path);
    }
    if (npy_is_named(path)) {
        return fail(
            "%s is not in NumPy's format: write it with numpy.save, or give raw bytes another extension",
            path);
    }
    return 0;
}

static bool holds_booleans(const char *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (data[i] != 0 && data[i] != 1) {
            return false;
        }
    }
    return true;
}

static char *format_dictionary(const npy_array *array) {
    char *text = format_text("{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                             twq_type_size(array->type) == 1 ? '|' : '<',
                             array->is_bool ? "b1" : element_type_of(array->type)->numpy_code);
    for (size_t i = 0; i < array->rank; i++) {
        append_text(&text, "%s%" PRIu64, i > 0 ? ", " : "", array->shape[i]);
    }
    append_text(&text, "%s), }", array->rank == 1 ? "," : "");
    return text;
}

int npy_write(const char *path, twq_type type, const npy_array *model, const char *data, size_t size) {
    uint64_t count = size / twq_type_size(type);
    bool keeps_shape = model->type && element_count(model) == count;
    npy_array array = keeps_shape ? *model : (npy_array){.rank = 1, .shape = {count}};
    array.type = type;
    array.is_bool = model->is_bool && type == TWQ_TYPE_U8 && holds_booleans(data, size);

    /* The header always fits version 1 of the format. It is padded with spaces, and ends in a line break. */
    char *dictionary = format_dictionary(&array);
    size_t start = LENGTH_OFFSET + sizeof(uint16_t);
    size_t end = (start + strlen(dictionary)) / DATA_ALIGNMENT * DATA_ALIGNMENT + DATA_ALIGNMENT;
    char *file = allocate(end + size, 1);
    memcpy(file, MAGIC "\x01", LENGTH_OFFSET);
    element_set(TWQ_TYPE_U16, file + LENGTH_OFFSET, 0, (double)(end - start));
    memset(stpcpy(file + start, dictionary), ' ', end - start - strlen(dictionary));
    file[end - 1] = '\n';
    memcpy(file + end, data, size);
    int status = output_write(path, file, end + size);
    free(file);
    free(dictionary);
    return status;
}
