/* Child processes inherit TWINQ_TRACE, and must not overwrite each other's traces. So the first process that
 * loads the library claims the file, and each of the others writes to a file with its process id in the name.
 *
 * The trace is written when a context is destroyed or the process exits, and neither can return a status. The
 * user did ask for the trace, so a failure to write it is reported on standard error. */
#include "runtime/trace/environment.h"

#include <stdio.h>
#include <string.h>

#include "base/os/file.h"
#include "base/os/path.h"

/* Where a process's trace goes if TWINQ_TRACE names a stream that another process has claimed. */
#define STREAM_SUBSTITUTE "twinq-trace.json"

/* A trace and its file. The program may change TWINQ_TRACE, so there is one of these for
 * each value that it has had. */
typedef struct environment_trace {
    struct environment_trace *next;
    trace *log; /* NULL until the first context joins */
    size_t context_count;
    result_file file;
    long owner;      /* the id of the process that claimed `file`, or 0 if the claim was refused */
    bool is_open;    /* result_file_open has succeeded */
    bool has_failed; /* the last attempt to write the trace failed, and that was reported */
    char value[];    /* the text of TWINQ_TRACE */
} environment_trace;

static mutex lock = MUTEX_INITIALIZER; /* guards the list and its entries */
static environment_trace *entries;

static twq_status add_entry(const char *value) {
    environment_trace *added = memory_allocate(1, sizeof *added + strlen(value) + 1);
    if (!added) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = trace_file_status(value, result_file_locate(&added->file, value));
    if (status != TWQ_OK) {
        free(added);
        return status;
    }
    memcpy(added->value, value, strlen(value) + 1);
    added->owner = file_claim(&added->file) ? process_id() : 0;
    added->next = entries;
    entries = added;
    return TWQ_OK;
}

/* Finds or adds the entry for the current value of TWINQ_TRACE. It leaves *found alone if
 * the variable is not set. */
static twq_status find_entry(environment_trace **found) {
    const char *value = environment_get_nonempty("TWINQ_TRACE");
    if (!value) {
        return TWQ_OK;
    }
    for (*found = entries; *found; *found = (*found)->next) {
        if (strcmp((*found)->value, value) == 0) {
            return TWQ_OK;
        }
    }
    TRY(add_entry(value));
    *found = entries;
    return TWQ_OK;
}

/* The program may change directory or start children before it makes a context, so the file is located and
 * claimed when the library is loaded. If that fails, the first context tries again and reports it. */
RUNS_AT_LOAD static void claim_at_load(void) {
    environment_trace *entry = NULL;
    find_entry(&entry);
}

/* Switches to a file of this process's own, by turning trace.json into trace.1234.json. That name is claimed
 * already if the process has traced before calling exec. A count is then added, as in trace.1234-2.json. */
static twq_status divert_to_own_file(environment_trace *entry) {
    const char *base = entry->file.is_stream ? STREAM_SUBSTITUTE : entry->file.path;
    const char *extension = path_extension(base);
    result_file own;
    unsigned attempt = 0;
    do {
        char count[16] = "";
        char path[PATH_CAPACITY + 64];
        attempt++;
        if (attempt > 1) {
            snprintf(count, sizeof count, "-%u", attempt);
        }
        snprintf(path, sizeof path, "%.*s.%ld%s%s", (int)(extension - base), base, process_id(), count,
                 extension);
        TRY(trace_file_status(path, result_file_locate(&own, path)));
    } while (!file_claim(&own));
    TRY(trace_file_status(own.path, result_file_open(&own)));
    fprintf(stderr, "twinq: TWINQ_TRACE: %s belongs to another process, so this one's trace is in %s\n",
            entry->value, own.path);
    result_file_close(&entry->file);
    entry->file = own;
    entry->owner = process_id();
    entry->is_open = true;
    return TWQ_OK;
}

static twq_status write_file(environment_trace *entry) {
    if (entry->owner != process_id()) {
        if (trace_is_empty(entry->log)) {
            return TWQ_OK;
        }
        TRY(divert_to_own_file(entry));
    }
    return trace_write(entry->log, &entry->file);
}

/* Writes the trace, and prints a failure unless the previous attempt failed too. */
static void write_or_report(environment_trace *entry) {
    bool has_failed = write_file(entry) != TWQ_OK;
    if (has_failed && !entry->has_failed) {
        fprintf(stderr, "twinq: TWINQ_TRACE: %s\n", twq_last_error());
    }
    entry->has_failed = has_failed;
}

/* Writes each trace that is not complete on disk yet. What goes to a stream cannot be replaced, so a stream
 * is written only here, once, however many contexts there were. */
static void write_at_exit(void) {
    if (process_is_forked_child()) {
        return; /* the trace holds the parent's commands, and the parent writes it */
    }
    mutex_lock(&lock);
    for (environment_trace *entry = entries; entry; entry = entry->next) {
        if (entry->log && (entry->context_count > 0 || entry->file.is_stream || entry->has_failed)) {
            write_or_report(entry);
        }
    }
    mutex_unlock(&lock);
}

static twq_status join(trace **log) {
    static bool writes_at_exit;
    environment_trace *entry = NULL;
    TRY(find_entry(&entry));
    if (!entry) {
        return TWQ_OK;
    }
    if (entry->owner == process_id() && !entry->is_open) {
        TRY(trace_file_status(entry->value, result_file_open(&entry->file)));
        entry->is_open = true;
    }
    if (!writes_at_exit && atexit(write_at_exit) != 0) {
        return FAIL_HOST_MEMORY();
    }
    writes_at_exit = true;
    if (!entry->log) {
        TRY(trace_create(&entry->log));
    }
    entry->context_count++;
    *log = entry->log;
    return TWQ_OK;
}

twq_status environment_trace_join(trace **log) {
    if (process_is_forked_child()) {
        return TWQ_OK; /* this process cannot run a command */
    }
    mutex_lock(&lock);
    twq_status status = join(log);
    mutex_unlock(&lock);
    return error_prefix(status, "TWINQ_TRACE");
}

void environment_trace_leave(const trace *log) {
    mutex_lock(&lock);
    for (environment_trace *entry = entries; entry; entry = entry->next) {
        if (entry->log != log) {
            continue;
        }
        entry->context_count--;
        if (entry->context_count == 0 && !entry->file.is_stream) {
            write_or_report(entry);
        }
    }
    mutex_unlock(&lock);
}
