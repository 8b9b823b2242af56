#include "ops/common/tuning_file/reader.h"

#include <stdio.h>
#include <string.h>

#include "base/ascii.h"
#include "base/numbers.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-."

enum { MAX_WORDS = 32 };

static const tunable *const tunables[] = {&gemm_tunable};

/* What the next line must be, apart from comments and empty lines. */
typedef enum expectation {
    EXPECT_HEADER,
    EXPECT_DEVICE,
    EXPECT_DRIVER,
    EXPECT_ENTRY, /* or another device, or the end */
    EXPECT_NOTHING,
} expectation;

typedef struct reader {
    tuning_contents *contents;
    tuning_identity own;
    tuning_identity section;
    bool is_own_section;
    expectation expected;
    size_t line;
    size_t start, end, next; /* the offsets of the line, of its ending, and of the line after it */
} reader;

/* Cuts the blanks off the end of the text, and returns where it starts without blanks. */
static char *trim(char *string) {
    size_t length = strlen(string);
    while (length > 0 && strchr(BLANKS, string[length - 1])) {
        string[--length] = '\0';
    }
    return string + strspn(string, BLANKS);
}

/* Makes a name from a driver fit on a line, in the form in which that line is read back. */
static void tidy(char *name) {
    for (char *next = name; *next; next++) {
        *next = tuning_is_control(*next) ? ' ' : *next;
    }
    const char *trimmed = trim(name);
    memmove(name, trimmed, strlen(trimmed) + 1);
}

tuning_identity tuning_identity_of(const twq_device *device) {
    const size_t room = TUNING_MAX_LINE_BYTES - strlen("device ");
    tuning_identity identity;
    (void)snprintf(identity.device, room, "%s %s", device->backend->name, device->info.name);
    (void)snprintf(identity.driver, room, "%s", device->info.driver);
    tidy(identity.device);
    tidy(identity.driver);
    return identity;
}

/* If the line's first word is `keyword`, returns the rest of the line. Otherwise returns NULL. */
static const char *after_keyword(const char *line, const char *keyword) {
    size_t length = strcspn(line, BLANKS);
    bool matches = length == strlen(keyword) && ascii_equal_up_to(line, keyword, length);
    return matches ? line + length + strspn(line + length, BLANKS) : NULL;
}

/* Cuts the text into words, in place. */
static twq_status split(char *rest, const char **words, size_t *count) {
    *count = 0;
    for (rest += strspn(rest, BLANKS); *rest; rest += strspn(rest, BLANKS)) {
        size_t length = strcspn(rest, BLANKS);
        if (strspn(rest, WORD_CHARACTERS) != length) {
            return FAIL(TWQ_ERROR_INVALID, "\"%.*s\" may have only letters, digits and the signs _ + - .",
                        (int)length, rest);
        }
        if (*count == MAX_WORDS) {
            return FAIL(TWQ_ERROR_INVALID, "an entry has at most %d words", MAX_WORDS);
        }
        words[(*count)++] = rest;
        rest += length;
        if (*rest) {
            *rest++ = '\0';
        }
    }
    return TWQ_OK;
}

static twq_status read_header(reader *state, const char *line) {
    const char *rest = after_keyword(line, "twinq");
    const char *version = rest ? after_keyword(rest, "tuning") : NULL;
    if (!version || version[0] < '1' || version[strspn(version, "0123456789")]) {
        return FAIL(TWQ_ERROR_INVALID, "this is no tuning file, which begins with \"twinq tuning %d\"",
                    TUNING_FORMAT_VERSION);
    }
    if (strtoull(version, NULL, 10) != TUNING_FORMAT_VERSION) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "the file has version %s of the format, but twinq %s reads only %d", version,
                    twq_version(), TUNING_FORMAT_VERSION);
    }
    state->expected = EXPECT_DEVICE;
    return TWQ_OK;
}

static void begin_section(reader *state, const char *driver_name) {
    tuning_contents *contents = state->contents;
    (void)snprintf(state->section.driver, sizeof state->section.driver, "%s", driver_name);
    bool is_same_device = strcmp(state->section.device, state->own.device) == 0;
    state->is_own_section = is_same_device && strcmp(state->section.driver, state->own.driver) == 0;
    if (state->is_own_section) {
        contents->has_own_section = true;
        contents->own_section_end = state->next;
    } else if (is_same_device || contents->section_count == 0) {
        contents->nearest = state->section;
    }
    contents->section_count++;
    state->expected = EXPECT_ENTRY;
}

void tuning_skip(tuning_contents *contents, size_t line) {
    if (contents->skipped_count++ == 0 || line < contents->first_skipped_line) {
        contents->first_skipped_line = line;
        (void)snprintf(contents->skip_reason, sizeof contents->skip_reason, "line %zu: %s", line,
                       twq_last_error());
    }
}

static twq_status read_key(const char *const *words, size_t count, tuning_key *key) {
    for (size_t index = 0; index < COUNT_OF(tunables); index++) {
        if (ascii_equal(words[0], tunables[index]->name)) {
            key->operation = tunables[index];
            return key->operation->read(words + 1, count - 1, key);
        }
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this version of twinq has no operation \"%s\"", words[0]);
}

/* Splits "OPERATION WORD... = KERNEL" into the words before the "=" and the kernel's name. */
static twq_status split_entry(char *line, const char **words, size_t *count, char *kernel) {
    const char *after[MAX_WORDS];
    size_t after_count = 0;
    *count = 0;
    char *equals = strchr(line, '=');
    if (equals) {
        *equals = '\0';
        TRY(split(line, words, count));
        TRY(split(equals + 1, after, &after_count));
    }
    if (*count < 2 || after_count != 1) {
        return FAIL(TWQ_ERROR_INVALID, "expected an entry such as \"gemm f16 64x64x64 nt = KERNEL\"");
    }
    if (snprintf(kernel, TUNING_KERNEL_BYTES, "%s", after[0]) >= TUNING_KERNEL_BYTES) {
        return FAIL(TWQ_ERROR_INVALID, "a kernel's name has at most %d letters", TUNING_KERNEL_BYTES - 1);
    }
    return TWQ_OK;
}

static twq_status read_entry(reader *state, char *line) {
    tuning_entry entry = {.line = state->line, .start = state->start, .end = state->end};
    const char *words[MAX_WORDS];
    size_t count = 0;
    TRY(split_entry(line, words, &count, entry.kernel));
    twq_status status = read_key(words, count, &entry.key);
    if (status != TWQ_OK && status != TWQ_ERROR_UNSUPPORTED) {
        return status;
    }
    if (!state->is_own_section) {
        return TWQ_OK;
    }
    state->contents->own_section_end = state->next;
    if (status == TWQ_ERROR_UNSUPPORTED) {
        tuning_skip(state->contents, state->line);
        return TWQ_OK;
    }
    return ARRAY_PUSH(&state->contents->entries, entry);
}

/* Reads a trimmed line that is neither empty nor a comment. */
static twq_status read_statement(reader *state, char *line) {
    /* The names of devices and drivers may hold any character, so their lines have no comments. */
    const char *device_name = after_keyword(line, "device");
    const char *driver_name = after_keyword(line, "driver");
    if (!device_name && !driver_name) {
        line[strcspn(line, "#")] = '\0';
        trim(line);
    }
    switch (state->expected) {
    case EXPECT_HEADER:
        return read_header(state, line);
    case EXPECT_NOTHING:
        return FAIL(TWQ_ERROR_INVALID, "only comments may follow the line \"end\"");
    case EXPECT_DRIVER:
        if (!driver_name) {
            return FAIL(TWQ_ERROR_INVALID, "expected \"driver\" and its name after the line \"device\"");
        }
        begin_section(state, driver_name);
        return TWQ_OK;
    case EXPECT_DEVICE:
    case EXPECT_ENTRY:
        break;
    }
    if (device_name) {
        (void)snprintf(state->section.device, sizeof state->section.device, "%s", device_name);
        state->expected = EXPECT_DRIVER;
        return TWQ_OK;
    }
    if (ascii_equal(line, "end")) {
        state->contents->end_line_start = state->start;
        state->expected = EXPECT_NOTHING;
        return TWQ_OK;
    }
    if (state->expected == EXPECT_DEVICE || driver_name) {
        return FAIL(TWQ_ERROR_INVALID, "expected \"device\", a backend and a device's name before this line");
    }
    return read_entry(state, line);
}

/* Finds where the line at state->start ends. The zero byte after the file stops the search. */
static twq_status find_line_end(reader *state, bytes file) {
    const char *data = file.data;
    size_t end = state->start;
    while (!tuning_is_control(data[end]) || data[end] == '\t') {
        end++;
    }
    if (end < file.size && data[end] != '\r' && data[end] != '\n') {
        return FAIL(TWQ_ERROR_INVALID, "the line holds the byte 0x%02x, but a tuning file is text in UTF-8",
                    (unsigned)data[end]);
    }
    if (end - state->start > TUNING_MAX_LINE_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "the line is longer than the limit of %d bytes", TUNING_MAX_LINE_BYTES);
    }
    state->end = end;
    state->next = end + (strncmp(data + end, "\r\n", 2) == 0 ? 2 : 1);
    return TWQ_OK;
}

static twq_status read_line(reader *state, bytes file) {
    TRY(find_line_end(state, file));
    char copy[TUNING_MAX_LINE_BYTES + 1];
    memcpy(copy, (const char *)file.data + state->start, state->end - state->start);
    copy[state->end - state->start] = '\0';
    char *line = trim(copy);
    return line[0] == '\0' || line[0] == '#' ? TWQ_OK : read_statement(state, line);
}

/* An entry begins with its key, so this compares keys and entries alike. */
static int compare_keys(const void *first, const void *second) {
    return memcmp(first, second, sizeof(tuning_key));
}

const tuning_entry *tuning_search(const tuning_entry *entries, size_t count, const tuning_key *key) {
    return count > 0 ? bsearch(key, entries, count, sizeof *entries, compare_keys) : NULL;
}

static twq_status sort_entries(const char *path, tuning_entry *entries, size_t count) {
    if (count > 0) {
        qsort(entries, count, sizeof *entries, compare_keys);
    }
    for (size_t index = 1; index < count; index++) {
        if (compare_keys(&entries[index - 1], &entries[index]) == 0) {
            size_t one = entries[index - 1].line;
            size_t other = entries[index].line;
            return FAIL(TWQ_ERROR_INVALID, "%s:%zu: line %zu has an entry for the same problem", path,
                        one > other ? one : other, one > other ? other : one);
        }
    }
    return TWQ_OK;
}

twq_status tuning_read(const twq_device *device, const char *path, bytes file, tuning_contents *contents) {
    reader state = {.contents = contents, .own = tuning_identity_of(device)};
    if (file.size > 0 && strncmp(file.data, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        state.start = strlen(BYTE_ORDER_MARK);
    }
    for (; state.start < file.size; state.start = state.next) {
        state.line++;
        twq_status status = read_line(&state, file);
        TRY(error_prefix(status, "%s:%zu", path, state.line));
    }
    if (state.expected == EXPECT_HEADER) {
        return FAIL(TWQ_ERROR_INVALID, "%s is empty, and so is no tuning file", path);
    }
    if (state.expected != EXPECT_NOTHING) {
        return FAIL(TWQ_ERROR_INVALID, "%s:%zu: the file is cut short, for it lacks its last line, \"end\"",
                    path, state.line);
    }
    return sort_entries(path, contents->entries.items, contents->entries.count);
}
