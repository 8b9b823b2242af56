#include "runtime/trace/log.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

/* The format knows processes and threads. Each device is shown as a process, and each of
 * its queues as a thread. */
typedef struct process {
    unsigned device; /* the device's number */
    /* Nanoseconds to add to the device's times. The device's clock was matched to the host's by assuming that
     * its first command started at the moment that it was enqueued, which is too early. This is the smallest
     * correction with which no command starts before it was enqueued. */
    int64_t clock_correction;
} process;

/* A queue's row in the trace. */
typedef struct track {
    size_t process; /* an index into trace.processes */
    unsigned queue; /* the queue's number */
} track;

typedef struct placed_slice {
    track place;
    trace_slice slice;
} placed_slice;

struct trace {
    object counted;
    int64_t origin_ns; /* when the trace began, which is time 0 in the file */
    atomic_size_t command_count;
    mutex lock; /* guards the fields below */
    text names; /* the JSON events that name the tracks, each followed by a comma */
    ARRAY(process) processes;
    ARRAY(track) tracks;
    ARRAY(placed_slice) slices;
    arena labels;
};

static void trace_free(object *self) {
    trace *log = (trace *)self;
    text_free(&log->names);
    free(log->processes.items);
    free(log->tracks.items);
    free(log->slices.items);
    arena_free(&log->labels);
    mutex_destroy(&log->lock);
    free(log);
}

twq_status trace_create(trace **created) {
    *created = NEW(trace);
    if (!*created) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&(*created)->counted, trace_free);
    mutex_create(&(*created)->lock);
    (*created)->origin_ns = (int64_t)clock_nanoseconds();
    return TWQ_OK;
}

/* The length of the multi-byte UTF-8 sequence that starts here, or 0 if it is malformed. That includes a
 * sequence that is longer than necessary, a surrogate, and a value beyond Unicode. */
static size_t utf8_sequence_length(const unsigned char *at) {
    static const uint32_t least_code_point[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (at[0] < 0xc0 || at[0] >= 0xf8) {
        return 0;
    }
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    uint32_t code_point = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        code_point = code_point << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    return code_point >= least_code_point[length] && code_point <= 0x10ffff && !is_surrogate ? length : 0;
}

/* Appends the text of a JSON string, without the quotes. Bytes that are not valid UTF-8 become U+FFFD. */
static void append_escaped(text *out, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : utf8_sequence_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\') {
            text_format(out, "\\u%04x", length == 0 ? 0xfffd : *at);
            at++;
        } else {
            text_append(out, at, length);
            at += length;
        }
    }
}

/* Appends a JSON member with a time. It is printed from integers, because the locale may
 * give "%f" a decimal comma. */
static void append_microseconds(text *out, const char *key, int64_t nanoseconds) {
    text_format(out, ",\"%s\":%" PRId64 ".%03" PRId64, key, nanoseconds / 1000, nanoseconds % 1000);
}

/* Starts the metadata event that names a "process" or a "thread", up to the opening quote of the name. */
static void begin_name_event(text *out, const twq_queue *queue, const char *kind) {
    text_format(out, "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":\"",
                queue->device->number, queue->number, kind);
}

/* Appends the events that name a queue and its device. */
static twq_status append_names(text *out, const twq_queue *queue) {
    size_t size_before = out->size;
    begin_name_event(out, queue, "process");
    text_format(out, "%s ", queue->device->info.id);
    append_escaped(out, queue->device->info.name);
    text_format(out, "\"}},\n");
    begin_name_event(out, queue, "thread");
    append_escaped(out, queue->label);
    text_format(out, "\"}},\n");
    if (out->failed) {
        /* Undo the partial append, so that the earlier names can still be written. */
        out->size = size_before;
        out->failed = false;
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    return TWQ_OK;
}

/* Finds a device's process, and adds it if it is new. */
static twq_status find_process(trace *log, unsigned device, size_t *index) {
    for (size_t i = log->processes.count; i-- > 0;) {
        if (log->processes.items[i].device == device) {
            *index = i;
            return TWQ_OK;
        }
    }
    *index = log->processes.count;
    return ARRAY_PUSH(&log->processes, (process){.device = device});
}

/* Finds a queue's track, and adds it if it is new. */
static twq_status find_track(trace *log, const twq_queue *queue, track *place) {
    place->queue = queue->number;
    TRY(find_process(log, queue->device->number, &place->process));
    for (size_t i = log->tracks.count; i-- > 0;) {
        if (log->tracks.items[i].process == place->process && log->tracks.items[i].queue == place->queue) {
            return TWQ_OK;
        }
    }
    TRY(append_names(&log->names, queue));
    return ARRAY_PUSH(&log->tracks, *place);
}

void trace_count(trace *log) {
    atomic_fetch_add(&log->command_count, 1);
}

bool trace_is_empty(trace *log) {
    return atomic_load(&log->command_count) == 0;
}

void trace_add(trace *log, const twq_queue *queue, trace_slice slice) {
    track place;
    mutex_lock(&log->lock);
    slice.label = arena_copy(&log->labels, slice.label, strlen(slice.label));
    if (slice.label && find_track(log, queue, &place) == TWQ_OK &&
        ARRAY_PUSH(&log->slices, (placed_slice){place, slice}) == TWQ_OK) {
        process *device = &log->processes.items[place.process];
        if (slice.start + device->clock_correction < slice.enqueued) {
            device->clock_correction = slice.enqueued - slice.start;
        }
    }
    mutex_unlock(&log->lock);
}

static void append_slice(text *out, const trace *log, const placed_slice *placed) {
    const process *device = &log->processes.items[placed->place.process];
    text_format(out, "{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"cat\":\"%s\"", device->device,
                placed->place.queue, placed->slice.category);
    append_microseconds(out, "ts", placed->slice.start + device->clock_correction - log->origin_ns);
    append_microseconds(out, "dur", placed->slice.duration);
    text_format(out, ",\"name\":\"");
    append_escaped(out, placed->slice.label);
    text_format(out, "\"}");
}

twq_status trace_write(trace *log, const result_file *file) {
    text out = {0};
    mutex_lock(&log->lock);
    size_t dropped = atomic_load(&log->command_count) - log->slices.count;
    text_format(&out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"twinq\":\"%s\",\"dropped\":%zu},",
                twq_version(), dropped);
    text_format(&out, "\"traceEvents\":[\n");
    if (log->slices.count > 0) { /* the names end in a comma, so a slice must follow them */
        text_append(&out, log->names.data, log->names.size);
    }
    for (size_t i = 0; i < log->slices.count; i++) {
        append_slice(&out, log, &log->slices.items[i]);
        text_format(&out, i + 1 < log->slices.count ? ",\n" : "\n");
    }
    mutex_unlock(&log->lock);
    text_format(&out, "]}\n");
    bytes contents = {0};
    TRY(text_finish(&out, &contents));
    int error = result_file_write(file, contents.data, contents.size);
    free(contents.data);
    return trace_file_status(file->path, error);
}

twq_status trace_file_status(const char *path, int error) {
    return error ? FAIL(TWQ_ERROR_FILE, "cannot write %s: %s", path, result_file_error(error)) : TWQ_OK;
}
