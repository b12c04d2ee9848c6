// SPDX-License-Identifier: MIT
/* Spans inside OpenCL kernels: a tiled matrix product, and a persistent kernel. */
#define CL_TARGET_OPENCL_VERSION 200
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <CL/cl.h>

#include <profring/opencl.h>

#define TILE 8
#define SECOND 1000000000ULL

static const char usage[] =
	"Usage: profring-opencl multiply|serve [--size N] [--steps N] [--workers N]\n"
	"         [--pool BYTES] [--deadlock] [--dump FILE] [-o FILE]\n";

/* In the order of kernels.cl. */
static const char *const names[] = { "load", "compute",	  "wait for work",
				     "work", "take lock", "item" };

struct work_queue {
	cl_uint next, done, lock, items, steps, bad_item, waiting, sum;
};

static struct prof_gpu_config config = {
	.size = sizeof(config),
	.names = names,
	.nr_names = sizeof(names) / sizeof(*names),
};
static cl_uint size = 128, steps = 1000, workers = 2;
static const char *dump;
static bool deadlock;

static cl_context context;
static cl_command_queue queue;
static struct prof_gpu *gpu;

static void check_cl(cl_int error, const char *what)
{
	if (error != CL_SUCCESS)
		errx(1, "cannot %s: OpenCL error %d", what, error);
}

static void check(int err)
{
	if (err)
		errx(1, "%s", prof_last_error());
}

static cl_device_id find_cpu(void)
{
	cl_platform_id platforms[16];
	cl_device_id device;
	cl_uint count = 0;

	clGetPlatformIDs(16, platforms, &count);
	for (cl_uint i = 0; i < count && i < 16; i++)
		if (!clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1,
				    &device, NULL))
			return device;
	errx(1, "there is no OpenCL device that is a CPU: install PoCL");
}

static cl_kernel set_up(const char *name)
{
	const char *source = "#include \"tools/opencl/kernels.cl\"\n";
	cl_device_id device = find_cpu();
	static char log[16384];
	cl_program program;
	cl_kernel kernel;
	cl_int error;

	context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
	check_cl(error, "make a context");
	queue = clCreateCommandQueueWithProperties(context, device, NULL,
						   &error);
	check_cl(error, "make a queue");
	program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
	check_cl(error, "read the kernels");
	if (clBuildProgram(program, 1, &device, "-I" TOP " -I" TOP "/uapi",
			   NULL, NULL)) {
		clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG,
				      sizeof(log) - 1, log, NULL);
		errx(1, "cannot build the kernels:\n%s", log);
	}
	kernel = clCreateKernel(program, name, &error);
	check_cl(error, "find the kernel");

	check(prof_opencl_open(context, device, &config, &gpu));
	check(prof_gpu_begin(gpu, 1));
	check_cl(prof_opencl_set_arg(gpu, kernel, 0, name), "pass the profile");
	return kernel;
}

static void *share(cl_kernel kernel, cl_uint index, size_t bytes)
{
	void *memory =
		clSVMAlloc(context,
			   CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER |
				   CL_MEM_SVM_ATOMICS,
			   bytes, 0);

	if (!memory)
		errx(1, "cannot allocate %zu bytes", bytes);
	check_cl(clSetKernelArgSVMPointer(kernel, index, memory),
		 "pass the memory");
	return memory;
}

static cl_event launch(cl_kernel kernel, cl_uint dimensions, size_t global,
		       size_t local)
{
	const size_t globals[] = { global, global },
		     locals[] = { local, local };
	cl_event event;

	check_cl(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL,
					globals, locals, 0, NULL, &event),
		 "launch the kernel");
	check_cl(clFlush(queue), "start the kernel");
	return event;
}

static void finish(cl_event event)
{
	struct prof_ledger ledger;

	check(prof_opencl_end(gpu, event, prof_deadline(600 * SECOND),
			      &ledger));
	printf("%s: %" PRIu64 " marks, %" PRIu64 " delivered\n",
	       prof_verdict_name(ledger.verdict), ledger.counts.produced,
	       ledger.counts.delivered);
	if (dump)
		check(prof_gpu_dump(gpu, dump, 0));
	check(prof_gpu_close(gpu, prof_deadline(60 * SECOND)));
}

static void multiply(void)
{
	const size_t n = (size + TILE - 1) / TILE * (size_t)TILE;
	cl_kernel kernel = set_up("multiply");
	float *a = share(kernel, 1, n * n * sizeof(float));
	float *b = share(kernel, 2, n * n * sizeof(float));
	float *c = share(kernel, 3, n * n * sizeof(float));
	cl_int width = n;

	for (size_t i = 0; i < n * n; i++) {
		a[i] = i % 97;
		b[i] = i / n == i % n ? 2 : 0;
	}
	check_cl(clSetKernelArg(kernel, 4, sizeof(width), &width),
		 "pass the size");
	finish(launch(kernel, 2, n, TILE));
	for (size_t i = 0; i < n * n; i++)
		if (c[i] != 2 * a[i])
			errx(3, "the product is wrong at %zu", i);
}

/* A watchdog's part: the dump is taken while the kernel still hangs. */
static void catch_deadlock(cl_event event, struct work_queue *work)
{
	const uint64_t deadline = prof_deadline(30 * SECOND);

	while (__atomic_load_n(&work->waiting, __ATOMIC_ACQUIRE) < workers &&
	       prof_deadline(0) < deadline)
		usleep(1000);
	if (prof_opencl_end(gpu, event, prof_deadline(SECOND / 10), NULL) !=
	    -ETIMEDOUT)
		errx(3, "the kernel does not hang");
	check(dump ? prof_gpu_dump(gpu, dump, 0) :
		     prof_gpu_flush(gpu, prof_deadline(60 * SECOND)));
	printf("the kernel hangs\n");
	fflush(stdout);
	/* Nothing can stop it, and the runtime's exit handler would wait for it. */
	check(prof_gpu_close(gpu, prof_deadline(60 * SECOND)));
	_exit(0);
}

static void serve(void)
{
	cl_kernel kernel = set_up("serve");
	struct work_queue *work = share(kernel, 1, sizeof(*work));
	cl_event event;

	*work = (struct work_queue){ .items = size,
				     .steps = steps,
				     .bad_item = deadlock ? size / 8 : size };
	event = launch(kernel, 1, workers, 1);
	if (deadlock)
		catch_deadlock(event, work);
	finish(event);
}

static cl_uint number(void)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (*end || !value || value > INT32_MAX)
		errx(2, "'%s' is not a number from 1 to %d", optarg, INT32_MAX);
	return value;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 'n' },
		{ "steps", required_argument, NULL, 's' },
		{ "workers", required_argument, NULL, 'w' },
		{ "pool", required_argument, NULL, 'p' },
		{ "deadlock", no_argument, NULL, 'd' },
		{ "dump", required_argument, NULL, 'D' },
		{},
	};
	int flag;

	while ((flag = getopt_long(argc, argv, "o:", options, NULL)) != -1) {
		if (flag == 'n')
			size = number();
		else if (flag == 's')
			steps = number();
		else if (flag == 'w')
			workers = number();
		else if (flag == 'p')
			config.pool_bytes = number();
		else if (flag == 'd')
			deadlock = true;
		else if (flag == 'D')
			dump = optarg;
		else if (flag == 'o')
			config.output = optarg;
		else
			break;
	}
	config.keep_bytes = dump ? 4 << 20 : 0;
	if (flag == -1 && optind + 1 == argc &&
	    !strcmp(argv[optind], "multiply"))
		multiply();
	else if (flag == -1 && optind + 1 == argc &&
		 !strcmp(argv[optind], "serve"))
		serve();
	else
		return fputs(usage, stderr), 2;
	return 0;
}
