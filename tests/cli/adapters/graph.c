// SPDX-License-Identifier: MIT
/*
 * Tasks 1 to 9, with nine edges. The waits make 1, 3, 4, 6, 8, 9 the critical path,
 * and task 1 ends before any other is submitted.
 */
#include <stdio.h>

static int a, b, c, sum, ran;

static void submit(void)
{
#pragma omp task depend(out : a)
	a = 1;
#pragma omp taskwait
#pragma omp task depend(in : a) depend(out : b)
	b = a + 1;
#pragma omp taskwait
#pragma omp task depend(in : a) depend(out : c)
	c = a + 2;
	/* Two clauses each lead to tasks 2 and 3. */
#pragma omp task depend(in : b, c) depend(inout : a) depend(in : a)
	a += b + c;
#pragma omp task depend(in : a) depend(mutexinoutset : sum)
	sum += a;
#pragma omp taskwait
#pragma omp task depend(in : a) depend(mutexinoutset : sum)
	sum += a;
	/* Task 7 stands alone. Under a tool, libomp 14 overruns an array for it. */
#pragma omp task depend(mutexinoutset : ran) if (0)
	ran = 1;
#pragma omp taskwait
#pragma omp task depend(inout : sum) if (0)
	sum++;
#pragma omp task depend(in : sum)
	printf("%d %d\n", sum, ran);
}

int main(void)
{
#pragma omp parallel
#pragma omp single
	submit();
	return 0;
}
