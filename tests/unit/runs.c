/* Tests which of an epilogue's loads the translator takes for runs along a row. A load that is wrongly taken
 * for one would read other elements. */
#include <stdio.h>

#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "runtime/kernel/epilogue.h"

static const char frame[] = "#version 450\n"
                            "layout(binding = 0) readonly buffer A { float a[]; };\n"
                            "layout(binding = 1) readonly buffer B { uint b[]; };\n"
                            "layout(push_constant) uniform Params { uint n; };\n"
                            "uint global;\n"
                            "uint cell(uint r, uint c) { return r * n + c; }\n"
                            "float fetch(uint i) { return a[i]; }\n"
                            "void maybe_set(uint c) { if (c > 9) return; global = c; }\n"
                            "void twice(inout uint i) { i *= 2; }\n"
                            "uint either(uint c) { if (c > 9) return 0; return c; }\n"
                            "float epilogue(float value, uint row, uint column, uint batch) { %s }\n";

static const struct {
    unsigned runs;
    const char *body;
} cases[] = {
    {1, "return a[column];"},
    {2, "return a[n + column - 4] * a[column + (batch * n + row) * n];"},
    {1, "return a[int(column) + int(b[row])];"},
    {1, "uint i = row * n; i += column; return a[i];"},
    {1, "return a[cell(row, column)];"},
    {2, "return a[cell(row, column)] + a[cell(batch, column)];"},
    {1, "return fetch(column);"},
    {1, "if (value > 0) { uint i = column + n; value *= a[i]; } return value;"},
    {1, "uint i = column; if (value < 0) return 0; return a[i];"},
    {1, "return a[b[column]];"},

    {0, "return a[row];"},
    {0, "return a[column * 2] + a[column + column] + a[n - column] + a[column / 32];"},
    {0, "return a[column * n + row];"},
    {0, "return a[column + uint(value)] + a[column + column % 2];"},
    {0, "return a[uint(float(column))];"},
    {0, "return fetch(column) + fetch(column + n);"},
    {0, "uint i = column; if (value > 0) i = 0; return a[i];"},
    {0, "uint i = 0; if (value > 0) i = n; return a[column + i];"},
    {0, "return a[column + (value > 0 ? n : 0)];"},
    {0, "return a[column + uint(value > 0 && b[0] > 0)];"},
    {0, "global = 0; maybe_set(column); return a[global];"},
    {0, "uint i = column; twice(i); return a[i];"},
    {0, "return a[either(column)];"},
    {0, "uvec2 v = uvec2(n); v.y = column; return a[column + v.y];"},
    {0, "uvec2 v = uvec2(n, 0); return a[column + v[column % 2]];"},
    {0, "float whole = 0; modf(value, whole); return a[column + uint(whole)];"},
    {0, "uint i = column; switch (column) { case 1: i = 0; default: value += a[i]; } return value;"},
    {0, "for (uint i = 0; i < n; i++) value += a[column + i]; return value;"},
};

BACKEND_TEST(TWQ_BACKEND_VULKAN, runs, are_only_the_column_plus_what_a_row_shares) {
    f->device->cubins.architecture = 90;
    for (size_t index = 0; index < 2 * COUNT(cases); index++) {
        char source[2 * sizeof frame];
        char wanted[32];
        (void)snprintf(source, sizeof source, frame, cases[index / 2].body);
        (void)snprintf(wanted, sizeof wanted, "= row_runs<%u>;", cases[index / 2].runs);
        twq_kernel *function = NULL;
        OK(twq_gemm_create_epilogue(
            f->device,
            TWQ_DESC(twq_kernel_desc, .glsl = source, .flags = index % 2 ? TWQ_KERNEL_NO_BOUNDS_CHECKS : 0),
            &function));
        cr_expect(strstr(function->epilogue->translation.data, wanted), "%s", cases[index / 2].body);
        twq_kernel_destroy(function);
    }
}
#endif
