// The body of every Warp kernel: memory, streams and the loop over steps, around a traced routine.
// emit.py fills in the names that begin with a dollar.
typedef $scalar scalar;
typedef long long whole;
enum { $job };
enum { $stream, STREAM_SIZE };
enum { LANES = $lanes, CHANNELS = $channels, STREAMS = TABLES + 2 * $tables, COALESCED = $coalesced };

#if $lanes > 1
typedef scalar real __attribute__((ext_vector_type(LANES)));
typedef decltype(real{} < real{}) mask;
#define LANE(value, lane) value[lane]
#define ANY(mask) (__builtin_reduce_or(mask) != 0)
#else
typedef scalar real;
typedef bool mask;
#define LANE(value, lane) value
#define ANY(mask) (mask)
#endif

#ifdef __CUDACC__
#define ABS ::fabs
#define SQRT ::sqrt
#define ROUND ::rint
#define APART __attribute__((noinline))
#define FUSED
#define STORE(place) place
#define PREFETCH(address)
#else
#define ABS __builtin_elementwise_abs
#define SQRT __builtin_elementwise_sqrt
#define ROUND __builtin_elementwise_roundeven
#define APART __attribute__((noinline, min_vector_width(8 * sizeof(real))))
// The variable aligns the stack, or half of all spills would straddle two cache lines.
#define FUSED _Pragma("clang fp contract(on)") volatile real aligns_the_stack = 0;
// Or a choice between the new value and the old becomes a masked store, which is slow on AMD.
#define STORE(place) *(volatile real*)&place
#define PREFETCH __builtin_prefetch
#endif

#define ALL (real{} == real{})
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane)
#define M(slot) memory[(slot) * stride]
#define H(tick, channel) history[(((tick) & (depth - 1)) * CHANNELS + (channel)) * stride]

// A table's row, where all lanes have the same one, and where each has its own.
struct SameRow {
    real* memory;
    whole stride;
    CUDA_CALLABLE real read(int column) const { return M(column); }
    CUDA_CALLABLE void write(int column, real value, mask on) const { STORE(M(column)) = on ? value : M(column); }
};
struct OwnRows {
    real* memory;
    whole stride, slots[LANES];
    CUDA_CALLABLE scalar& cell(int column, int lane) const { return ((scalar*)&M(slots[lane] + column))[lane]; }
    CUDA_CALLABLE real read(int column) const {
        real value;
        EACH_LANE LANE(value, lane) = cell(column, lane);
        return value;
    }
    CUDA_CALLABLE void write(int column, real value, mask on) const {
        EACH_LANE if (LANE(on, lane)) cell(column, lane) = LANE(value, lane);
    }
};

struct Kernel {
    static CUDA_CALLABLE APART void step(
        const whole* job, real* __restrict__ memory, real* __restrict__ history, whole tick, bool reporting
    ) {
        FUSED
        const whole stride = COALESCED ? job[WORLDS] : 1, depth = job[DEPTH];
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
        auto slot_of = [=](int table, int columns, auto index) {
            const whole *entry = job + TABLES + 2 * table, last = entry[1] - 1;
            return entry[0] + columns * (index < last ? index > 0 ? (whole)index : 0 : last);
        };
        auto same_row = [=](int table, int columns, whole index) {
            return SameRow{&M(slot_of(table, columns, index)), stride};
        };
        auto own_rows = [=](int table, int columns, const real& index) {
            OwnRows rows{memory, stride};
            EACH_LANE rows.slots[lane] = slot_of(table, columns, LANE(index, lane));
            return rows;
        };
$body
    }

    static CUDA_CALLABLE void run_block(const whole* job, whole block) {
        const whole worlds = job[WORLDS], first_world = block * LANES, steps = job[STEPS];
        const whole last_lane = (worlds - first_world < LANES ? worlds - first_world : LANES) - 1;
        const whole stride = COALESCED ? worlds : 1;
        real* const memory = (real*)job[MEMORY] + block * (COALESCED ? 1 : job[SLOTS]);
        real* const history = (real*)job[HISTORY] + block * (COALESCED ? 1 : job[DEPTH] * CHANNELS);

        // Lanes past the last world are copies of it, so they read and write its cells.
        auto for_each_column = [=](const whole* stream, whole row, auto* cell, auto copy) {
            whole offsets[LANES];
            EACH_LANE offsets[lane] = (lane < last_lane ? lane : last_lane) * stream[WORLD_STRIDE];
            cell += first_world * stream[WORLD_STRIDE] + row * stream[STEP_STRIDE];
            real* slot = &M(stream[SLOT]);
            const whole across = stream[COLUMN_STRIDE];
            for (whole left = stream[COLUMNS]; left > 0; --left, cell += across, slot += stride)
                copy(*slot, cell, offsets);
            // Each lane reads a sequence of its own in each stream: more than the processor follows by itself.
            EACH_LANE PREFETCH(cell + offsets[lane] + stream[STEP_STRIDE]);
        };
        auto copy_in = [](real& slot, const double* cell, const whole* offsets) {
            real value;
            EACH_LANE LANE(value, lane) = (scalar)cell[offsets[lane]];
            slot = value;
        };
        auto copy_out = [](real value, scalar* cell, const whole* offsets) {
            EACH_LANE cell[offsets[lane]] = LANE(value, lane);
        };
        for (whole row = 0; row < steps; ++row) {
            const whole* stream = job + STREAMS;
            for (whole left = job[INPUTS]; left > 0; --left, stream += STREAM_SIZE)
                for_each_column(stream, row, (const double*)stream[ADDRESS], copy_in);
            step(job, memory, history, job[TICK] + row, job[REPORTS] || row == steps - 1);
            for (whole left = job[OUTPUTS]; left > 0; --left, stream += STREAM_SIZE)
                for_each_column(stream, row, (scalar*)stream[ADDRESS], copy_out);
        }
    }

#ifndef __CUDACC__
    // Any number of threads may call this with one job. It returns once every block has been taken.
    static void run_blocks(whole* job) {
#ifdef __x86_64__
        // Velocities decay into subnormal numbers, which take a hundred times as long: flush them to zero.
        const unsigned modes = __builtin_ia32_stmxcsr();
        __builtin_ia32_ldmxcsr(modes | 0x8040);
#endif
        const whole blocks = job[BLOCKS], grain = job[GRAIN];
        for (whole first; (first = __atomic_fetch_add(job + NEXT_BLOCK, grain, __ATOMIC_RELAXED)) < blocks;)
            for (whole block = first; block < first + grain && block < blocks; ++block) run_block(job, block);
#ifdef __x86_64__
        __builtin_ia32_ldmxcsr(modes);
#endif
    }
#endif
};

whole* const job = (whole*)orders.data;
#ifndef __CUDACC__
if (!job[MEMORY]) {
    job[MEMORY] = (whole)&Kernel::run_blocks;
    return;
}
#endif
Kernel::run_block(job, thread);
