/* SPDX-License-Identifier: MIT */
/* The port of <profring/warp.h> whose every access test_gpu.c decides on. */
#define PROF_WARP_FN static inline
#define PROF_WARP_MEM
#define PROF_WARP_SIZE 32U

static unsigned int prof_warp_block(void);
static unsigned int prof_warp_thread(void);
static unsigned int prof_warp_unit(void);
static unsigned int prof_warp_row(void);
static prof_gpu_word prof_warp_cycles(void);
static prof_gpu_word prof_warp_timer(prof_gpu_word cycles);
static prof_gpu_word prof_warp_load(const prof_gpu_word *from);
static void prof_warp_store(prof_gpu_word *to, prof_gpu_word word);
static prof_gpu_word prof_warp_count(prof_gpu_word *counter);
