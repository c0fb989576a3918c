// The body of every Warp kernel: memory, streams and the loop over steps, around a traced routine.
// emit.py fills in the names that begin with a dollar.
typedef $scalar scalar;
typedef long long whole;
enum { $job };
enum { $stream, STREAM_SIZE };
enum { LANES = $lanes, CHANNELS = $channels, STREAMS = TABLES + 2 * $tables, COALESCED = $coalesced };
enum { PROGRESS = $progress, PAUSES = PROGRESS >= 0 };

#if $lanes > 1
typedef scalar real __attribute__((ext_vector_type(LANES)));
typedef decltype(real{} < real{}) mask;
#define LANE(value, lane) value[lane]
#define ACROSS_TURNS
#define ANY(mask) (__builtin_reduce_or(mask) != 0)
#else
typedef scalar real;
typedef bool mask;
#define LANE(value, lane) value
#define ANY(mask) (mask)
// One world has the vectors free for its joints.
#define ACROSS_TURNS _Pragma("clang loop vectorize(enable) vectorize_width(4) interleave_count(1)")
#endif

#ifdef __CUDACC__
#define ABS ::fabs
#define SQRT ::sqrt
#define ROUND ::rint
#define APART __attribute__((noinline))
#define FUSED
#define STORE(place) place
#define PREFETCH(address)
#define SELECT(condition, a, b) (condition ? a : b)
#define FENCE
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
// Both are read first, or reading them would become a branch.
#define SELECT(condition, a, b) ({ const real yes = a, no = b; condition ? yes : no; })
#define FENCE asm volatile("");
#endif

#define ALL (real{} == real{})
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane)
#define IN_TURN _Pragma("nounroll") for (int lane = 0; lane < LANES; ++lane)
#define MEMORIES const whole* __restrict__ job, real* __restrict__ memory
#define PROLOGUE FUSED const whole stride = COALESCED ? job[WORLDS] : PITCH;
#define S(place) scratch[place]
#define EACH_TURN(turns) _Pragma("nounroll") for (whole i = 0; i < turns; ++i)
#define COPY(count, to, from) _Pragma("unroll 4") for (whole i = 0; i < count; ++i) STORE(to) = from
#define M(slot) memory[(slot) * stride]
#define H(tick, channel) history[(((tick) & (depth - 1)) * CHANNELS + (channel)) * stride]

#define ROOM(table) job[TABLES + 2 * (table) + 1]
#define SLOT_OF(table, columns, index) (job[TABLES + 2 * (table)] + (columns) * Index::within(index, ROOM(table)))
#define ROW(table, columns, index) (&M(SLOT_OF(table, columns, index)))
#define SHARED_ROW(table, columns, index) \
    ((const scalar*)job[TABLES + 2 * (table)] + (columns) * Index::within(index, ROOM(table)))

// No index, not even one that is no number, leads out of a table.
struct Index {
    static CUDA_CALLABLE whole within(whole index, whole room) {
        return (unsigned long long)index < (unsigned long long)room ? index : 0;
    }
    static CUDA_CALLABLE whole within(scalar index, whole room) {
        return index < (scalar)room && index > 0 ? (whole)index : 0;
    }
};

// A row of a table for each lane.
struct OwnRows {
    enum { stride = 1 };
    real* memory;
    whole slots[LANES];
    static CUDA_CALLABLE OwnRows of(const whole* job, real* memory, int table, int columns, const real& index) {
        OwnRows rows{memory};
        EACH_LANE rows.slots[lane] = SLOT_OF(table, columns, (scalar)LANE(index, lane));
        return rows;
    }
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

// The functions of one world, whose slots are a block's lanes apart.
struct Alone {
    typedef scalar real;
    enum { PITCH = LANES };
$alone
};

struct Kernel {
    enum { PITCH = 1 };
$together

    static CUDA_CALLABLE APART bool step(MEMORIES, real* __restrict__ history, whole tick, bool reporting) {
        PROLOGUE
        const whole depth = job[DEPTH];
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
        return true;
    }

    // For a full block and columns that lie together: squares of lanes by columns are transposed, and stored whole.
    static CUDA_CALLABLE void record_in_squares(const whole* stream, whole row, whole world, const real* slots) {
#if $lanes > 1
        typedef real __attribute__((aligned(sizeof(scalar)))) unaligned;
        const whole columns = stream[COLUMNS], apart = stream[WORLD_STRIDE];
        scalar* const cells = (scalar*)stream[ADDRESS] + world * apart + row * stream[STEP_STRIDE];
        whole first = 0;
        for (; first + LANES <= columns; first += LANES) {
            real square[LANES], shuffled[LANES];
            EACH_LANE square[lane] = slots[first + lane];
            _Pragma("unroll") for (int width = 1; width < LANES; width *= 2) {
                _Pragma("unroll") for (int i = 0; i < LANES; ++i)
                    EACH_LANE shuffled[i][lane] = square[(i + lane % 2 * LANES) / 2][(i % 2 * LANES + lane) / 2];
                EACH_LANE square[lane] = shuffled[lane];
            }
            EACH_LANE *(unaligned*)(cells + lane * apart + first) = square[lane];
        }
        for (; first < columns; ++first) EACH_LANE cells[lane * apart + first] = slots[first][lane];
        EACH_LANE PREFETCH(cells + lane * apart + 2 * stream[STEP_STRIDE]);
#endif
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
        auto copy_in = [](real& slot, const auto* cell, const whole* offsets) {
            real value;
            EACH_LANE LANE(value, lane) = (scalar)cell[offsets[lane]];
            slot = value;
        };
        auto copy_out = [](real value, scalar* cell, const whole* offsets) {
            EACH_LANE cell[offsets[lane]] = LANE(value, lane);
        };
        whole taken = PAUSES && job[RESUMES] ? (whole)LANE(M(PROGRESS), 0) : 0;
        whole row = (job[FIRST] + taken) / job[SUBSTEPS], substep = (job[FIRST] + taken) % job[SUBSTEPS];
        for (; taken < steps; ++taken) {
            const whole* stream = job + STREAMS;
            for (whole left = job[INPUTS]; left > 0; --left, stream += STREAM_SIZE) {
                if (substep && stream[STEP_STRIDE]) continue;
                if (stream[ITEM] == 4) for_each_column(stream, row, (const float*)stream[ADDRESS], copy_in);
                else for_each_column(stream, row, (const double*)stream[ADDRESS], copy_in);
            }
            const bool ends_row = ++substep == job[SUBSTEPS];
            const bool reporting = (job[REPORTS] && ends_row) || taken == steps - 1;
            if (!step(job, memory, history, job[TICK] + taken, reporting) && PAUSES) break;
            if (!ends_row) continue;
            for (whole left = job[OUTPUTS]; left > 0; --left, stream += STREAM_SIZE)
                if (LANES > 1 && last_lane == LANES - 1 && stream[COLUMN_STRIDE] == 1)
                    record_in_squares(stream, row, first_world, &M(stream[SLOT]));
                else for_each_column(stream, row, (scalar*)stream[ADDRESS], copy_out);
            substep = 0, ++row;
        }
        if (PAUSES) M(PROGRESS) = (real)(scalar)taken;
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
