"""The library's own kernels on AMD's and Intel's compilers: no spills, and the right instructions.

With TWINQ_TEST_EVERY_KERNEL=1, it builds every choice in every layout and alignment, which takes far longer.
"""

import itertools
import os
import unittest

import mesa

TYPES = ("f16", "bf16", "f32", "i8")
LAYOUTS = ("nn", "nt", "tn", "tt")
# Large, middling, small, one row and few columns, a long k, and rows that are aligned to 8 bytes or to less.
SHAPES = ("4096 4096 4096", "512 512 512", "64 64 256", "1 4096 4096", "4096 8 4096", "128 128 65536")
UNALIGNED_SHAPES = ("1028 1028 1028", "1032 1032 1032", "2049 2047 2045", "131 67 259")
# Each matrix-vector kernel, with aligned rows and with others.
FEW_ROWS = tuple(f"{rows} {sides}" for rows in (1, 4, 8) for sides in ("4096 4096", "4095 4093"))
QUANTIZED_TYPES = ("f16*i4", "f16*i8", "bf16*i4", "bf16*i8")
QUANTIZED_SHAPES = tuple(f"{rows} 4096 4096" for rows in (1, 4, 8, 16, 128, 4096))
F64_SHAPES = ("2048 2048 2048", "4 2048 2048", "64 64 65536")

# The instruction that a large GEMM must multiply with, where the GPU has one for the type. RADV offers bf16
# matrices only from RDNA4 on.
MATRIX_INSTRUCTIONS = {
    "rdna3": {"f16": "v_wmma_f32_16x16x16_f16", "i8": "v_wmma_i32_16x16x16_iu8"},
    "rdna4": {
        "f16": "v_wmma_f32_16x16x16_f16",
        "bf16": "v_wmma_f32_16x16x16_bf16",
        "i8": "v_wmma_i32_16x16x16_iu8",
    },
    "arc": dict.fromkeys(("f16", "bf16", "i8"), "dpas"),
    "battlemage": dict.fromkeys(("f16", "bf16", "i8"), "dpas"),
}
DOT_INSTRUCTIONS = {"rdna2": {"i8": "v_dot4", "f16": "v_dot2"}, "iris-xe": {"i8": "dp4a"}}
PRINT_CODE = {"RADV_DEBUG": "asm", "INTEL_DEBUG": "cs"}


def problems_for(gpu_number: int) -> list[str]:
    if os.environ.get("TWINQ_TEST_EVERY_KERNEL"):
        shapes = (SHAPES[0], *UNALIGNED_SHAPES[:3])
        every = itertools.product(TYPES, shapes, LAYOUTS, ["every"])
        grouped = itertools.product(TYPES, SHAPES + UNALIGNED_SHAPES, LAYOUTS, ["grouped"])
        few_rows = itertools.product(TYPES, FEW_ROWS, LAYOUTS, ["best"])
        quantized = itertools.product(QUANTIZED_TYPES, QUANTIZED_SHAPES[:1], ["nt"], ["every"])
        f64 = itertools.product(["f64"], F64_SHAPES, LAYOUTS, ["every"])
        return [" ".join(problem) for problem in (*every, *grouped, *few_rows, *quantized, *f64)]
    # The largest shape has the largest kernels, so it takes every layout. The others take one each, in turn.
    problems = [f"{kind} {SHAPES[0]} {layout} best" for kind in TYPES for layout in LAYOUTS]
    others = [(shape, "best") for shape in SHAPES[1:] + UNALIGNED_SHAPES]
    others += [(SHAPES[1], "grouped"), (UNALIGNED_SHAPES[2], "grouped")]
    for (row, kind), (column, (shape, form)) in itertools.product(enumerate(TYPES), enumerate(others)):
        problems.append(f"{kind} {shape} {LAYOUTS[(gpu_number + row + column) % len(LAYOUTS)]} {form}")
    # The kernels for few rows, quantized weights and f64 take their types and layouts in turn.
    for turn, shape in enumerate(FEW_ROWS, gpu_number):
        layout = LAYOUTS[(turn + gpu_number // 2) % len(LAYOUTS)]
        problems.append(f"{TYPES[(turn // 2 + gpu_number) % len(TYPES)]} {shape} {layout} best")
    for turn, shape in enumerate(QUANTIZED_SHAPES, gpu_number):
        problems.append(f"{QUANTIZED_TYPES[turn % len(QUANTIZED_TYPES)]} {shape} nt best")
    for turn, shape in enumerate(F64_SHAPES, gpu_number):
        problems.append(f"f64 {shape} {LAYOUTS[turn % len(LAYOUTS)]} best")
    return problems


class Gemm(unittest.TestCase):
    def check_gpu(self, gpu: str) -> None:
        lines, _ = mesa.build_gemms(gpu, problems_for((mesa.AMD + mesa.INTEL).index(gpu)))
        built = {line["built"]: line["spills"] for line in lines if "built" in line}
        self.assertGreater(len(built), len(TYPES) * len(LAYOUTS))
        self.assertEqual({label: spills for label, spills in built.items() if spills != 0}, {})

        first_choices = {line["problem"]: line for line in reversed(lines) if "problem" in line}
        for problem, choice in first_choices.items():
            kind, rows, _, _, layout, _ = problem.split()
            message = f"{problem} runs {choice['kernel']}"
            if kind == "i8" and rows == "8" and layout.endswith("n"):
                continue  # its 16 columns leave an invocation few rows, so a tiled kernel may be better
            if int(rows) <= 8 and kind != "f64":
                self.assertTrue(choice["kernel"].startswith("gemv_"), message)
            else:
                has_matrices = kind.split("*")[0] in MATRIX_INSTRUCTIONS.get(gpu, {})
                self.assertEqual(choice["matrix_units"], has_matrices, message)

        for kind, instruction in {**MATRIX_INSTRUCTIONS, **DOT_INSTRUCTIONS}.get(gpu, {}).items():
            _, code = mesa.build_gemms(gpu, [f"{kind} {SHAPES[0]} nn best"], PRINT_CODE)
            self.assertTrue(instruction in code, f"{kind} does not use {instruction}")

        copy, _ = mesa.inspect(gpu, mesa.ROOT / "shaders/copy.comp")
        self.assertEqual(copy["spills"]["value"], 0)

    def test_other_drivers_choose_no_kernel_that_spills(self) -> None:
        """The planner's count of registers is not fitted to these, so here a kernel may lose its rank."""
        for gpu in ("xe3", "nvk", "turnip", "asahi"):
            lines, _ = mesa.build_gemms(gpu, [f"{kind} {SHAPES[0]} nt best" for kind in TYPES])
            self.assertEqual([line["spills"] for line in lines if "problem" in line], [0] * len(TYPES), gpu)

    def test_the_validation_layer_finds_nothing(self) -> None:
        """The layer may be older than an extension that a driver offers."""
        layer = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LOADER_DEBUG": "layer"}
        problems = [f"{kind} {SHAPES[0]} nn best" for kind in TYPES]
        for gpu in ("rdna2", "rdna3", "arc"):
            done = mesa.run(gpu, [mesa.BUILD / "tests/gemm_resources"], problems, layer)
            self.assertEqual(done.returncode, 0, gpu)
            self.assertIn('Inserted device layer "VK_LAYER_KHRONOS_validation"', done.stderr)
            self.assertNotIn("Validation Error", done.stdout + done.stderr)

    def test_vega(self) -> None:
        self.check_gpu("vega")

    def test_rdna2(self) -> None:
        self.check_gpu("rdna2")

    def test_rdna3(self) -> None:
        self.check_gpu("rdna3")

    def test_rdna4(self) -> None:
        self.check_gpu("rdna4")

    def test_iris_xe(self) -> None:
        self.check_gpu("iris-xe")

    def test_arc(self) -> None:
        self.check_gpu("arc")

    def test_battlemage(self) -> None:
        self.check_gpu("battlemage")
