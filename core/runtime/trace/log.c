#include "runtime/trace/log.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

/* A device is a process of the file, and a queue one of its threads. */
typedef struct process {
    unsigned device;
    /* Added to the device's times. Its clock was set by taking one command to start the moment that it was
     * enqueued, which is too early. This is the least correction by which no command starts before then. */
    int64_t clock_correction;
} process;

typedef struct track {
    size_t process; /* an index */
    unsigned queue;
} track;

typedef struct placed_slice {
    track place;
    trace_slice slice;
} placed_slice;

struct trace {
    object counted;
    int64_t origin_ns;
    atomic_size_t command_count;
    mutex lock; /* guards what follows */
    text names; /* the events that name the tracks, each followed by a comma */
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

/* The length of the well-formed UTF-8 sequence of two bytes or more that starts here, or 0. */
static size_t sequence_length(const unsigned char *at) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = at[0] < 0xc0 || at[0] >= 0xf8 ? 0 : 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    uint32_t point = at[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        point = point << 6 | (at[i] & 0x3f);
    }
    return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

/* The inside of a JSON string. Bytes that are not UTF-8 become U+FFFD. */
static void append_escaped(text *out, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : sequence_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\') {
            text_format(out, "\\u%04x", length == 0 ? 0xfffd : *at);
            at++;
        } else {
            text_append(out, at, length);
            at += length;
        }
    }
}

/* Printed from integers, since the locale may give "%f" a decimal comma. */
static void append_microseconds(text *out, const char *key, int64_t nanoseconds) {
    text_format(out, ",\"%s\":%" PRId64 ".%03" PRId64, key, nanoseconds / 1000, nanoseconds % 1000);
}

static void begin_name(text *out, const twq_queue *queue, const char *of) {
    text_format(out, "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":\"",
                queue->device->number, queue->number, of);
}

static twq_status append_names(text *out, const twq_queue *queue) {
    size_t whole = out->size;
    begin_name(out, queue, "process");
    text_format(out, "%s ", queue->device->info.id);
    append_escaped(out, queue->device->info.name);
    text_format(out, "\"}},\n");
    begin_name(out, queue, "thread");
    append_escaped(out, queue->label);
    text_format(out, "\"}},\n");
    if (out->failed) { /* lose these names, not the earlier ones */
        out->size = whole;
        out->failed = false;
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    return TWQ_OK;
}

static twq_status find_process(trace *log, unsigned device, size_t *index) {
    for (*index = log->processes.count; (*index)-- > 0;) {
        if (log->processes.items[*index].device == device) {
            return TWQ_OK;
        }
    }
    *index = log->processes.count;
    return ARRAY_PUSH(&log->processes, (process){.device = device});
}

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

/* Without the memory for it, the slice is left out and so counts as dropped. */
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
    text_format(
        &out,
        "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"twinq\":\"%s\",\"dropped\":%zu},\"traceEvents\":[\n",
        twq_version(), atomic_load(&log->command_count) - log->slices.count);
    text_append(&out, log->names.data, log->slices.count > 0 ? log->names.size : 0);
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
