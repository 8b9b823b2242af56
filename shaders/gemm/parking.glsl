// Keeps what only the epilogue needs in shared memory, so that it takes no registers during the main loop. On a GPU
// with no scalar registers, each of these values would take a whole vector register.

shared gemm_task parked_task;
shared uvec4 parked_place;

void park_task() {
    if (gl_LocalInvocationID.x == 0) {
        parked_task = task;
        parked_place = uvec4(batch, corner);
    }
}

void resume_task() {
    barrier();
    task = parked_task;
    batch = parked_place.xy;
    corner = parked_place.zw;
}
