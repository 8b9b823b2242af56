"""Checks that a GPU with a part of a feature refuses only the shaders that use another part."""

import tempfile
import unittest
from pathlib import Path

import mesa

HEAD = """#version 450
#extension GL_ARB_shader_clock : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_realtime_clock : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const bool TAKEN = true;
layout(binding = 0) buffer Data { uint64_t wide; float real; uint word; };
shared uint64_t shared_wide;
shared float shared_real;
void main() { if (TAKEN) {
"""
STATEMENT_LINE = HEAD.count("\n") + 1

# A statement for each Vulkan feature.
STATEMENTS = {
    "shaderBufferFloat32AtomicAdd": "atomicAdd(real, 1.0);",
    "shaderSharedFloat32AtomicAdd": "real = atomicAdd(shared_real, 1.0);",
    "shaderBufferInt64Atomics": "atomicAdd(wide, 1ul);",
    "shaderSharedInt64Atomics": "wide = atomicAdd(shared_wide, 1ul);",
    "shaderSubgroupClock": "word = clock2x32ARB().x;",
    "shaderDeviceClock": "word = clockRealtime2x32EXT().x;",
}


class Features(unittest.TestCase):
    def check(self, gpu: str, lacking: set[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            shader = Path(folder, "part.comp")
            for feature, statement in STATEMENTS.items():
                with self.subTest(feature):
                    shader.write_text(f"{HEAD}{statement}\n}} else {{ word = 1; }} }}\n")
                    if feature in lacking:
                        refusal = f"part.comp:{STATEMENT_LINE}: the shader needs {feature} "
                        self.assertRaisesRegex(AssertionError, refusal, mesa.inspect, gpu, shader)
                    # A shader that was refused must compile once its constant rules the statement out.
                    mesa.inspect(gpu, shader, [f"--const=0={int(feature not in lacking)}"])

    def test_arc(self) -> None:
        self.check("arc", {"shaderSharedFloat32AtomicAdd", "shaderSharedInt64Atomics", "shaderDeviceClock"})

    def test_rdna2(self) -> None:
        self.check("rdna2", {"shaderBufferFloat32AtomicAdd"})

    def test_rdna3(self) -> None:
        self.check("rdna3", set())
