/* The prediction simulates the GPU's workgroup scheduler, by three rules:
 *
 * - Jobs are served in launch order. A job starts no workgroup while an earlier job has one waiting.
 * - A workgroup goes to the emptiest SM that has the threads, registers, shared memory and slot for it.
 * - An SM favours its oldest workgroups. They share its throughput until their loads add up to 1, and the
 *   younger ones make no progress. */
#include "measure/predict.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_SM_GROUPS = 64,
    /* Only a grid's last waves are simulated. The earlier ones have the device to themselves, so their time
     * is simply added. */
    SIMULATED_WAVES = 3,
    RESOURCE_COUNT = TWQ_LIMITER_GROUP_SLOTS + 1,
    NVIDIA = 0x10de,
};

static const double ROUNDING = 1e-9;
static const double WORTHWHILE_SHARE = 0.5; /* of the time that could be hidden */

static const struct {
    const char *cause, *noun;
} RESOURCES[RESOURCE_COUNT] = {
    [TWQ_LIMITER_NONE] = {"unknown", "resources"},
    [TWQ_LIMITER_THREADS] = {"threads", "threads"},
    [TWQ_LIMITER_REGISTERS] = {"registers", "registers"},
    [TWQ_LIMITER_SHARED_MEMORY] = {"shared-memory", "shared memory"},
    [TWQ_LIMITER_GROUP_SLOTS] = {"group-slots", "workgroup slots"},
};

/* A job as the scheduler sees it. */
typedef struct grid {
    uint64_t groups;
    uint64_t resident;             /* the workgroups that fit on one SM */
    double shares[RESOURCE_COUNT]; /* how much of each of an SM's resources one workgroup takes */
    double load;                   /* how much of an SM's throughput one workgroup takes */
    double group_seconds;          /* one workgroup's time with an SM to itself */
} grid;

typedef struct running_group {
    const grid *grid;
    double seconds_left;
} running_group;

typedef struct sm {
    running_group groups[MAX_SM_GROUPS]; /* oldest first */
    size_t group_count;
    double used[RESOURCE_COUNT];
} sm;

typedef struct simulated_gpu {
    sm *sms;
    size_t sm_count;
    double now;
    double shared_seconds; /* the time during which several jobs had workgroups on the device */
    twq_limiter shortage;  /* what last kept a workgroup out of an SM */
} simulated_gpu;

static double share_of(double amount, twq_figure capacity) {
    return capacity.origin && capacity.value ? amount / (double)capacity.value : 0;
}

static grid describe_grid(const twq_device_info *device, const predict_job *job) {
    const twq_occupancy *occupancy = &job->occupancy;
    grid result = {.groups = job->groups, .resident = occupancy->resident_groups.value, .group_seconds = 1};
    result.shares[TWQ_LIMITER_THREADS] = share_of(occupancy->group_threads, device->sm_threads);
    result.shares[TWQ_LIMITER_REGISTERS] = share_of(occupancy->group_registers, device->sm_registers);
    result.shares[TWQ_LIMITER_SHARED_MEMORY] =
        share_of(occupancy->group_shared_bytes, device->sm_shared_bytes);
    result.shares[TWQ_LIMITER_GROUP_SLOTS] = fmax(share_of(1, device->sm_groups), 1.0 / MAX_SM_GROUPS);
    result.resident = min_u64(result.resident, MAX_SM_GROUPS);
    /* The reported occupancy includes allocation rules that plain shares miss. So the shares are adjusted
     * until exactly that many workgroups fit. */
    double most = 1 / (double)result.resident;
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        result.shares[i] = fmin(result.shares[i], most);
    }
    double *limiting = &result.shares[occupancy->limiter];
    *limiting = fmax(*limiting, 1 / ((double)result.resident + 1) + 2 * ROUNDING);
    result.load = fmin(1, job->group_load > 0 ? job->group_load : 2 * result.shares[TWQ_LIMITER_THREADS]);
    return result;
}

static bool has_room(simulated_gpu *gpu, const sm *place, const grid *job) {
    for (twq_limiter i = 0; i < RESOURCE_COUNT; i++) {
        if (place->used[i] + job->shares[i] > 1 + ROUNDING) {
            gpu->shortage = i;
            return false;
        }
    }
    return true;
}

static void account(sm *place, const grid *job, double sign) {
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        place->used[i] += sign * job->shares[i];
    }
}

static bool start_group(simulated_gpu *gpu, const grid *job) {
    sm *emptiest = NULL;
    for (sm *place = gpu->sms; place < gpu->sms + gpu->sm_count; place++) {
        if ((!emptiest || place->group_count < emptiest->group_count) && has_room(gpu, place, job)) {
            emptiest = place;
        }
    }
    if (emptiest) {
        emptiest->groups[emptiest->group_count++] = (running_group){job, job->group_seconds};
        account(emptiest, job, 1);
    }
    return emptiest != NULL;
}

/* Returns how many of an SM's workgroups make progress, and sets how many times slower
 * they run than alone. */
static size_t count_active(const sm *place, double *slowdown) {
    double load = 0;
    size_t active = 0;
    while (active < place->group_count && load < 1 - ROUNDING) {
        load += place->groups[active++].grid->load;
    }
    *slowdown = fmax(1, load);
    return active;
}

static void run_for(sm *place, double seconds) {
    double slowdown;
    size_t active = count_active(place, &slowdown);
    size_t kept = 0;
    for (size_t i = 0; i < place->group_count; i++) {
        running_group group = place->groups[i];
        group.seconds_left -= i < active ? seconds / slowdown : 0;
        if (group.seconds_left > ROUNDING * group.grid->group_seconds) {
            place->groups[kept++] = group;
        } else {
            account(place, group.grid, -1);
        }
    }
    place->group_count = kept;
}

/* Moves the clock to when the next workgroup ends. Returns false if none is running. */
static bool advance(simulated_gpu *gpu) {
    double interval = INFINITY;
    const grid *seen = NULL;
    bool shared = false;
    for (const sm *place = gpu->sms; place < gpu->sms + gpu->sm_count; place++) {
        double slowdown;
        size_t active = count_active(place, &slowdown);
        for (size_t i = 0; i < place->group_count; i++) {
            if (i < active) {
                interval = fmin(interval, place->groups[i].seconds_left * slowdown);
            }
            shared = shared || (seen && seen != place->groups[i].grid);
            seen = place->groups[i].grid;
        }
    }
    if (!seen) {
        return false;
    }
    for (sm *place = gpu->sms; place < gpu->sms + gpu->sm_count; place++) {
        run_for(place, interval);
    }
    gpu->now += interval;
    gpu->shared_seconds += shared ? interval : 0;
    return true;
}

/* Runs the jobs on an idle GPU until it is idle again, and returns the time that this takes. */
static double simulate(simulated_gpu *gpu, const grid *jobs, size_t count) {
    *gpu = (simulated_gpu){.sms = gpu->sms, .sm_count = gpu->sm_count};
    for (const grid *job = jobs; job < jobs + count; job++) {
        uint64_t wave = job->resident * gpu->sm_count;
        uint64_t waves = job->groups / wave;
        uint64_t skipped = waves > SIMULATED_WAVES ? waves - SIMULATED_WAVES : 0;
        gpu->now += (double)skipped * job->group_seconds * fmax(1, (double)job->resident * job->load);
        for (uint64_t waiting = job->groups - skipped * wave; waiting > 0;) {
            if (start_group(gpu, job)) {
                waiting--;
            } else if (!advance(gpu)) {
                break;
            }
        }
    }
    while (advance(gpu)) {
    }
    return gpu->now;
}

/* Sets the cause and the reason. `hidden` is the time saved, as a share of the most
 * that overlap could save. */
static void explain(prediction *result, const simulated_gpu *gpu, const grid *jobs, size_t count,
                    double hidden) {
    double groups = 0;
    double load = 0;
    for (size_t i = 0; i < count; i++) {
        groups += (double)jobs[i].groups;
        load += (double)jobs[i].groups * jobs[i].load / (double)gpu->sm_count;
    }
    double first_waves = (double)jobs[0].groups / (double)(jobs[0].resident * gpu->sm_count);
    char *text = result->reason;
    size_t size = sizeof result->reason;
    if (groups <= (double)gpu->sm_count) {
        result->cause = "idle-sms";
        snprintf(text, size, "the %.0f workgroups each get one of the %zu SMs", groups, gpu->sm_count);
    } else if (hidden >= WORTHWHILE_SHARE) {
        result->cause = "spare-throughput";
        snprintf(text, size, "the workgroups fit side by side, and one kernel leaves the SMs partly idle");
    } else if (first_waves > 1) {
        result->cause = "full-device";
        snprintf(text, size, "the first kernel alone fills the device %.1f times, so only its tail is shared",
                 first_waves);
    } else if (gpu->shortage && (!result->can_share || load < 2)) {
        result->cause = RESOURCES[gpu->shortage].cause;
        snprintf(text, size, "the SMs run out of %s, so the later workgroups wait for the earlier ones",
                 RESOURCES[gpu->shortage].noun);
    } else {
        result->cause = "throughput";
        snprintf(text, size, "the workgroups fit side by side, but one kernel already keeps the SMs busy");
    }
}

static prediction predict_on(simulated_gpu *gpu, const twq_device_info *device, const predict_job *jobs,
                             size_t count) {
    bool timed = true;
    for (size_t i = 0; i < count; i++) {
        timed = timed && jobs[i].seconds > 0;
    }
    grid grids[PREDICT_MAX_JOBS];
    double in_turn = 0;
    double longest = 0;
    double host = 0;
    for (size_t i = 0; i < count; i++) {
        grids[i] = describe_grid(device, &jobs[i]);
        double alone = simulate(gpu, &grids[i], 1);
        if (timed && alone > 0) {
            grids[i].group_seconds = jobs[i].seconds / alone;
            alone = jobs[i].seconds;
            host += jobs[i].launch_seconds;
        }
        in_turn += alone;
        longest = fmax(longest, alone);
    }
    double together = simulate(gpu, grids, count);
    prediction result = {.known = true, .speedup = 1};
    result.can_share = gpu->shared_seconds > WORTHWHILE_SHARE * (in_turn - longest) / (double)count;
    if (together > 0) {
        result.speedup = fmax(1, in_turn / fmax(together, host));
    }
    explain(&result, gpu, grids, count, in_turn > longest ? (in_turn - together) / (in_turn - longest) : 0);
    if (host > together) {
        result.cause = "host";
        snprintf(result.reason, sizeof result.reason,
                 "the host needs %.1f µs a launch, and cannot keep every queue fed",
                 host / (double)count * 1e6);
    }
    return result;
}

size_t predict_parallel_queues(const twq_device_info *device, twq_queue *const *queues, size_t count) {
    size_t parallel = 0;
    for (size_t i = 0; i < count; i++) {
        twq_queue_info info = {.struct_size = sizeof info};
        if (twq_queue_get_info(queues[i], &info)) {
            continue;
        }
        /* NVIDIA's graphics queues are time-sliced over the whole GPU, and so are any two queues that
         * share a hardware queue. */
        bool takes_turns = device->backend == TWQ_BACKEND_VULKAN && device->vendor_id == NVIDIA &&
                           device->queue_families[info.family].graphics;
        for (size_t j = 0; j < i && info.hardware_queue.origin; j++) {
            twq_queue_info other = {.struct_size = sizeof other};
            if (!twq_queue_get_info(queues[j], &other) && other.family == info.family &&
                other.hardware_queue.value == info.hardware_queue.value) {
                takes_turns = true;
            }
        }
        parallel += !takes_turns;
    }
    return parallel ? parallel : 1;
}

prediction predict_overlap(const twq_device_info *device, size_t parallel_queues, const predict_job *jobs,
                           size_t count) {
    if (parallel_queues < 2) {
        return (prediction){.known = true,
                            .speedup = 1,
                            .cause = "one-queue",
                            .reason = "the device runs these queues in turn"};
    }
    bool described = device->sm_count.origin && device->sm_count.value;
    for (size_t i = 0; i < count; i++) {
        const twq_figure *resident = &jobs[i].occupancy.resident_groups;
        described = described && resident->origin && resident->value;
    }
    if (!described) {
        return (prediction){.cause = "unknown", .reason = "the driver does not report occupancy"};
    }
    simulated_gpu gpu = {.sms = calloc(device->sm_count.value, sizeof(sm)),
                         .sm_count = device->sm_count.value};
    if (!gpu.sms) {
        return (prediction){.cause = "unknown", .reason = "the host is out of memory"};
    }
    prediction result = predict_on(&gpu, device, jobs, count);
    free(gpu.sms);
    if (result.speedup > (double)parallel_queues + ROUNDING) {
        result.speedup = (double)parallel_queues;
        result.cause = "one-queue";
        snprintf(result.reason, sizeof result.reason, "the device runs only %zu of these queues at once",
                 parallel_queues);
    }
    return result;
}
