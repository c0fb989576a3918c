"""The Warp module around a traced routine."""

from importlib import resources
from string import Template

from pose_sim.compiler import sections
from pose_sim.compiler.job import Job, Stream
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.statements import Statements
from pose_sim.compiler.target import Target
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.world import PROGRESS

_KERNEL = Template(resources.files(__package__).joinpath("kernel.h").read_text())

# The graph is simplified already. Higher levels take twice as long, for no faster code.
_CPU_OPTIONS = {"optimization_level": 1, "cpu_compiler_flags": "-march=native"}

DECODED = 2000
"""Operations that a processor keeps decoded."""
IN_REGISTERS = 40_000
"""Operations, times the bytes of a scalar, that a GPU's thread does with few spills."""

_MODULE = Template('''import warp as wp

wp.set_module_options($options)


@wp.func_native(r"""$snippet""")
def run_block(orders: wp.array(dtype=wp.int64), thread: int): ...


@wp.kernel
def run(orders: wp.array(dtype=wp.int64)):
    run_block(orders, wp.tid())
''')


def module_source(program: Program, routine: Routine, target: Target) -> str:
    """A Python module whose kernel `run` takes a job, with one thread for each block of worlds."""
    statements = Statements(program, _cut(len(program.live), target))
    snippet = _KERNEL.substitute(
        scalar="float" if target.precision == "float32" else "double",
        lanes=target.lanes,
        coalesced=int(target.coalesced),
        tables=len(routine.tables),
        progress=routine.layout[PROGRESS].start if program.body.pauses else -1,
        channels=len(program.remembered),
        job=", ".join(entry.name for entry in Job),
        stream=", ".join(entry.name for entry in Stream),
        alone="\n".join(statements.functions(alone=True)),
        together="\n".join(statements.functions(alone=False)),
        body="\n".join(statements.step()),
    )
    options = {"enable_backward": False, "block_dim": target.block_dim}
    return _MODULE.substitute(
        snippet=snippet, options=options | (_CPU_OPTIONS if target.device == "cpu" else {})
    )


def _cut(operations: int, target: Target) -> sections.Cut:
    if target.coalesced:
        return sections.for_a_gpu if operations * target.dtype.itemsize > IN_REGISTERS else sections.uncut
    return sections.for_the_host if operations > DECODED else sections.uncut
