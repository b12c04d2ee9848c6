// SPDX-License-Identifier: GPL-2.0
/* Every stream by id, and who may see it. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "internal.h"

static DEFINE_MUTEX(registry_lock);
static LIST_HEAD(registry); /* oldest first */
static u64 last_id;

/* Ids follow the clock, so that they outlast a reload; JSON holds them exactly. */
u64 prof_registry_next_id(void)
{
	u64 id = ktime_to_us(ktime_get_real());

	mutex_lock(&registry_lock);
	id = max(id, last_id + 1);
	last_id = id;
	mutex_unlock(&registry_lock);
	return id;
}

void prof_registry_add(struct prof_stream *stream)
{
	mutex_lock(&registry_lock);
	list_add_tail(&stream->registry_node, &registry);
	mutex_unlock(&registry_lock);
}

void prof_registry_remove(struct prof_stream *stream)
{
	mutex_lock(&registry_lock);
	list_del_init(&stream->registry_node);
	mutex_unlock(&registry_lock);
}

/* From outside a user namespace, its maker can act as any of its ids anyway. */
static bool is_mine(const struct prof_stream *stream)
{
	return uid_eq(stream->uid, current_euid()) ||
	       (uid_eq(stream->payer, current_euid()) &&
		current_user_ns() == &init_user_ns);
}

/* The caller becomes one of the stream's users. */
struct prof_stream *prof_registry_get(u64 id)
{
	struct prof_stream *stream, *found = ERR_PTR(-ENOENT);

	mutex_lock(&registry_lock);
	list_for_each_entry(stream, &registry, registry_node) {
		if (stream->id != id)
			continue;
		if (!is_mine(stream) && !capable(CAP_SYS_ADMIN))
			found = ERR_PTR(-EPERM);
		else if (kref_get_unless_zero(&stream->users))
			found = stream;
		break;
	}
	mutex_unlock(&registry_lock);
	return found;
}

static void describe(struct prof_stream_entry *entry,
		     const struct prof_stream *stream)
{
	entry->id = stream->id;
	entry->bytes = READ_ONCE(stream->bytes);
	entry->created_ns = stream->created_ns;
	entry->stats_offset = stream->stats.offset;
	entry->stats_size = stream->stats.size;
	entry->device = MINOR(stream->device->dev.devt);
	entry->state = READ_ONCE(stream->state);
	entry->uid = from_kuid_munged(current_user_ns(), stream->uid);
	entry->pid = pid_vnr(stream->pid);
	strscpy(entry->comm, stream->comm, sizeof(entry->comm));
	memcpy(entry->parent, stream->device->parent, sizeof(entry->parent));
	if (stream->copy)
		entry->flags |= PROF_ENTRY_COPY;
	if (stream->dmabuf)
		entry->flags |= PROF_ENTRY_DMABUF;
	if (prof_stream_detached(stream))
		entry->flags |= PROF_ENTRY_DETACHED;
	if (entry->state == PROF_STATE_ORPHAN &&
	    (READ_ONCE(stream->open) || atomic_read(&stream->exports)))
		entry->flags |= PROF_ENTRY_UNPROVEN;
}

/* Describes up to @room streams, and returns how many the caller may see. */
static u32 collect(struct prof_stream_entry *entries, u32 room, bool all)
{
	struct prof_stream *stream;
	u32 count = 0;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry(stream, &registry, registry_node) {
		if (!all && !is_mine(stream))
			continue;
		if (count < room)
			describe(&entries[count], stream);
		count++;
	}
	return count;
}

int prof_registry_list(struct prof_ioc_list *list)
{
	const bool all = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	void __user *to = u64_to_user_ptr(list->entries);
	struct prof_stream_entry *entries;
	const u32 size = min_t(u32, list->entry_size, sizeof(*entries));
	int err = 0;
	u32 room, i;

	if (list->count && size < offsetofend(struct prof_stream_entry, comm))
		return -EINVAL;
	if (list->entry_size > PAGE_SIZE)
		return -E2BIG;

	mutex_lock(&registry_lock);
	room = min(list->count, collect(NULL, 0, all));
	entries = kvcalloc(room, sizeof(*entries), GFP_KERNEL);
	if (entries)
		list->count = collect(entries, room, all);
	mutex_unlock(&registry_lock);
	if (!entries)
		return -ENOMEM;

	for (i = 0; i < room && !err; i++, to += list->entry_size)
		if (copy_to_user(to, &entries[i], size) ||
		    clear_user(to + size, list->entry_size - size))
			err = -EFAULT;
	kvfree(entries);
	return err;
}

void prof_registry_usage(const struct prof_device *device, u32 *streams,
			 u64 *bytes)
{
	struct prof_stream *stream;

	*streams = 0;
	*bytes = 0;
	mutex_lock(&registry_lock);
	list_for_each_entry(stream, &registry, registry_node) {
		if (stream->device != device)
			continue;
		*streams += 1;
		*bytes += READ_ONCE(stream->bytes);
	}
	mutex_unlock(&registry_lock);
}

/* Anything but a stopped orphan pins the module, so only those are left. */
void prof_registry_exit(void)
{
	struct prof_stream *stream, *next;

	list_for_each_entry_safe(stream, next, &registry, registry_node)
		prof_stream_put_user(stream);
}
