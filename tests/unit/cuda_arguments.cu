/* Kernels whose arguments cuda_binary.c and cuda_loading.c read from their binaries. */

struct Record {
    float values[5];
};

struct Table {
    char bytes[20000];
};

extern "C" __global__ void mixed(char a, double b, short c, Record d, float *out) {
    *out = a + b + c + d.values[3];
}

/* Its name is the start of the other's. */
extern "C" __global__ void mix() {
}

extern "C" __global__ void wide(int index, const __grid_constant__ Table table, float *out) {
    *out = table.bytes[index];
}
