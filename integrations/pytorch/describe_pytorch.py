"""Prints three paragraphs: the installed PyTorch's version, how to compile against it, and how to link."""

import sys

import torch
from torch.utils import cpp_extension

if torch.__version__ < (2, 10):
    sys.exit(f"gradcl's device needs PyTorch 2.10 or later, and not {torch.__version__}")

compiling = [f"-isystem{folder}" for folder in cpp_extension.include_paths()]
compiling.append(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
linking = [*(f"-L{folder}" for folder in cpp_extension.library_paths()), "-lc10", "-ltorch_cpu"]
print(torch.__version__, "\n".join(compiling), "\n".join(linking), sep="\n\n")
