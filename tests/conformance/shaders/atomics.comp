// Each invocation applies every atomic operation on T, to a buffer or through shared memory. Values travel as
// ints, so that one host check serves every type.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float2 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 40) in;

const uint CELLS = 9;
layout(binding = 0) buffer Results {
    int totals[CELLS];
    int tickets[40];
    int exchanged[40];
};
#if SHARED
shared T cells[CELLS];
#else
layout(binding = 1) coherent buffer Cells { T cells[CELLS]; };
#endif

void main() {
    int i = int(gl_LocalInvocationIndex);
    T value = T(i * 7 % 40 - 10); // an unsigned type wraps
    if (i < CELLS) {
        atomicStore(cells[i], T(totals[i]), gl_ScopeWorkgroup, 0, 0);
    }
    groupMemoryBarrier();
    barrier();
    tickets[i] = int(atomicAdd(cells[0], T(2)));
    exchanged[i] = int(atomicExchange(cells[1], T(i + 1)));
#if MIN_MAX
    atomicMin(cells[2], value);
    atomicMax(cells[3], value);
#endif
#if INTEGER
    atomicAnd(cells[4], ~(T(1) << i % 8 * 2));
    atomicOr(cells[5], T(1) << i % 8 * 3);
    atomicXor(cells[6], value * value);
    atomicCompSwap(cells[7], T(i % 2 * 5), T(i % 2 + 100));
    atomicAdd(cells[8], -value);
#endif
    groupMemoryBarrier();
    barrier();
    if (i < CELLS) {
        totals[i] = int(atomicLoad(cells[i], gl_ScopeWorkgroup, 0, 0));
    }
}
