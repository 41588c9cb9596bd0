"""Follows a page's examples as its reader would: in order, in one folder."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

# Examples are checked for working, not for their figures, so timing is cut short.
COMMAND_SCRIPT = """#!/bin/sh
case " $* " in
  *" --max-time"*) ;;
  " bench "* | *" --benchmark "*) set -- "$@" --max-time 0.01 ;;
esac
exec {binary} "$@"
"""

# Like a notebook, it keeps each block's names for the next.
INTERPRETER = """
import os, sys
_answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
for _line in sys.stdin:
    exec(compile(open(_line.strip()).read(), _line.strip(), "exec"))
    _answers.write("done\\n")
"""

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(example LANGUAGES C CXX)
find_package(opgauge REQUIRED COMPONENTS kernels)
find_package(GTest REQUIRED)
add_executable(example {source})
target_compile_options(example PRIVATE -Wall -Werror)
target_link_libraries(example PRIVATE opgauge::kernels GTest::gtest_main)
"""


class ExampleFailed(Exception):
    pass


class Reader(ExitStack):
    def __init__(self, prefix, folder, torch_python=None):
        super().__init__()
        self.prefix = prefix
        self.folder = folder
        self.torch_python = torch_python
        self.interpreters = {}
        self.unused_files = set()
        programs = folder / ".venv/bin"
        programs.mkdir(parents=True)
        python = f"#!/bin/sh\nexec {shlex.quote(sys.executable)}"
        for name, script in {
            "opgauge": COMMAND_SCRIPT.format(binary=shlex.quote(str(prefix / "bin/opgauge"))),
            "python": f'{python} "$@"\n',
            "pytest": f'{python} -m pytest "$@"\n',
        }.items():
            (programs / name).write_text(script)
            (programs / name).chmod(0o755)
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.environment = {
            # PoCL keeps its usual cache, since it takes seconds to compile a kernel.
            "POCL_CACHE_DIR": f"{cache}/pocl/kcache",
            **os.environ,
            "PATH": f"{programs}:{os.environ['PATH']}",
            "OPGAUGE_PYTHON": sys.executable,
            "OPGAUGE_HOST_PROFILE": "built-in",
            "XDG_CACHE_HOME": str(folder / ".cache"),
            "XDG_CONFIG_HOME": str(folder / ".config"),
        }

    def follow(self, example):
        if example.mark == "file":
            (self.folder / example.detail).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / example.detail).write_text(example.code)
            self.unused_files.add(example.detail)
            return
        self.unused_files = {name for name in self.unused_files if not uses(example.code, name)}
        path = self.folder / f".line{example.line}" / f"example.{example.language}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(example.code)
        needs_torch = example.mark == "torch"
        if example.language == "sh":
            self.run(["bash", "-euo", "pipefail", path], needs_torch)
        elif example.language == "python":
            self.interpret(path, needs_torch)
        elif example.language in ("c", "cpp"):
            self.build_and_run(path)
        elif example.language == "json" and "cases" in json.loads(example.code):
            output = self.run(["opgauge", "test", path, "--engine", "reference-cpu"])
            if "warning" in output.lower():
                raise ExampleFailed(output)
        else:
            raise ExampleFailed("nothing runs this block: mark it as a file, or skip it")

    def environment_for(self, needs_torch):
        if not needs_torch:
            return self.environment
        package = str(self.prefix / "lib/opgauge/python")
        return {**self.environment, "OPGAUGE_PYTHON": self.torch_python, "PYTHONPATH": package}

    def run(self, command, needs_torch=False):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment_for(needs_torch),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        if done.returncode != 0:
            raise ExampleFailed(f"exit status {done.returncode}\n{done.stdout}")
        return done.stdout

    def interpret(self, path, needs_torch):
        if needs_torch not in self.interpreters:
            environment = self.environment_for(needs_torch)
            process = subprocess.Popen(
                [environment["OPGAUGE_PYTHON"], "-c", INTERPRETER],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            self.interpreters[needs_torch] = self.enter_context(process)
        process = self.interpreters[needs_torch]
        print(path, file=process.stdin, flush=True)
        if process.stdout.readline() != "done\n":
            raise ExampleFailed("Python stopped; its message is in the captured standard error")

    def build_and_run(self, source):
        project, tree = source.parent, source.parent / "build"
        (project / "CMakeLists.txt").write_text(PROJECT.format(source=source.name))
        self.run(["cmake", "-S", project, "-B", tree, "-GNinja", f"-Dopgauge_ROOT={self.prefix}"])
        self.run(["cmake", "--build", tree])
        self.run([tree / "example"])


def uses(code, file):
    return file in code or (file.endswith("CMakeLists.txt") and "cmake" in code)
