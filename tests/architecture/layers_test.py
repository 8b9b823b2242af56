"""Tests the architecture check, by planting one fault at a time in a copy of the tree."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A new file, its text, and words of the complaint that it must cause.
FAULTS = (
    ("core/base/new.c", '#include "shader/shader.h"', "may not include core/shader/shader.h"),
    ("core/base/new.c", '#include "../backend.h"', "may not include core/backend.h"),
    ("core/shader/new.c", "#  include <runtime/object.h>", "may not include core/runtime/object.h"),
    ("core/runtime/new.c", '#include "ops/common/plans.h"', "may not include core/ops"),
    ("core/runtime/new.c", '#include "backends/vulkan/api.h"', "may not include backends"),
    ("backends/vulkan/new.c", '#include "backends/cuda/api.h"', "may not include backends/cuda"),
    ("backends/cuda/new.c", '#include "runtime/object.h"', "may not include core/runtime"),
    ("core/ops/common/new.c", '#include "ops/gemm/plan.h"', "may not include core/ops/gemm"),
    ("core/ops/sort/new.c", '#include "ops/gemm/plan.h"', "may not include core/ops/gemm"),
    ("core/ops/gemm/new.c", '#include "cuda/gemm/launch.h"', "may not include cuda/gemm"),
    ("cuda/common/new.cuh", '#include "cuda/gemm/launch.h"', "may not include cuda/gemm"),
    ("shaders/gemm/new.c", '#include "cuda/gemm/launch.h"', "may not include cuda/gemm"),
    ("tools/twinq/commands/run/new.c", '#include "commands/bench/harness.h"', "may not include tools"),
    ("tools/twinq/common/new.c", '#include "base/error.h"', "may not include core/base/error.h"),
    ("tools/twinq/common/new.c", "#include <sys/stat.h>", "outside header sys/stat.h"),
    ("tools/twinq/common/new.c", 'char *sink = "/dev/null";', "belongs in core/base/os"),
    ("core/runtime/new.c", '#include "base/os/command/signals.h"', "may not include core/base/os/command"),
    ("core/runtime/new.c", "#include <jansson.h>", "outside header jansson.h"),
    ("core/elsewhere/new.c", "", "is in none of the layers"),
    ("core/runtime/new.c", "#include <unistd.h>", "outside header unistd.h"),
    ("core/runtime/new.c", "#include <cuda.h>", "outside header cuda.h"),
    ("backends/cuda/new.c", 'void *library = library_open("libnew.so.1");', "belongs in core/base/os"),
    ("core/runtime/new.c", 'char *home = getenv("HOME");', "belongs in core/base/os"),
    ("core/runtime/new.c", "bool is_cuda = backend == TWQ_BACKEND_CUDA;", "TWQ_BACKEND_CUDA belongs in"),
)


class CheckTest(unittest.TestCase):
    def setUp(self) -> None:
        self.tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in ("core", "backends", "cuda", "shaders", "tools/twinq", "docs"):
            shutil.copytree(ROOT / folder, self.tree / folder)

    def check_with(self, name: str, text: str) -> subprocess.CompletedProcess[str]:
        path = self.tree / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text + "\n")
        command = [sys.executable, str(Path(__file__).with_name("layers.py")), str(self.tree)]
        result = subprocess.run(command, capture_output=True, text=True)
        path.unlink()
        return result

    def test_each_fault_is_the_only_one_reported(self) -> None:
        for name, text, complaint in FAULTS:
            with self.subTest(name=name, text=text):
                result = self.check_with(name, text)
                self.assertEqual(result.returncode, 1)
                self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
                self.assertTrue(result.stderr.startswith(name), result.stderr)
                self.assertIn(complaint, result.stderr)

    def test_comments_and_includes_of_lower_layers_pass(self) -> None:
        text = '/* getenv\n#include "ops/gemm/plan.h" */\n#include "base/error.h"\n#include <string.h>'
        self.assertEqual(self.check_with("core/runtime/new.c", text).stderr, "")

    def test_a_cycle_in_the_table_is_reported(self) -> None:
        page = (self.tree / "docs/architecture.md").read_text()
        cyclic = page.replace("| `core/include` |\n", "| `core/include`, `core/shader` |\n", 1)
        self.assertIn("core/base includes itself", self.check_with("docs/architecture.md", cyclic).stderr)


if __name__ == "__main__":
    unittest.main()
