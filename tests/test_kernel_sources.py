"""Rules for kernels that the driver in CI does not punish, and others do."""

import re
import unittest
from pathlib import Path

SOURCES = {path.name: path.read_text() for path in (Path(__file__).parent.parent / "cl").rglob("*.cl")}


class KernelSources(unittest.TestCase):
    def test_group_work_always_reaches_its_end(self):
        """PoCL 7 gives wrong results otherwise."""
        start = re.compile(r"^    TAKE_(?:GROUP_WORK|PLACE)\(.*;\n((?:.*\n)*?)}$", re.MULTILINE)
        bodies = [(name, body) for name, source in SOURCES.items() for body in start.findall(source)]
        self.assertGreaterEqual(len(bodies), 9)
        for name, body in bodies:
            with self.subTest(name):
                self.assertRegex(body.splitlines()[-1], r"^    END_GROUP_WORK\(")
                self.assertNotRegex(body, r"\breturn\b")

    def test_each_join_has_its_own_slots(self):
        """PoCL 7 gives an earlier join the later one's result otherwise."""
        joins = {name: re.findall(r"^ +JOIN_TEAM\(([^,]+),", source, re.MULTILINE) for name, source in SOURCES.items()}
        self.assertGreater(max(map(len, joins.values())), 1)
        for name, arrays in joins.items():
            self.assertEqual(len(arrays), len(set(arrays)), name)


if __name__ == "__main__":
    unittest.main()
