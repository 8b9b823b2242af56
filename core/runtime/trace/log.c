#include "runtime/trace/log.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "runtime/trace/details.h"

/* The format knows processes and threads. Each device is shown as a process, and each of
 * its queues' lanes as a thread. */
typedef struct process {
    unsigned device; /* the device's number */
    /* Nanoseconds to add to the device's times. The device's clock was matched to the host's by assuming that
     * its first command started at the moment that it was enqueued, which is too early. This is the smallest
     * correction with which no command starts before it was enqueued. */
    int64_t clock_correction;
} process;

/* The threads of the lanes after a queue's first are numbered from here, which no queue's number reaches. */
#define FIRST_LANE_THREAD (1U << 30)

/* The lanes of a queue are sorted directly below it, if they are fewer than this. */
enum { SORTED_LANES = 4096 };

/* A row in the trace, which shows one lane of a queue. */
typedef struct track {
    size_t process; /* an index into trace.processes */
    unsigned queue; /* the queue's number */
    unsigned lane;
    unsigned thread; /* its id in the file */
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
    arena strings; /* the slices' labels and details */
};

static void trace_free(object *self) {
    trace *log = (trace *)self;
    text_free(&log->names);
    free(log->processes.items);
    free(log->tracks.items);
    free(log->slices.items);
    arena_free(&log->strings);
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

/* Appends a JSON member with a time. It is printed from integers, because the locale may
 * give "%f" a decimal comma. */
static void append_microseconds(text *out, const char *key, int64_t nanoseconds) {
    text_format(out, ",\"%s\":%" PRId64 ".%03" PRId64, key, nanoseconds / 1000, nanoseconds % 1000);
}

/* Starts the metadata event that names a "process" or a "thread", up to the opening quote of the name. */
static void begin_name_event(text *out, const twq_queue *queue, const track *place, const char *kind) {
    text_format(out, "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":\"",
                queue->device->number, place->thread, kind);
}

/* Appends the events that name a track and its device. */
static twq_status append_names(text *out, const twq_queue *queue, const track *place) {
    size_t size_before = out->size;
    begin_name_event(out, queue, place, "process");
    text_format(out, "%s ", queue->device->info.id);
    json_append_escaped(out, queue->device->info.name);
    text_format(out, "\"}},\n");
    begin_name_event(out, queue, place, "thread");
    json_append_escaped(out, queue->label);
    if (place->lane > 0) {
        text_format(out, ", lane %u", place->lane + 1);
    }
    text_format(out, "\"}},\n");
    text_format(out, "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"thread_sort_index\",",
                queue->device->number, place->thread);
    text_format(out, "\"args\":{\"sort_index\":%" PRIu64 "}},\n",
                (uint64_t)place->queue * SORTED_LANES + place->lane);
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

/* Finds the track of a queue's lane, and adds it if it is new. */
static twq_status find_track(trace *log, const twq_queue *queue, unsigned lane, track *place) {
    place->queue = queue->number;
    place->lane = lane;
    TRY(find_process(log, queue->device->number, &place->process));
    for (size_t i = log->tracks.count; i-- > 0;) {
        const track *known = &log->tracks.items[i];
        if (known->process == place->process && known->queue == place->queue && known->lane == lane) {
            *place = *known;
            return TWQ_OK;
        }
    }
    place->thread = lane == 0 ? queue->number : FIRST_LANE_THREAD + (unsigned)log->tracks.count;
    TRY(append_names(&log->names, queue, place));
    return ARRAY_PUSH(&log->tracks, *place);
}

void trace_count(trace *log, size_t count) {
    atomic_fetch_add(&log->command_count, count);
}

bool trace_is_empty(trace *log) {
    return atomic_load(&log->command_count) == 0;
}

void trace_add(trace *log, const twq_queue *queue, trace_slice slice) {
    track place;
    mutex_lock(&log->lock);
    slice.label = arena_copy(&log->strings, slice.label, strlen(slice.label));
    slice.details = arena_copy(&log->strings, slice.details, strlen(slice.details));
    if (slice.label && slice.details && find_track(log, queue, slice.lane, &place) == TWQ_OK &&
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
                placed->place.thread, placed->slice.category);
    append_microseconds(out, "ts", placed->slice.start + device->clock_correction - log->origin_ns);
    append_microseconds(out, "dur", placed->slice.duration);
    text_format(out, ",\"name\":\"");
    json_append_escaped(out, placed->slice.label);
    text_format(out, "\",\"args\":{%s}}", placed->slice.details);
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
