/* SPDX-License-Identifier: MIT */
/*
 * The port that gives <profring/gpu.h> an OpenCL device. It is compiled into the
 * program, which includes <CL/cl.h> first, for OpenCL 2.0 or later.
 *
 * OpenCL C has no clock, so the device must be a CPU, whose counter kernels can
 * read. The pool is fine-grained shared memory, which needs no queued copy.
 */
#ifndef PROF_OPENCL_H
#define PROF_OPENCL_H

#include <profring/gpu_host.h>

#ifdef CL_VERSION_2_0
#include <stdlib.h>

struct prof_opencl_port {
	struct prof_gpu_host host;
	cl_context context;
	cl_device_id device;
	const char *error;
};

static inline int prof_opencl_op_open(void *context, void *mirror, size_t size,
				      struct prof_gpu_device *device)
{
	struct prof_opencl_port *port = (struct prof_opencl_port *)context;
	const cl_device_svm_capabilities needed =
		CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS;
	cl_device_svm_capabilities has = 0;
	cl_device_type type = 0;

	clGetDeviceInfo(port->device, CL_DEVICE_TYPE, sizeof(type), &type,
			NULL);
	clGetDeviceInfo(port->device, CL_DEVICE_SVM_CAPABILITIES, sizeof(has),
			&has, NULL);
	if (!(type & CL_DEVICE_TYPE_CPU) || (has & needed) != needed) {
		port->error =
			"the OpenCL port needs a CPU device with fine-grained shared memory and atomics";
		return -EOPNOTSUPP;
	}
	port->host.mirror = (prof_gpu_word *)mirror;
	port->host.pool = (prof_gpu_word *)
		clSVMAlloc(port->context,
			   CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER |
				   CL_MEM_SVM_ATOMICS,
			   size, 0);
	if (!port->host.pool)
		return -ENOMEM;
	clRetainContext(port->context);
	device->address = (uintptr_t)port->host.pool;
	return 0;
}

static inline void prof_opencl_op_close(void *context, bool idle)
{
	struct prof_opencl_port *port = (struct prof_opencl_port *)context;

	if (idle && port->host.pool) {
		clSVMFree(port->context, port->host.pool);
		clReleaseContext(port->context);
	}
	free(port);
}

/* A queue cannot be asked without waiting, so this takes a launch's event. */
static inline int prof_opencl_op_busy(void *context, void *queue)
{
	struct prof_opencl_port *port = (struct prof_opencl_port *)context;
	cl_int status = -1;

	clGetEventInfo((cl_event)queue, CL_EVENT_COMMAND_EXECUTION_STATUS,
		       sizeof(status), &status, NULL);
	if (status >= 0)
		return status != CL_COMPLETE;
	port->error = "the kernel has failed, or its event is not valid";
	return -EIO;
}

static inline const char *prof_opencl_op_error(void *context)
{
	return ((struct prof_opencl_port *)context)->error;
}

static inline int prof_opencl_open(cl_context context, cl_device_id device,
				   const struct prof_gpu_config *config,
				   struct prof_gpu **gpu)
{
	static const struct prof_gpu_ops ops = {
		sizeof(ops),	      prof_opencl_op_open, prof_opencl_op_close,
		prof_gpu_host_read,   prof_gpu_host_write, prof_gpu_host_wait,
		prof_gpu_host_clock,  prof_opencl_op_busy, NULL,
		prof_opencl_op_error,
	};
	struct prof_opencl_port *port =
		(struct prof_opencl_port *)calloc(1, sizeof(*port));

	if (!port)
		return -ENOMEM;
	port->context = context;
	port->device = device;
	return prof_gpu_open(config, &ops, port, gpu);
}

/* Sets @kernel's argument @index, a struct prof_gpu_arg, for one launch. */
static inline cl_int prof_opencl_set_arg(struct prof_gpu *gpu, cl_kernel kernel,
					 cl_uint index, const char *name)
{
	struct prof_gpu_arg arg = prof_gpu_launch(gpu, name);
	void *pool = (void *)(uintptr_t)arg.pool;

	/* A runtime that shares all memory anyway may not know this call. */
	if (pool)
		clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
				    sizeof(pool), &pool);
	return clSetKernelArg(kernel, index, sizeof(arg), &arg);
}

/* prof_gpu_end(), for a run whose last launch, on a flushed queue, has @event. */
static inline int prof_opencl_end(struct prof_gpu *gpu, cl_event event,
				  uint64_t deadline, struct prof_ledger *ledger)
{
	void *queue = event;

	return prof_gpu_end(gpu, &queue, 1, deadline, ledger);
}

#endif /* CL_VERSION_2_0 */
#endif /* PROF_OPENCL_H */
