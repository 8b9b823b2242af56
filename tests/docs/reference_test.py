"""Tests the generator of the reference, by running it on a small header and on faulty copies of that."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

HEADER = """\
/* Lamps.
 *
 * - They are described in docs/lamps.md,
 *   at length. */
#ifndef TWINQ_LAMP_H
#define TWINQ_LAMP_H

#include "base.h"

/* Marks a call. */
#ifdef __GNUC__
#define TWQ_API extern __attribute__((used))
#else
#define TWQ_API extern
#endif

/* A colour. */
typedef uint32_t twq_colour;
enum {
    TWQ_COLOUR_RED = 0, /* Red, or `1 | 0`. */
    /* Green; see twq_lamp.watts. */
    TWQ_COLOUR_GREEN = 1 << 1,
};

/* Abilities. */
typedef uint64_t twq_abilities;
/* It dims. */
#define TWQ_ABILITY_DIMS (UINT64_C(1) << 0)

/* It blinks. */
#define TWQ_ABILITY_BLINKS (UINT64_C(1) << 9)

/* The flags. */
enum {
    TWQ_LAMP_IS_ON = 1,  /* On. */
    TWQ_LAMP_IS_HOT = 2, /* Hot. */
};

/* A lamp. */
typedef struct twq_lamp {
    uint32_t x, y; /* Its place. */
    /* Its power, as in `twq_nothing`.
     *
     * The default is 40. */
    double watts;
    const twq_colour *colours; /* Its colours. */
    char name[8];              /* Its name. */
    union {
        int64_t whole; /* A whole age. */
    } age;
} twq_lamp;

/* Lights a twq_lamp with TWQ_COLOUR_RED and any of TWQ_LAMP_*:
 *
 *     twq_light(&lamp, 0);
 *
 * Threads: safe. */
TWQ_API const char *twq_light(twq_lamp *lamp,
                              int flags);

/* Doubles a number. */
static inline int twq_twice(int number) {
    return 2 * number;
}

#endif
"""


def run_generator(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [sys.executable, ROOT / "tools/reference/generate.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


class ReferenceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "reference.md"

    def generate(self, header: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        (self.folder / "lamp.h").write_text(header)
        return run_generator("--headers", self.folder, "--page", self.page, *arguments)

    def expect_on_page(self, *parts: str) -> None:
        result = self.generate(HEADER)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for part in parts:
            self.assertIn(part, self.page.read_text())

    def expect_fault(self, old: str, new: str, message: str) -> None:
        self.assertEqual(HEADER.count(old), 1)
        result = self.generate(HEADER.replace(old, new))
        self.assertEqual(result.returncode, 1)
        self.assertIn(message, result.stderr)

    def test_a_header_opens_with_its_comment_and_its_calls_are_listed(self) -> None:
        self.expect_on_page(
            "## `lamp.h`\n\nLamps.\n\n- They are described in [docs/lamps.md](lamps.md),\n  at length.\n",
            "| [`lamp.h`](#lamph) | [`twq_light`](#twq_light), [`twq_twice`](#twq_twice) |\n",
        )

    def test_a_call_has_its_prototype_and_a_comment_with_links(self) -> None:
        self.expect_on_page(
            "```c\nconst char *twq_light(twq_lamp *lamp,\n                      int flags);\n```",
            "Lights a [`twq_lamp`](#twq_lamp) with [`TWQ_COLOUR_RED`](#twq_colour) and any of "
            "[`TWQ_LAMP_*`](#twq_lamp_):\n\n```text\ntwq_light(&lamp, 0);\n```\n\n**Threads:** safe.\n",
            "```c\nstatic inline int twq_twice(int number);\n```\n\nDoubles a number.\n",
            "### `TWQ_API`\n\nMarks a call.\n",
        )

    def test_each_field_has_its_type_and_its_own_comment(self) -> None:
        self.expect_on_page(
            "| `x`, `y` | `uint32_t` | Its place. |\n"
            "| `watts` | `double` | Its power, as in `twq_nothing`.<br><br>The default is 40. |\n"
            "| `colours` | [`const twq_colour *`](#twq_colour) | Its colours. |\n"
            "| `name` | `char[8]` | Its name. |\n"
            "| `age.whole` | `int64_t` | A whole age. |\n"
        )

    def test_constants_stand_under_their_type_or_their_prefix(self) -> None:
        titles = "| Constant | Value | Meaning |\n| --- | --- | --- |\n"
        self.expect_on_page(
            f"A colour.\n\n{titles}| `TWQ_COLOUR_RED` | `0` | Red, or `1 \\| 0`. |\n"
            "| `TWQ_COLOUR_GREEN` | `1 << 1` | Green; see [`twq_lamp.watts`](#twq_lamp). |\n",
            f"Abilities.\n\n{titles}| `TWQ_ABILITY_DIMS` | `UINT64_C(1) << 0` | It dims. |\n"
            "| `TWQ_ABILITY_BLINKS` | `UINT64_C(1) << 9` | It blinks. |\n",
            f"### `TWQ_LAMP_*`\n\nThe flags.\n\n{titles}| `TWQ_LAMP_IS_ON` | `1` | On. |\n",
        )

    def test_taking_away_any_one_comment_is_a_fault(self) -> None:
        for comment in re.findall(r" */\*.*?\*/", HEADER, flags=re.DOTALL):
            with self.subTest(comment):
                is_beside_code = re.search(rf"\S{re.escape(comment)}", HEADER)
                self.expect_fault(comment if is_beside_code else comment + "\n", "", "has no comment")

    def test_an_exported_call_needs_a_thread_rule(self) -> None:
        self.expect_fault("Threads: safe.", "It is fast.", 'twq_light does not end with "Threads:')

    def test_a_comment_may_name_only_what_exists(self) -> None:
        self.expect_fault("twq_lamp.watts", "twq_lamp.volts", "names twq_lamp.volts, which does not exist")

    def test_an_unknown_form_is_refused_and_not_skipped(self) -> None:
        self.expect_fault('#include "base.h"', "extern int twq_count;", "show this: extern int twq_count;")
        self.expect_fault("double watts;", "int watts : 3;", "show this field: int watts : 3")
        self.expect_fault("TWQ_LAMP_IS_HOT = 2", "TWQ_LAMP_IS_HOT", "needs an explicit value")

    def test_check_finds_a_stale_page_and_leaves_it_alone(self) -> None:
        self.assertIn("is stale", self.generate(HEADER, "--check").stderr)
        self.generate(HEADER)
        self.assertEqual(self.generate(HEADER, "--check").returncode, 0)
        result = self.generate(HEADER.replace("Its name.", "Its label."), "--check")
        self.assertEqual(result.returncode, 1)
        self.assertIn("is stale", result.stderr)
        self.assertIn("Its name.", self.page.read_text())

    def test_every_export_of_the_library_gets_a_section(self) -> None:
        run_generator("--page", self.page)
        sections = re.findall(r"^### `(\w+)`$", self.page.read_text(), flags=re.MULTILINE)
        exports = (ROOT / "tests/abi/exports.txt").read_text().split()
        self.assertEqual(set(exports) - set(sections), set())


if __name__ == "__main__":
    unittest.main()
