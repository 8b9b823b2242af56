"""Attention's shaders on AMD's and Intel's compilers: they compile, and the chosen ones do not spill."""

import unittest

import mesa

# A prompt, an unaligned one of the largest depth, and decoding.
PROBLEMS = ("f16 32 8 2048 2048 128", "bf16 8 8 1024 1024 255", "f16 32 16 1 16384 128")


class Attention(unittest.TestCase):
    def check(self, gpu: str, prompt_kernel: str) -> None:
        done = mesa.run(gpu, [mesa.BUILD / "tests/attention_resources"], PROBLEMS)
        self.assertEqual(done.returncode, 0, done.stderr[-1000:])
        choices = [line.split() for line in done.stdout.splitlines()]
        self.assertEqual([spills for _, spills in choices], ["0"] * len(PROBLEMS), choices)
        self.assertTrue(choices[0][0].startswith(prompt_kernel), choices)

    def test_rdna3(self) -> None:
        self.check("rdna3", "matrix")

    def test_rdna4(self) -> None:
        self.check("rdna4", "matrix")

    def test_arc(self) -> None:
        self.check("arc", "tiled")

    def test_battlemage(self) -> None:
        self.check("battlemage", "tiled")
