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


if __name__ == "__main__":
    unittest.main()
