"""Has Ninja run the compiles of a module that setuptools would compile without it. It is part of backend.py."""

import importlib
import os
import re
import shlex
import subprocess
import sys
from typing import Any, Callable, List, Sequence


class DeferredCompiles:
    """Collects the commands that distutils would run one after another, and has Ninja run them unchanged.

    Each file so keeps its compiler, its language and its flags, and the launcher gets to see it.
    """

    def __init__(self, folder: str, finish: Callable[[List[List[str]]], List[List[str]]]) -> None:
        self.folder = folder
        self.finish = finish
        self.process = os.getpid()
        self.commands: List[List[str]] = []
        self.setting = os.getcwd(), dict(os.environ)

    def instead_of(self, run: Callable[..., None]) -> Callable[..., None]:
        def defer(command: Sequence[Any], *arguments: Any, **options: Any) -> None:
            words = [os.fsdecode(word) for word in command]
            output = words[words.index("-o") + 1] if "-o" in words[:-1] else ""
            is_compile = "-c" in words and os.path.abspath(output).startswith(os.path.dirname(self.folder) + os.sep)
            is_plain = not arguments and not any(options.values()) and not re.search(r"[\r\n|]", "".join(words))
            if os.getpid() != self.process:
                return run(command, *arguments, **options)
            setting = os.getcwd(), dict(os.environ)
            # Another command may need the objects so far.
            if not (is_compile and is_plain) or setting != self.setting:
                self.run()
            self.setting = setting
            return self.commands.append(words) if is_compile and is_plain else run(command, *arguments, **options)

        return defer

    def run(self) -> None:
        if not self.commands:
            return
        commands, self.commands = self.finish(self.commands), []

        def escaped(path: str) -> str:
            return re.sub(r"([$ :])", r"$\1", path)

        lines = ["builddir = " + escaped(self.folder), "rule compile", "  command = $words"]
        for output, words in {words[words.index("-o") + 1]: words for words in commands}.items():
            source = words[words.index("-o") - 1]
            lines.append("build {}: compile {}".format(escaped(output), escaped(source) * os.path.isfile(source)))
            lines.append("  words = " + " ".join(map(shlex.quote, words)).replace("$", "$$"))
        os.makedirs(self.folder, exist_ok=True)
        manifest = os.path.join(self.folder, "build.ninja")
        with open(manifest, "wb") as file:
            file.write(os.fsencode("\n".join(lines) + "\n"))
        sys.stdout.flush()
        folder, environment = self.setting
        jobs = ["-j", environment["MAX_JOBS"]] if environment.get("MAX_JOBS", "").isdigit() else []
        if subprocess.call(["ninja", "-v", "-f", manifest, *jobs], cwd=folder, env=environment) != 0:
            raise importlib.import_module("distutils.errors").CompileError("command 'ninja' failed")

    def take_over(self, compiler: Any) -> Callable[[], None]:
        """Returns the function that gives the compiler object its own methods back."""
        stock_compile = compiler.compile
        # Later versions of setuptools run a command with `call`, and earlier ones with `spawn`.
        runners = {name: getattr(compiler, name) for name in ("call", "spawn") if hasattr(compiler, name)}

        def compile_files(*arguments: Any, **options: Any) -> Any:
            try:
                vars(compiler).update({name: self.instead_of(run) for name, run in runners.items()})
                objects = stock_compile(*arguments, **options)
            except OSError:
                if not self.commands:
                    raise
                # The script uses each object as soon as it is made, so its commands cannot wait.
                self.commands, objects = [], None
            finally:
                vars(compiler).update(runners)
            self.run()
            return stock_compile(*arguments, **options) if objects is None else objects

        def restore() -> None:
            for name in ("compile", *runners):
                vars(compiler).pop(name, None)
            vars(compiler).update(own)

        own = {name: value for name, value in vars(compiler).items() if name in ("compile", *runners)}
        compiler.compile = compile_files
        return restore
