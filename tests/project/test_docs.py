"""Runs every snippet of the manual, and follows its links. $GRADCL_PROGRAM is in the build folder.

Slow commands are shortened. `./dev` commands are only looked up in its help, and installing is left to release.sh.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import publish  # noqa: E402

BUILD = Path(os.environ["GRADCL_PROGRAM"]).resolve().parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

SHELL_START = r"""
set -e
gradcl() {
    case $1 in
    verify) "$GRADCL_PROGRAM" "$@" --solver conv_generic --cases 1 ;;
    tune) "$GRADCL_PROGRAM" "$@" --budget 0.01 conv_transpose x=1x1x2x2 w=1x1x2x2 stride=2 ;;
    report) "$GRADCL_PROGRAM" "$@" --cases 0 --seconds 0.01 max_pool x=1x2x3x3x3x3 window=2 ;;
    *) "$GRADCL_PROGRAM" "$@" ;;
    esac
}
./dev() { "$ROOT/dev" help | grep -q "^  $1"; }
pip() { test "$1" = install; }
sudo() { test "$1 $2" = "meson install"; }
export PKG_CONFIG_PATH=$BUILD/meson-uninstalled
"""
C_START = """
#include <gradcl/directml.h>
#include <gradcl/gradcl.h>
#include <stdio.h>
#include <stdlib.h>
static void check(gradcl_status status) {
    if (status != GRADCL_OK)
        exit(fprintf(stderr, "%s\\n", gradcl_last_error()));
}
int main(void) {
    gradcl_context *context;
    gradcl_buffer *x, *w, *y, *dx, *dy, **buffers[] = {&x, &w, &y, &dx, &dy};
    check(gradcl_context_create(NULL, &context));
    for (int i = 0; i < 5; i++)
        check(gradcl_buffer_create(context, 1 << 24, buffers[i]));
"""


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


class Docs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeeds(self, *command):
        variables = os.environ | {"ROOT": str(ROOT), "BUILD": str(BUILD), "GRADCL_PROGRAM": str(BUILD / "gradcl")}
        variables |= {"GRADCL_CACHE_DIR": str(self.folder / "cache"), "LD_LIBRARY_PATH": str(BUILD)}
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")

    def test_shell(self):
        for name, shape in (("x", (1, 2, 4, 4)), ("w", (2, 3, 4, 4))):
            np.save(self.folder / name, np.ones(shape))
        shutil.copy(ROOT / "examples/quickstart.c", self.folder / "program.c")
        (self.folder / "your-program").symlink_to(BUILD / "examples/quickstart")
        for page in PAGES:
            self.succeeds("bash", "-c", SHELL_START + "".join(snippets(page, "sh")).replace("build/gradcl", "gradcl"))

    def test_c_and_cpp(self):
        for page in PAGES:
            for language, compiler in (("c", "cc"), ("cpp", "c++")):
                if found := snippets(page, language):
                    source = self.folder / f"snippet.{language}"
                    source.write_text(C_START + "".join(found) + "}\n")
                    self.succeeds(compiler, "-Werror", source, f"-I{ROOT}/include", f"-L{BUILD}", "-lgradcl")
                    self.succeeds("./a.out")

    def test_python(self):
        has_pytorch = "GRADCL_TORCH_FOLDER" in os.environ  # ./dev test pytorch runs those snippets
        for page in PAGES:
            found = [text for text in snippets(page, "python") if "torch" not in text or has_pytorch]
            self.succeeds(sys.executable, "-c", "".join(text for text in found if "onnxruntime" not in text))

    @unittest.skipUnless(os.environ.get("GRADCL_ONNXRUNTIME_LIBRARY"), "./dev test onnx runs these")
    def test_onnxruntime(self):
        import onnx.parser

        graph = "main (float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Relu(x) }"
        model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
        onnx.save(model, self.folder / "model.onnx")
        for page in PAGES:
            found = [text for text in snippets(page, "python") if "onnxruntime" in text]
            self.succeeds(sys.executable, "-c", "".join(found))

    def test_problem_lines(self):
        for line in (line for page in PAGES for text in snippets(page, "problem") for line in text.splitlines()):
            self.succeeds(BUILD / "gradcl", "explain", line)

    def test_build_files_are_those_that_get_built(self):
        for language, name in (("cmake", "CMakeLists.txt"), ("meson", "meson.build")):
            for text in (text for page in PAGES for text in snippets(page, language)):
                self.assertLessEqual(
                    set(text.splitlines()), set((ROOT / "tests/project/consumer" / name).read_text().splitlines())
                )

    def test_the_tables_are_those_of_the_stored_results(self):
        if not publish.folders_in(ROOT):
            self.skipTest("bench/results holds no report")
        self.assertIn("<!-- begin results -->", (ROOT / "docs/performance.md").read_text())
        for page in publish.PAGES:
            self.assertEqual((ROOT / page).read_text(), publish.updated(ROOT, page), "run ./dev bench publish")

    def test_no_snippet_is_missed_and_no_link_is_broken(self):
        for page in PAGES:
            text = page.read_text()
            languages = set(re.findall(r"^```(\w*)\n.*?^```$", text, re.MULTILINE | re.DOTALL))
            self.assertLessEqual(languages, {"sh", "c", "cpp", "python", "problem", "cmake", "meson", "text"}, page)
            self.assertNotRegex(re.sub(r"(?ms)^```.*?^```$", "", text), r"\n\n    \S", page)
            for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings])


if __name__ == "__main__":
    unittest.main()
