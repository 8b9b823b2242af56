#!/usr/bin/env python3
"""Prints the table of docs/support.md: each GPU's first choice for a large GEMM. Run `compilers` first."""

import mesa

TYPES = ("f16", "bf16", "f32", "i8")


def main() -> None:
    print("| GPU | Type | Kernel | Tile | Registers | Spills | Occupancy |")
    print("| --- " * 7 + "|")
    for gpu in mesa.AMD + mesa.INTEL:
        lines, _ = mesa.build_gemms(gpu, [f"{kind} 4096 4096 4096 nt best" for kind in TYPES])
        for kind, choice in zip(TYPES, lines, strict=False):
            tile = " \N{MULTIPLICATION SIGN} ".join(str(side) for side in choice["tile"])
            occupancy = "" if choice["occupancy"] is None else f"{choice['occupancy']:.0%}"
            figures = f"{choice['registers']} | {choice['spills']} | {occupancy}"
            print(f"| `{gpu}` | {kind} | `{choice['kernel']}` | {tile} | {figures} |")


if __name__ == "__main__":
    main()
