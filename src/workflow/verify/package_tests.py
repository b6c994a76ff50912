"""Tries an installed package in the user's Python (3.6 or later), and writes a JSON object a line.

    package_tests.py REQUEST RESULTS

Each test runs in a forked child. A crash is then one failed test, and modules that must not be loaded together (a
CPU and a CUDA build of the same operators) never are.
"""

import ctypes
import functools
import glob
import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import signal
import sys
import traceback
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional
from urllib.parse import unquote_to_bytes

from installed import encoded, modules_below, read_lines, recorded_files

Result = Dict[str, Any]


class NotTried(Exception):
    pass


class Package(NamedTuple):
    imports: List[str]
    modules: List[str]
    roots: List[str]


def attempt(test: Callable[[], Optional[str]]) -> Result:
    try:
        return {"state": "passed", "detail": test() or ""}
    except NotTried as reason:
        return {"state": "not tried", "detail": str(reason)}
    except BaseException as error:
        return {"state": "failed", "detail": f"{type(error).__name__}: {error}", "output": traceback.format_exc()}


def isolated(test: Callable[[], Optional[str]]) -> Result:
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        with os.fdopen(writer, "w") as pipe:
            json.dump(attempt(test), pipe)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    status = os.waitpid(child, 0)[1]
    if text:
        return dict(json.loads(text))
    ending = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else "an early exit"
    return {"state": "failed", "detail": f"Python ended with {ending}"}


def require(condition: object, failure: str) -> None:
    if not condition:
        raise RuntimeError(failure)


def multiply(device: str) -> None:
    import torch

    left = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device=device, requires_grad=True)
    product = left.mm(torch.tensor([[5.0, 6.0], [7.0, 8.0]], device=device))
    product.sum().backward()
    require(product.tolist() == [[19, 22], [43, 50]], f"the product is wrong: {product.tolist()}")
    require(left.grad.tolist() == [[11, 15], [11, 15]], f"the gradient is wrong: {left.grad.tolist()}")


def try_gpus(request: Result) -> str:
    import torch

    if not (torch.version.cuda or getattr(torch.version, "hip", None)):
        raise NotTried("this torch is built for CPU")
    if not torch.cuda.is_available() and not request["has_gpu"]:
        raise NotTried("there is no GPU here")
    torch.cuda.init()
    tried = []
    for index in range(torch.cuda.device_count()):
        if "{}.{}".format(*torch.cuda.get_device_capability(index)) not in request["other_gpus"]:
            multiply(f"cuda:{index}")
            tried.append(torch.cuda.get_device_name(index))
    if not tried:
        raise NotTried("it was built for other GPUs than those here")
    return ", ".join(tried)


FEATURES = {
    "USE_CUDA": "torch.version.cuda",
    "USE_ROCM": "torch.version.hip",
    "USE_CUDNN": "torch.backends.cudnn.is_available()",
    "USE_MKLDNN": "torch.backends.mkldnn.is_available()",
    "USE_MKL": "torch.backends.mkl.is_available()",
    "USE_OPENMP": "torch.backends.openmp.is_available()",
    "USE_DISTRIBUTED": "torch.distributed.is_available()",
    "USE_NUMPY": "torch.zeros(1).numpy() is not None",
}


def try_feature(name: str) -> None:
    import torch

    try:
        if name in FEATURES:
            present = eval(FEATURES[name], {"torch": torch})
        else:
            settings = dict(re.findall(r"(\w+)=([^,]*)", torch.__config__.show()))
            present = settings[name].upper() in ("ON", "1", "TRUE", "YES")
    except (AttributeError, KeyError):
        raise NotTried("this torch does not report it") from None
    require(present, "it was asked for, and is missing")


def torch_tests(request: Result) -> Iterator[Result]:
    import torch

    libraries = glob.glob(os.path.join(glob.escape(os.path.dirname(torch.__file__)), "lib", "*.so"))
    yield {"files": list(map(encoded, libraries))}
    yield {"name": "a matrix product and its gradient", **isolated(functools.partial(multiply, "cpu"))}
    for feature in request["features"]:
        yield {"name": feature, **isolated(functools.partial(try_feature, feature))}
    yield {"name": "a kernel on each GPU", **isolated(functools.partial(try_gpus, request))}


def metadata_folder(name: str) -> Optional[str]:
    """importlib.metadata would do, from Python 3.8."""
    wanted = re.sub(r"[-_.]+", "_", name).lower()
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            stem, kind = os.path.splitext(entry)
            if kind in (".dist-info", ".egg-info") and re.sub(r"[_.]+", "_", stem.split("-")[0]).lower() == wanted:
                return os.path.join(folder, entry)
    return None


def find_package(name: str) -> Optional[Package]:
    """By the name that pip knows, else by the one that is imported."""
    metadata = metadata_folder(name)
    if metadata is None:
        name = name.replace("-", "_")
        found = name.isidentifier() and importlib.util.find_spec(name)
        return Package([name], modules_below(name), []) if found else None
    site = os.path.dirname(metadata)
    files = recorded_files(metadata)
    # auditwheel's folder holds libraries that are loaded for the modules, not by Python.
    compiled = [file for file in files if file.endswith(".so") and not file.split("/")[0].endswith(".libs")]
    if not compiled:
        names = read_lines(os.path.join(metadata, "top_level.txt")) or [name.replace("-", "_")]
        found_below = {each: modules_below(each) for each in names if each.isidentifier()}
        modules = [file for below in found_below.values() for file in below]
        return Package([each for each, below in found_below.items() if below], modules, [])
    # A library at the top is a module or not, by its symbols. A package is imported whatever it holds.
    packages = {file.split("/")[0] for file in compiled if "/" in file}
    packages |= {each for each in [name.replace("-", "_").lower()] if f"{each}/__init__.py" in files}
    editable = any("editable" in file for file in files)
    modules = [os.path.join(site, file) for file in compiled]
    return Package(sorted(filter(str.isidentifier, packages)), modules, [] if editable else [site])


def import_package(name: str, roots: List[str]) -> None:
    origin = getattr(importlib.import_module(name), "__file__", None)
    if origin and roots:
        homes = tuple(os.path.join(os.path.realpath(root), "") for root in roots)
        folder = os.path.join(os.path.realpath(os.path.dirname(origin)), "")
        require(folder.startswith(homes), f"another copy, {origin}, is imported in its place")


def load_module(path: str, packages: List[str]) -> None:
    for name in packages:
        importlib.import_module(name)
    if any(line.endswith(os.path.realpath(path)) for line in read_lines("/proc/self/maps")):
        return
    library = ctypes.CDLL(path, mode=os.RTLD_NOW)
    name = os.path.basename(path).split(".")[0]
    if hasattr(library, f"PyInit_{name}"):
        loader = importlib.machinery.ExtensionFileLoader(name, path)
        spec = importlib.machinery.ModuleSpec(name, loader, origin=path)
        loader.exec_module(importlib.util.module_from_spec(spec))


def extension_tests(request: Result) -> Iterator[Result]:
    package = Package([], request["libraries"], []) if request["libraries"] else find_package(request["name"])
    if package is None:
        yield {"absent": True}
        return
    yield {"files": list(map(encoded, package.modules))}
    roots = request["homes"] or package.roots
    for name in package.imports:
        yield {"name": f"import {name}", **isolated(functools.partial(import_package, name, roots))}
    for path in package.modules:
        # Some load only alone, and others only after their package has prepared the way.
        result = isolated(functools.partial(load_module, path, []))
        if result["state"] == "failed" and package.imports:
            second = isolated(functools.partial(load_module, path, package.imports))
            result = second if second["state"] == "passed" else result
        yield {"name": f"load {os.path.basename(path)}", **result}


def import_torch(request: Result) -> str:
    package = find_package("torch") if request["name"] == "torch" else None
    import_package("torch", request["homes"] or package.roots if package else [])
    return str(sys.modules["torch"].__version__)


def tests(request: Result) -> Iterator[Result]:
    sys.path[:1] = request["path"]
    imported = attempt(functools.partial(import_torch, request))
    yield {"name": "import torch", **imported}
    if imported["state"] == "passed":
        yield from torch_tests(request) if request["name"] == "torch" else extension_tests(request)


def main(request_text: str, results_path: str) -> None:
    request = json.loads(request_text)
    for key in ("libraries", "path", "homes"):
        request[key] = [os.fsdecode(unquote_to_bytes(path)) for path in request[key]]
    with open(results_path, "w", buffering=1, encoding="utf-8", errors="replace") as results:
        for result in tests(request):
            needs_driver = "libcuda.so.1: cannot open" in result.get("detail", "") and not request["has_gpu"]
            if needs_driver and result["name"] != "import torch":
                result.update(state="not tried", detail="it needs NVIDIA's driver, and there is no GPU here")
            if request["other_processor"] and result.get("detail", "").endswith("with SIGILL"):
                result.update(state="not tried", detail="it was built for another processor than this one")
            print(json.dumps(result, ensure_ascii=False), file=results)


if __name__ == "__main__":
    main(*sys.argv[1:])
