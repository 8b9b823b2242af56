#version 450
// The last phase of split-K in f64. Its task is that of sum.comp, and each invocation computes one output.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"
#include "f64_epilogue.glsl"

void main() {
    uint element = begin_task() * THREADS + gl_LocalInvocationID.x;
    uint row = element / task.n;
    uint column = element % task.n;
    if (row >= task.m) {
        return;
    }
    Address first = address_of(A, row, column, SUM_BYTES);
    F64Bits total = F64_ZERO;
    for (uint part = 0; part < task.k; part++) {
        total = f64_add(total, load8(A, first + part * task.split_depth));
    }
    finish_element(row, column, total);
}
