// SPDX-License-Identifier: MIT
/* The module's devices and streams. Any one node lists the streams of all. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "read/survey.h"

#define NODE_FLAGS (O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

static int is_node(const struct dirent *entry)
{
	int end = 0;

	return !sscanf(entry->d_name, "prof%*10[0-9]%n", &end) && end &&
	       !entry->d_name[end];
}

static int ask_device(struct prof_device_summary *device)
{
	struct prof_ioc_info info = { .size = sizeof(info) };
	int err, fd = open(device->path, NODE_FLAGS);

	if (fd < 0)
		return -errno;
	err = ioctl(fd, PROF_IOC_INFO, &info) ? -errno : 0;
	close(fd);
	if (err)
		return err;
	info.provider[sizeof(info.provider) - 1] = '\0';
	info.parent[sizeof(info.parent) - 1] = '\0';
	device->info = info;
	return 0;
}

static int find_devices(struct prof_survey *survey)
{
	struct dirent **nodes;
	int i, count = scandir("/dev", &nodes, is_node, versionsort);

	if (count < 0)
		return errno == ENOENT ? 0 : -errno;
	survey->devices = calloc(count + 1, sizeof(*survey->devices));
	for (i = 0; survey->devices && i < count; i++) {
		struct prof_device_summary *device = &survey->devices[i];

		device->size = sizeof(*device);
		snprintf(device->path, sizeof(device->path), "/dev/%.16s",
			 nodes[i]->d_name);
		device->error = ask_device(device);
		survey->nr_devices++;
	}
	while (count--)
		free(nodes[count]);
	free(nodes);
	return survey->devices ? 0 : -ENOMEM;
}

/* Returns how many there are. Free *@entries even after an error. */
static int list_entries(int fd, struct prof_stream_entry **entries)
{
	struct prof_ioc_list list = {
		.size = sizeof(list),
		.entry_size = sizeof(**entries),
	};
	uint32_t room;

	do {
		room = list.count + 16;
		free(*entries);
		*entries = calloc(room, sizeof(**entries));
		if (!*entries)
			return -ENOMEM;
		list.entries = (uintptr_t)*entries;
		list.count = room;
		if (ioctl(fd, PROF_IOC_LIST, &list))
			return -errno;
	} while (list.count > room);
	return (int)list.count;
}

/* A descriptor observes one stream for good, so each takes a new one. */
static int observe(const char *node, uint64_t id)
{
	struct prof_ioc_stream which = { .size = sizeof(which), .id = id };
	int err, fd = open(node, NODE_FLAGS);

	if (fd < 0)
		return -errno;
	if (!ioctl(fd, PROF_IOC_OBSERVE, &which))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/*
 * A device that has gone may be back under another number, and its old number
 * may be another's. While it has no node, its address stands for it.
 */
static void name_device(char *name, size_t size,
			const struct prof_survey *survey,
			const struct prof_stream_entry *entry)
{
	size_t i;

	snprintf(name, size, "/dev/prof%u", entry->device);
	if (!(entry->flags & PROF_ENTRY_DETACHED) || !*entry->parent)
		return;
	snprintf(name, size, "%.*s", PROF_NAME_SIZE - 1, entry->parent);
	for (i = 0; i < survey->nr_devices; i++) {
		const struct prof_device_summary *device = &survey->devices[i];

		if (strncmp(device->info.parent, entry->parent, PROF_NAME_SIZE))
			continue;
		snprintf(name, size, "%s", device->path);
		if (device->info.device == entry->device)
			return;
	}
}

static int add_stream(struct prof_survey *survey, const char *node,
		      const struct prof_stream_entry *entry)
{
	struct prof_stream_summary *stream;
	int fd = observe(node, entry->id);

	if (fd == -ENOENT)
		return 0; /* it has gone since it was listed */
	stream = prof_survey_add(survey);
	if (stream) {
		stream->id = entry->id;
		name_device(stream->device, sizeof(stream->device), survey,
			    entry);
		memcpy(stream->program, entry->comm, sizeof(entry->comm) - 1);
		stream->state = entry->state;
		stream->flags = entry->flags;
		stream->uid = entry->uid;
		stream->pid = entry->pid;
		stream->bytes = entry->bytes;
		stream->created_ns = entry->created_ns;
		if (fd < 0)
			stream->error = fd;
		else
			prof_survey_read_stats(stream, fd, entry->stats_offset,
					       entry->stats_size);
	}
	if (fd >= 0)
		close(fd);
	return stream ? 0 : -ENOMEM;
}

static int add_streams(struct prof_survey *survey, const char *node)
{
	struct prof_stream_entry *entries = NULL;
	int i, count, err, fd = open(node, NODE_FLAGS);

	if (fd < 0)
		return -errno;
	count = list_entries(fd, &entries);
	close(fd);
	err = count < 0 ? count : 0;
	for (i = 0; !err && i < count; i++)
		err = add_stream(survey, node, &entries[i]);
	free(entries);
	return err;
}

int prof_survey_module(struct prof_survey *survey)
{
	int err = find_devices(survey);
	size_t i;

	for (i = 0; !err && i < survey->nr_devices; i++) {
		struct prof_device_summary *device = &survey->devices[i];

		if (device->error)
			continue;
		err = add_streams(survey, device->path);
		if (!err || err == -ENOMEM)
			return err;
		/* Unplugged since it was asked: try the next. */
		memset(&device->info, 0, sizeof(device->info));
		device->error = err;
		err = 0;
	}
	/* The first release's module has no such node. */
	if (!err && add_streams(survey, PROF_CONTROL_NODE) == -ENOMEM)
		return -ENOMEM;
	return err;
}
