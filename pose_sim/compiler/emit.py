"""The Warp kernel around a step: its memory, its tables and its loop over steps."""

from string import Template

from pose_sim.compiler.job import Job, Table
from pose_sim.compiler.statements import statements
from pose_sim.compiler.target import Target
from pose_sim.compiler.trace import Program

_LANES = """
typedef scalar real __attribute__((ext_vector_type(LANES)));
#define LANE(value, lane) value[lane]
#define ANY(mask) (__builtin_reduce_or(mask) != 0)
"""

_ONE_WORLD = """
typedef scalar real;
#define LANE(value, lane) value
#define ANY(mask) (mask)
"""

_KERNEL = Template("""
typedef $scalar scalar;
typedef long long whole;
constexpr int LANES = $lanes;
constexpr whole SLOTS = $slots, CHANNELS = $channels;
enum { $job };
enum { $table, TABLE_SIZE };
$types
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane)
#define M(slot) memory[(slot) * stride]
#define H(tick, channel) history[(((tick) & (depth - 1)) * CHANNELS + (channel)) * stride]
#ifdef __CUDACC__
#define ABS ::fabs
#define SQRT ::sqrt
#define ROUND ::rint
#define APART __attribute__((noinline))
#define STORE(place) place
#define PREFETCH(address)
#else
#define PREFETCH __builtin_prefetch
#define ABS __builtin_elementwise_abs
#define SQRT __builtin_elementwise_sqrt
#define ROUND __builtin_elementwise_roundeven
#define APART __attribute__((noinline, min_vector_width(8 * sizeof(real))))
// Or a choice between the new value and the old becomes a masked store, which is slow on AMD.
#define STORE(place) *(volatile real*)&place
#endif

const whole* const job = (const whole*)orders.data;
const whole block = job[FIRST_BLOCK] + thread, first_world = block * LANES;
const whole worlds = job[WORLDS], depth = job[DEPTH], steps = job[STEPS];
const whole last_lane = (worlds - first_world < LANES ? worlds - first_world : LANES) - 1;
$stride
real* const memory = (real*)job[MEMORY] + block * $block_slots;
real* const history = (real*)job[HISTORY] + block * $block_history;

auto take_step = [=](real* __restrict__ memory, real* __restrict__ history, whole tick) APART {
#ifndef __CUDACC__
#pragma clang fp contract(on)
    volatile real aligns_the_stack = 0;  // Or half of all spills would straddle two cache lines.
#endif
    auto recall = [=](int channel, const real& steps_ago) {
        real value;
        EACH_LANE LANE(value, lane) = LANE(H(tick - (int)LANE(steps_ago, lane), channel), lane);
        return value;
    };
    auto noise = [=](unsigned channel, const real& seed) {
        real value;
        for (int lane = 0; lane < LANES; ++lane) {
            unsigned state = wp::rand_init(wp::rand_init((int)LANE(seed, lane), channel), (int)tick);
            LANE(value, lane) = wp::randn(state);
        }
        return value;
    };
$body
};

#if defined(__x86_64__) && !defined(__CUDACC__)
// Velocities decay into subnormal numbers, which take a hundred times as long: flush them to zero.
const unsigned modes = __builtin_ia32_stmxcsr();
__builtin_ia32_ldmxcsr(modes | 0x8040);
#endif
// Lanes past the last world are copies of it, so they read and write its cells.
auto for_each_column = [=](const whole* table, whole step, auto* cell, auto copy) {
    whole offsets[LANES];
    EACH_LANE offsets[lane] = (lane < last_lane ? lane : last_lane) * table[WORLD_STRIDE];
    cell += first_world * table[WORLD_STRIDE] + step * table[STEP_STRIDE];
    real* slot = &M(table[SLOT]);
    const whole across = table[COLUMN_STRIDE];
    for (whole left = table[COLUMNS]; left > 0; --left, cell += across, slot += stride)
        copy(*slot, cell, offsets);
    // Each lane has a stream of its own in each table: more than the processor follows by itself.
    EACH_LANE PREFETCH(cell + offsets[lane] + table[STEP_STRIDE]);
};
for (whole step = 0; step < steps; ++step) {
    const whole* table = job + TABLES;
    for (whole left = job[INPUTS]; left > 0; --left, table += TABLE_SIZE)
        for_each_column(table, step, (const double*)table[ADDRESS], [](real& slot, auto cell, auto offsets) {
            real value;
            EACH_LANE LANE(value, lane) = (scalar)cell[offsets[lane]];
            slot = value;
        });
    take_step(memory, history, job[TICK] + step);
    for (whole left = job[OUTPUTS]; left > 0; --left, table += TABLE_SIZE)
        for_each_column(table, step, (scalar*)table[ADDRESS], [](real value, auto cell, auto offsets) {
            EACH_LANE cell[offsets[lane]] = LANE(value, lane);
        });
}
#if defined(__x86_64__) && !defined(__CUDACC__)
__builtin_ia32_ldmxcsr(modes);
#endif
""")

# The graph is simplified already. Higher levels take twice as long, for no faster code.
_CPU_OPTIONS = {"optimization_level": 1, "cpu_compiler_flags": "-march=native"}

_MODULE = Template('''import warp as wp

wp.set_module_options($options)


@wp.func_native(r"""$snippet""")
def run_block(orders: wp.array(dtype=wp.int64), thread: int): ...


@wp.kernel
def run(orders: wp.array(dtype=wp.int64)):
    run_block(orders, wp.tid())
''')


def module_source(program: Program, slots: int, target: Target) -> str:
    """A Python module whose kernel `run` takes a job, with one thread for each block of worlds."""
    snippet = _KERNEL.substitute(
        scalar="float" if target.precision == "float32" else "double",
        lanes=target.lanes,
        slots=slots,
        channels=len(program.remembered),
        job=", ".join(entry.name for entry in Job),
        table=", ".join(entry.name for entry in Table),
        types=_LANES if target.lanes > 1 else _ONE_WORLD,
        stride="const whole stride = worlds;" if target.coalesced else "constexpr whole stride = 1;",
        block_slots=1 if target.coalesced else "SLOTS",
        block_history=1 if target.coalesced else "depth * CHANNELS",
        body="\n".join(statements(program)),
    )
    options = {"enable_backward": False, "block_dim": target.block_dim}
    return _MODULE.substitute(
        snippet=snippet, options=options | (_CPU_OPTIONS if target.device == "cpu" else {})
    )
