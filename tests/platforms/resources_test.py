"""Holds twinq's figures for a kernel to those that each driver prints for debugging."""

import re
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

import mesa


class Load(NamedTuple):
    """The constants of pressure.comp."""

    invocations: int
    shared_words: int
    live_values: int


LIGHT = Load(256, 0, 4)
MUCH_SHARED = Load(256, 6000, 4)
MANY_REGISTERS = Load(256, 0, 110)
SPILLING = Load(256, 100, 300)
LOADS = (LIGHT, MUCH_SHARED, MANY_REGISTERS, SPILLING)


class Compiled:
    """One build of pressure.comp, as twinq and the driver describe it."""

    def __init__(self, gpu: str, load: Load, debug: dict[str, str], subgroup_size: int = 0) -> None:
        options = [f"--const={number}={value}" for number, value in enumerate(load)]
        options += [f"--subgroup-size={subgroup_size}"] if subgroup_size else []
        self.result, self.output = mesa.inspect(gpu, mesa.FOLDER / "pressure.comp", options, debug)

    def figure(self, name: str) -> int:
        return int(self.result[name]["value"])

    def printed(self, pattern: str) -> int:
        """The driver's figure, which stands at the # of the pattern. Its own shaders are printed first."""
        return int(re.findall(pattern.replace("#", r"(\d+)"), self.output, re.MULTILINE)[-1])


class Resources(unittest.TestCase):
    def check_amd(self, gpu: str, load: Load, size: int) -> Compiled:
        kernel = Compiled(gpu, load, {"RADV_DEBUG": "shaderstats"}, size)
        self.assertEqual(kernel.figure("registers"), kernel.printed("^VGPRs: #"))
        self.assertEqual(kernel.figure("shared_bytes"), kernel.printed("^LDS size: #"))
        self.assertEqual(kernel.figure("local_bytes") * size, kernel.printed("^Scratch size: #"))
        self.assertEqual(kernel.figure("spills"), kernel.printed("^Spilled VGPRs: #"))
        # Vega's SIMD holds 10 subgroups. RDNA's holds 16, and the driver counts a subgroup of 64 as two.
        most = 10 if gpu == "vega" else 16 * size // 32
        # The driver counts subgroups, but only whole workgroups are resident.
        driver = kernel.printed("^Subgroups per SIMD: #") / most
        group = load.invocations // size / (40 if gpu == "vega" else 32)
        self.assertTrue(driver - group < kernel.result["occupancy"] <= driver, (kernel.result, driver))
        return kernel

    def test_amd(self) -> None:
        for gpu, size in [("vega", 64)] + [(gpu, size) for gpu in mesa.AMD[1:] for size in (32, 64)]:
            with self.subTest(gpu=gpu, size=size):
                light, shared, registers, spilling = (self.check_amd(gpu, load, size) for load in LOADS)
                self.assertEqual((light.result["limiter"], light.result["occupancy"]), ("threads", 1))
                self.assertEqual(shared.result["limiter"], "shared-memory")
                self.assertEqual(registers.result["limiter"], "registers")
                self.assertGreater(spilling.figure("spills"), 0)
                self.assertEqual(self.check_amd(gpu, Load(size, 0, 4), size).result["occupancy"], 1)

    def test_intel(self) -> None:
        for gpu, smallest in (("iris-xe", 8), ("arc", 8), ("battlemage", 16), ("xe3", 16)):
            with self.subTest(gpu=gpu):
                light = Compiled(gpu, Load(256, 100, 40), {"INTEL_DEBUG": "cs"}, smallest)
                self.assertEqual((light.figure("spills"), light.printed(" #:\\d+ spills:fills")), (0, 0))
                self.assertTrue(40 < light.figure("registers") < 100, light.result)
                heavy = Compiled(gpu, Load(256, 100, 80), {"INTEL_DEBUG": "cs"}, 32)
                if gpu == "xe3":
                    self.assertEqual(light.figure("registers"), light.printed("GRF registers: #"))
                else:
                    self.assertEqual(heavy.figure("registers"), 128 * smallest // 32)
                    self.assertGreater(heavy.figure("spills"), 0)
                self.assertEqual(heavy.figure("spills"), heavy.printed(" #:\\d+ spills:fills"))
                # The driver lists a size of scratch memory, and leaves it at 0.
                self.assertEqual(heavy.result["local_bytes"]["origin"], "unavailable")
                self.assertEqual(heavy.result["resident_groups"]["origin"], "unavailable")

    def test_cached_kernels_keep_their_figures(self) -> None:
        """Spills decide GEMM's choice, so they must not depend on whether a kernel was compiled before."""
        options = [f"--const={number}={value}" for number, value in enumerate(SPILLING)]
        for gpu in ("rdna3", "arc", "nvk", "turnip", "asahi"):
            with self.subTest(gpu=gpu), tempfile.TemporaryDirectory() as cache:
                environment = {"TWINQ_CACHE_DIR": cache}
                cold, _ = mesa.inspect(gpu, mesa.FOLDER / "pressure.comp", options, environment)
                self.assertTrue(any(Path(cache).iterdir()))
                warm, _ = mesa.inspect(gpu, mesa.FOLDER / "pressure.comp", options, environment)
                self.assertGreater(cold["spills"]["value"], 0)
                self.assertEqual(warm, cold)

    def test_nvk(self) -> None:
        for load in LOADS:
            kernel = Compiled("nvk", load, {"NAK_DEBUG": "print"})
            self.assertEqual(kernel.figure("registers"), kernel.printed("^Num GPRs: #"))
            self.assertEqual(kernel.figure("local_bytes"), kernel.printed("^SLM size: #"))
            self.assertEqual(kernel.figure("spills"), kernel.printed("^Spills to mem: #"))
            self.assertEqual(kernel.figure("resident_groups"), kernel.printed("^Max warps/SM: #") // 8)

    def test_turnip(self) -> None:
        for load in LOADS:
            kernel = Compiled("turnip", load, {"IR3_SHADER_DEBUG": "cs"}, 128)
            words = 4 * kernel.printed(" # full,") + 2 * kernel.printed(" # half,")
            self.assertEqual(kernel.figure("registers"), words)
            self.assertEqual(kernel.figure("binary_bytes"), 4 * kernel.printed(" # dwords"))
            self.assertEqual(kernel.figure("spills") > 0, load == SPILLING)
            self.assertEqual(kernel.result["occupancy"], kernel.printed(" # max_waves") / 16)
            self.assertEqual(kernel.result["local_bytes"]["origin"], "unavailable")

    def test_asahi(self) -> None:
        for load in LOADS:
            kernel = Compiled("asahi", load, {"AGX_MESA_DEBUG": "shaderdb"})
            self.assertEqual(kernel.figure("registers"), (kernel.printed(" # gprs") + 1) // 2)
            self.assertEqual(kernel.figure("local_bytes"), kernel.printed(" # scratch"))
            self.assertEqual(kernel.figure("spills"), kernel.printed(" #:\\d+ spills:fills"))
            self.assertEqual(
                kernel.figure("resident_groups"), kernel.printed(" # threads") // load.invocations
            )
