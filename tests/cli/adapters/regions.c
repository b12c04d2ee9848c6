// SPDX-License-Identifier: MIT
/* Three regions, a nested one and a fork. It prints how many places it has. */
#include <omp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int total;

static void loop(void)
{
#pragma omp parallel for schedule(dynamic) num_threads(2) reduction(+ : total)
	for (int i = 0; i < 100; i++)
		total += i;
}

static void nest(void)
{
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
	__atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{
	int status = 0;

	for (int i = 0; i < 3; i++) {
		loop();
		usleep(1000);
	}
	omp_set_max_active_levels(2);
	nest();
	if (argc > 1 && !fork()) {
		loop();
		return 0;
	}
	wait(&status);
#ifdef ALLOCATE
	omp_free(omp_alloc(8, omp_default_mem_alloc), omp_default_mem_alloc);
#endif
	printf("%d %d\n", total, omp_get_num_procs());
	return status;
}
