/* Adds or replaces one entry of a tuning file. It edits the text, so that comments, other devices' sections
 * and the entries of later versions all stay as they are. */
#include <string.h>

#include "base/os/file.h"
#include "base/os/folder_lock.h"
#include "ops/common/tuning_file/reader.h"

typedef struct change {
    const twq_device *device;
    const char *path; /* as the caller wrote it */
    const tuning_key *key;
    const char *kernel;
    const char *comment; /* may be NULL */
} change;

static twq_status write_entry(const change *wanted, text *out) {
    size_t start = out->size;
    text_format(out, "%s", wanted->key->operation->name);
    wanted->key->operation->write(wanted->key, out);
    text_format(out, " = %s", wanted->kernel);
    if (wanted->comment && wanted->comment[0]) {
        text_format(out, "  # %s", wanted->comment);
    }
    if (!out->failed && out->size - start > TUNING_MAX_LINE_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "the entry has %zu bytes with its comment, but a line has at most %d",
                    out->size - start, TUNING_MAX_LINE_BYTES);
    }
    return TWQ_OK;
}

/* Writes the old text with the entry in it. New lines end as the file's first line does. */
static twq_status edit(const change *wanted, bytes old, const tuning_contents *contents, text *out) {
    const char *data = old.data;
    const char *newline = strncmp(data + strcspn(data, "\r\n"), "\r\n", 2) == 0 ? "\r\n" : "\n";
    const tuning_entry *replaced =
        tuning_search(contents->entries.items, contents->entries.count, wanted->key);
    size_t resume = 0;
    if (replaced) {
        text_append(out, data, replaced->start);
        TRY(write_entry(wanted, out));
        resume = replaced->end;
    } else if (contents->has_own_section) {
        resume = contents->own_section_end;
        text_append(out, data, resume);
        TRY(write_entry(wanted, out));
        text_format(out, "%s", newline);
    } else {
        tuning_identity own = tuning_identity_of(wanted->device);
        resume = contents->end_line_start;
        text_append(out, data, resume);
        text_format(out, "device %s%sdriver %s%s", own.device, newline, own.driver, newline);
        TRY(write_entry(wanted, out));
        text_format(out, "%s%s", newline, newline);
    }
    text_append(out, data + resume, old.size - resume);
    return TWQ_OK;
}

static twq_status file_status(const char *path, int error) {
    return error ? FAIL(TWQ_ERROR_FILE, "cannot write %s: %s", path, result_file_error(error)) : TWQ_OK;
}

static twq_status replace_text(const change *wanted, const result_file *file, text *edited) {
    bytes whole = {0};
    TRY(text_finish(edited, &whole));
    twq_status status = whole.size > TUNING_MAX_FILE_BYTES
                            ? FAIL(TWQ_ERROR_LIMIT, "%s would grow past the limit of %d bytes", wanted->path,
                                   TUNING_MAX_FILE_BYTES)
                            : file_status(wanted->path, result_file_write(file, whole.data, whole.size));
    free(whole.data);
    return status;
}

/* A file that is missing or empty reads as one with no sections. */
static twq_status read_old_text(const char *path, bytes *old) {
    if (file_exists(path)) {
        TRY(file_read(path, TUNING_MAX_FILE_BYTES, old));
    }
    if (old->size > 0) {
        return TWQ_OK;
    }
    free(old->data);
    *old = (bytes){0};
    text blank = {0};
    text_format(&blank, "twinq tuning %d\n\nend\n", TUNING_FORMAT_VERSION);
    return text_finish(&blank, old);
}

static twq_status change_file(const change *wanted, const result_file *file) {
    bytes old = {0};
    tuning_contents contents = {0};
    text edited = {0};
    twq_status status = read_old_text(file->path, &old);
    if (status == TWQ_OK) {
        status = tuning_read(wanted->device, wanted->path, old, &contents);
    }
    if (status == TWQ_OK) {
        status = edit(wanted, old, &contents, &edited);
    }
    if (status == TWQ_OK) {
        status = replace_text(wanted, file, &edited);
    }
    text_free(&edited);
    free(contents.entries.items);
    free(old.data);
    return status;
}

static twq_status check_comment(const char *comment) {
    for (const char *next = comment; next && *next; next++) {
        if (tuning_is_control(*next)) {
            return FAIL(TWQ_ERROR_INVALID, "the comment must be one line of text, but holds the byte 0x%02x",
                        (unsigned)*next);
        }
    }
    return TWQ_OK;
}

twq_status tuning_save(const twq_device *device, const char *path, const tuning_key *key, const char *kernel,
                       const char *comment) {
    TRY(check_comment(comment));
    result_file file;
    TRY(file_status(path, result_file_locate(&file, path)));
    if (file.is_stream) {
        return FAIL(TWQ_ERROR_FILE, "cannot write %s: a tuning file must be a regular file", path);
    }
    TRY(file_status(path, result_file_open(&file)));
    folder_lock lock;
    twq_status status = folder_lock_take(&file, &lock);
    if (status == TWQ_OK) {
        status = change_file(&(change){device, path, key, kernel, comment}, &file);
        folder_lock_release(&lock);
    }
    result_file_close(&file);
    return status;
}
