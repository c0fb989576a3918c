"""Generates the ROS interfaces of interfaces.yaml, into the environment that holds the rclpy wheels.

It calls rosidl's generators and the compiler itself. Unlike a CMake build, that needs no further
packages, and leaves out the C++ bindings, which take most of the time and which rclpy never loads.
"""

from __future__ import annotations

import argparse
import functools
import graphlib
import importlib.metadata
import io
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import em
import numpy as np
import rosidl_generator_c
import rosidl_generator_py
import rosidl_generator_type_description
import rosidl_parser.parser
import rosidl_typesupport_c
import rosidl_typesupport_fastrtps_c
import rosidl_typesupport_introspection_c
import yaml
from rosidl_adapter import convert_to_idl

WHEELS = Path(sys.prefix)
IS_JAZZY = importlib.metadata.version("ros-rclpy").startswith("7.")
TYPE_SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
LIBRARY_KINDS = ["rosidl_generator_c", "rosidl_generator_py", "rosidl_typesupport_c", *TYPE_SUPPORTS]
RUNTIME = ["rosidl_runtime_c", "rosidl_typesupport_c", *TYPE_SUPPORTS, "rcutils", "fastcdr"]
IMPLIED_DEPENDENCIES = [
    "action_msgs",
    "builtin_interfaces",
    "service_msgs",
    "std_msgs",
    "unique_identifier_msgs",
]
GENERATORS: Mapping[str, Callable[[str], object]] = {
    "rosidl_generator_c": rosidl_generator_c.generate_c,
    "rosidl_generator_py": lambda job: rosidl_generator_py.generate_py(job, ["rosidl_typesupport_c"]),
    "rosidl_typesupport_c": lambda job: rosidl_typesupport_c.generate_c(job, TYPE_SUPPORTS),
    "rosidl_typesupport_fastrtps_c": rosidl_typesupport_fastrtps_c.generate_typesupport_fastrtps_c,
    "rosidl_typesupport_introspection_c": rosidl_typesupport_introspection_c.generate_c,
}

# Every generator parses every definition anew, and parsing is the slowest thing they do.
rosidl_parser.parser.get_ast_from_idl_string = functools.cache(rosidl_parser.parser.get_ast_from_idl_string)

_TOKENS: dict[str, list[Any]] = {}


def expand_scanned_once(interpreter: Any, scanner: Any, variables: Any = None) -> bool:
    """EmPy would scan a template anew, a character at a time, for every file that is made from it."""
    template = scanner.rest()
    if template not in _TOKENS:
        scanner.feed("@\n")  # This expands to nothing, and ends the last token.
        _TOKENS[template] = list(iter(scanner.one, None))
    for token in _TOKENS[template]:
        token.run(interpreter, variables)
    return True


em.Interpreter.parse = expand_scanned_once


@dataclass(frozen=True)
class Package:
    name: str
    definitions: Mapping[str, str]
    """The text of each definition, by a name such as msg/Result."""
    prefix: Path
    generated: Collection[str]
    """The packages that are made along with this one. Any other is a wheel."""

    @property
    def share(self) -> Path:
        return self.prefix / "share" / self.name

    @property
    def dependencies(self) -> set[str]:
        named = re.findall(r"^(\w+)/", "\n".join(self.definitions.values()), re.MULTILINE)
        return {*named, *IMPLIED_DEPENDENCIES}

    @property
    def generated_dependencies(self) -> set[str]:
        return self.dependencies.intersection(self.generated)

    def share_of(self, dependency: str) -> Path:
        return (self.prefix if dependency in self.generated else WHEELS) / "share" / dependency


def file_name(definition: str) -> str:
    return f"{definition}.{definition.partition('/')[0]}"


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_definitions(package: Package) -> list[Path]:
    """Writes this distribution's form of each definition, and its IDL, into the package's share folder."""
    foreign = "# not Jazzy" if IS_JAZZY else "# only Jazzy"
    files = []
    for name, text in package.definitions.items():
        lines = [line.partition("  #")[0] for line in text.splitlines() if not line.endswith(foreign)]
        file = Path(file_name(name))
        files.append(write(package.share / file, "\n".join(lines) + "\n"))
        convert_to_idl(package.share, package.name, file, package.share)
    return files


def generate_sources(package: Package, build: Path) -> None:
    """Runs each generator, into build/<generator>/<package>."""
    arguments = {
        "package_name": package.name,
        "ros_interface_files": [str(file) for file in write_definitions(package)],
        "idl_tuples": [f"{package.share}:{name}.idl" for name in package.definitions],
        "type_description_tuples": [
            f"{name}.idl:{package.share / name}.json" for name in package.definitions
        ],
        "include_paths": [f"{name}:{package.share_of(name)}" for name in package.dependencies],
        "target_dependencies": [],
    }

    def job(**more: Path) -> str:
        return str(write(build / "job.json", json.dumps(arguments | more, default=str)))

    rosidl_generator_type_description.generate_type_hash(job(output_dir=package.share))
    for generator, generate in GENERATORS.items():
        templates, output = WHEELS / "share" / generator / "resource", build / generator / package.name
        generate(job(template_dir=templates, output_dir=output))
        for header in templates.glob("*.h.in"):
            text = header.read_text().replace("@PROJECT_NAME_UPPER@", package.name.upper())
            write(output / "msg" / header.stem, text.replace("@PROJECT_NAME@", package.name))


def compile_library(package: Package, build: Path, library: Path) -> None:
    """Compiles all generated code into one library."""
    includes = [*(WHEELS / "include").iterdir(), WHEELS / "include", *(build / name for name in GENERATORS)]
    includes += [
        build.with_name(name) / kind for name in package.generated_dependencies for kind in GENERATORS
    ]
    includes += [Path(sysconfig.get_path("include")), Path(np.get_include())]
    flags = ["-O0", "-fPIC", "-w", *(f"-I{folder}" for folder in includes)]
    # Headers take most of the time, so sources whose static names cannot clash are compiled as one.
    separate = sorted(build.rglob("*__description.c"))
    units = {
        "all.c": sorted(set(build.rglob("*.c")) - set(separate)),
        "all.cpp": sorted(build.rglob("*.cpp")),
    }
    joined = [
        write(build / name, "".join(f'#include "{file}"\n' for file in files))
        for name, files in units.items()
    ]
    wheels = package.dependencies - package.generated_dependencies
    needed = RUNTIME + [f"{name}__{kind}" for name in wheels for kind in LIBRARY_KINDS]
    needed += [
        f"{name}__{TYPE_SUPPORTS[0]}" for name in package.generated_dependencies
    ]  # It holds all kinds.
    folder = package.prefix / "lib"
    links = [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-L{WHEELS / 'lib'}"]
    links += [*(f"-l{name}" for name in needed), "-lstdc++"]
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-shared", "-o", library, *flags, *joined, *separate, *links], check=True)


def install(package: Package, build: Path) -> None:
    module = Path(sysconfig.get_path("platlib", vars={"platbase": package.prefix})) / package.name
    library = module / f"{package.name}_s__rosidl_typesupport_c.so"
    generate_sources(package, build)
    write(module / "__init__.py", "")
    compile_library(package, build, library)
    python = build / "rosidl_generator_py" / package.name
    for file in python.rglob("*.py"):
        write(module / file.relative_to(python), file.read_text())
    for kind in TYPE_SUPPORTS:  # The middleware opens each of these by name.
        link = package.prefix / "lib" / f"lib{package.name}__{kind}.so"
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(library, link.parent))
    index = package.prefix / "share" / "ament_index" / "resource_index"
    write(index / "packages" / package.name, "")
    write(index / "rosidl_interfaces" / package.name, "\n".join(map(file_name, package.definitions)))


def silence() -> None:
    """The generators name each file that they write. EmPy 3 fails if the output changes later on."""
    sys.stdout = io.StringIO()


def install_all(packages: Mapping[str, Package]) -> None:
    """Side by side, each as soon as those that it names are there."""
    order = graphlib.TopologicalSorter({name: each.generated_dependencies for name, each in packages.items()})
    order.prepare()
    awaited = {name for each in packages.values() for name in each.generated_dependencies}
    running: dict[Future[None], str] = {}
    with (
        tempfile.TemporaryDirectory() as builds,
        ProcessPoolExecutor(min(len(packages), os.cpu_count() or 1), initializer=silence) as pool,
    ):
        while order.is_active():
            for name in sorted(order.get_ready(), key=lambda name: name not in awaited):
                running[pool.submit(install, packages[name], Path(builds, name))] = name
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                order.done(running.pop(future))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--definitions", type=Path, default=Path(__file__).with_name("interfaces.yaml"))
    parser.add_argument("--prefix", type=Path, default=WHEELS)
    options = parser.parse_args()
    definitions = yaml.safe_load(options.definitions.read_text())
    prefix = options.prefix.resolve()
    install_all({name: Package(name, types, prefix, set(definitions)) for name, types in definitions.items()})
    print("Generated", ", ".join(definitions))


if __name__ == "__main__":
    main()
