import os

import torch
from setuptools import Extension, setup

name = os.path.basename(os.getcwd())
torch_folder = os.path.dirname(torch.__file__)
module = Extension(
    name,
    ["module.cpp"],
    define_macros=[("INIT", f"PyInit_{name}"), ("CALL", name)],
    include_dirs=[os.path.join(torch_folder, "include")],
    library_dirs=[os.path.join(torch_folder, "lib")],
    libraries=["c10"],
    depends=[os.path.join(torch_folder, "include", "c10.h")],
)
setup(name=name, version="1.0", ext_modules=[module])
