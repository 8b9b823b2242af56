"""Runs twinq's programs on Mesa's compilers, through on_gpu."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parents[1]
BUILD = Path(os.environ.get("TWINQ_BUILD", ROOT / "build"))

AMD = ("vega", "rdna2", "rdna3", "rdna4")
INTEL = ("iris-xe", "arc", "battlemage")


def run(
    gpu: str,
    command: Iterable[str | Path],
    lines: Iterable[str] = (),
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a command with `lines` as its input. Unless `variables` name a cache, it compiles afresh."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TWINQ_CACHE_DIR": cache, "MESA_SHADER_CACHE_DISABLE": "true"}
        return subprocess.run(
            [FOLDER / "on_gpu", gpu, *command],
            input="".join(f"{line}\n" for line in lines),
            env={**environment, **(variables or {})},
            capture_output=True,
            text=True,
        )


def inspect(
    gpu: str, shader: Path, options: Iterable[str] = (), variables: Mapping[str, str] | None = None
) -> tuple[dict[str, Any], str]:
    """Returns what `twinq inspect` says of a shader's resources, and all that was printed meanwhile."""
    with tempfile.TemporaryDirectory() as folder:
        document = Path(folder, "inspect.json")
        command: list[str | Path] = [BUILD / "twinq", "inspect", shader, "--device", "vulkan", *options]
        done = run(gpu, [*command, "--json", document], variables=variables)
        if done.returncode != 0:
            raise AssertionError(f"{shader.name} was refused on {gpu}: {done.stderr[-1000:]}")
        return json.loads(document.read_text())["results"][0], done.stdout + done.stderr


def build_gemms(
    gpu: str, problems: Iterable[str], variables: Mapping[str, str] | None = None
) -> tuple[list[dict[str, Any]], str]:
    """Returns the lines that gemm_resources.c prints, and what the driver printed."""
    done = run(gpu, [BUILD / "tests/gemm_resources"], problems, variables)
    if done.returncode != 0:
        raise AssertionError(f"a GEMM was refused on {gpu}: {done.stderr[-1000:]}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")], done.stderr
