#include "commands/tune/shapes_file.h"

#include "base/os/command/libc.h"
#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t"

enum { MAX_FILE_MIB = 1 };

typedef struct keyword {
    const char *word;
    int option;
    bool takes_value;
} keyword;

static const keyword KEYWORDS[] = {
    {"weights", OPTION_WEIGHTS, true},        {"batched", OPTION_BATCH, true},
    {"out", OPTION_OUT_TYPE, true},           {"align", OPTION_ALIGN, true},
    {"matrix", OPTION_MATRIX, false},         {"ordinary", OPTION_ORDINARY, false},
    {"portable", OPTION_PORTABLE, false},     {"tf32", OPTION_TF32, false},
    {"no-scratch", OPTION_NO_SCRATCH, false},
};

/* The flag of which a word that is no keyword must be the value. */
static int option_for_value(const char *word) {
    if (isdigit((unsigned char)word[0])) {
        return OPTION_SHAPE;
    }
    if (strlen(word) == 2 && strspn(word, "ntNT") == 2) {
        return OPTION_LAYOUT;
    }
    bool looks_like_type = type_named(word) || isdigit((unsigned char)word[strlen(word) - 1]);
    return looks_like_type ? OPTION_TYPE : OPTION_EPILOGUE;
}

/* `rest` is strtok_r's place in the line. */
static int take_word(selection *chosen, const char *what, const char *word, char **rest) {
    for (const keyword *known = KEYWORDS; known < KEYWORDS + COUNT_OF(KEYWORDS); known++) {
        if (strcasecmp(word, known->word) == 0) {
            const char *value = known->takes_value ? strtok_r(NULL, BLANKS, rest) : "";
            return value ? selection_take(chosen, known->option, what, value)
                         : usage_error("%s: \"%s\" needs a value after it", what, word);
        }
    }
    return strcasecmp(word, "gemm") == 0 ? 0 : selection_take(chosen, option_for_value(word), what, word);
}

/* The result borrows its arrays from the two arguments. */
static selection with_defaults(selection line, const selection *flags) {
    if (line.batch_count == 0) {
        line.batches = flags->batches;
        line.batch_count = flags->batch_count;
    }
    line.types = line.types ? line.types : flags->types;
    line.layouts = line.layouts ? line.layouts : flags->layouts;
    line.weights = line.weights ? line.weights : flags->weights;
    line.epilogues = line.epilogues ? line.epilogues : flags->epilogues;
    line.out_type = line.out_type ? line.out_type : flags->out_type;
    line.alignment = line.alignment ? line.alignment : flags->alignment;
    line.units = line.units ? line.units : flags->units;
    line.flags |= flags->flags;
    return line;
}

static int read_line(char *line, const char *what, const selection *flags, case_list *cases) {
    line[strcspn(line, "#")] = '\0';
    char *rest = NULL;
    const char *word = strtok_r(line, BLANKS, &rest);
    if (!word) {
        return 0;
    }
    selection chosen = {0};
    int status = 0;
    for (; word && !status; word = strtok_r(NULL, BLANKS, &rest)) {
        status = take_word(&chosen, what, word, &rest);
    }
    if (!status) {
        selection whole = with_defaults(chosen, flags);
        status = chosen.shape_count > 0 ? cases_add(cases, &whole, what)
                                        : usage_error("%s: the line has no shape MxNxK", what);
    }
    selection_free(&chosen);
    return status;
}

static int read_lines(char *text, const char *path, const selection *flags, case_list *cases) {
    int status = 0;
    for (size_t number = 1; *text && !status; number++) {
        size_t length = strcspn(text, "\r\n");
        char *next = text + length + (strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != '\0');
        text[length] = '\0';
        char *what = format_text("%s:%zu", path, number);
        status = read_line(text, what, flags, cases);
        free(what);
        text = next;
    }
    return status;
}

int shapes_file_read(const char *path, const selection *flags, case_list *cases) {
    char *text = NULL;
    size_t size = 0;
    int status = input_read_at_most(path, MAX_FILE_MIB * MIB, &text, &size);
    if (!status && strlen(text) != size) {
        status = usage_error("%s holds a zero byte, but must be text in UTF-8", path);
    }
    if (!status) {
        status = read_lines(text + (skip_byte_order_mark(text) - text), path, flags, cases);
    }
    free(text);
    return status;
}
