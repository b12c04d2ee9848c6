// SPDX-License-Identifier: GPL-2.0
/* Each user's limits on streams and memory, over all devices. */
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "internal.h"

struct prof_account {
	struct list_head node;
	kuid_t uid;
	u32 streams; /* it lives while this is not 0 */
	u64 bytes;
};

static DEFINE_MUTEX(accounts_lock);
static LIST_HEAD(accounts);

static unsigned int max_streams = 256;
module_param(max_streams, uint, 0644);
MODULE_PARM_DESC(max_streams, "Streams that a user may have, orphans included");

static unsigned long max_bytes;
static bool max_bytes_given;

static int max_bytes_set(const char *text, const struct kernel_param *param)
{
	unsigned long long value;
	char *end;

	value = memparse(text, &end);
	if (end == text || !sysfs_streq(end, "") || value > ULONG_MAX)
		return -EINVAL;
	WRITE_ONCE(max_bytes, value);
	max_bytes_given = true;
	return 0;
}

static const struct kernel_param_ops max_bytes_ops = {
	.set = max_bytes_set,
	.get = param_get_ulong,
};
module_param_cb(max_bytes, &max_bytes_ops, &max_bytes, 0644);
MODULE_PARM_DESC(max_bytes, "Memory that a user may pin (2G, or half of RAM)");

void prof_account_init(void)
{
	if (!max_bytes_given)
		max_bytes = min_t(u64, SZ_2G,
				  (u64)totalram_pages() / 2 * PAGE_SIZE);
}

/* Whoever made a user namespace pays for all its ids, unless root did. */
static kuid_t current_payer(void)
{
	struct user_namespace *ns;
	kuid_t uid = current_euid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

static struct prof_account *account_find(kuid_t uid)
{
	struct prof_account *account;

	lockdep_assert_held(&accounts_lock);
	list_for_each_entry(account, &accounts, node)
		if (uid_eq(account->uid, uid))
			return account;
	return NULL;
}

int prof_account_open(struct prof_stream *stream)
{
	struct prof_account *account, *fresh;
	kuid_t uid = current_payer();
	int err = 0;

	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	if (!fresh)
		return -ENOMEM;
	fresh->uid = uid;

	mutex_lock(&accounts_lock);
	account = account_find(uid) ?: fresh;
	if (account->streams >= READ_ONCE(max_streams)) {
		err = -EDQUOT;
	} else {
		if (account == fresh) {
			list_add(&account->node, &accounts);
			fresh = NULL;
		}
		account->streams++;
		stream->account = account;
		stream->payer = uid;
	}
	mutex_unlock(&accounts_lock);
	kfree(fresh);
	return err;
}

/* Refunds whatever is still charged. */
void prof_account_close(struct prof_stream *stream)
{
	struct prof_account *account = stream->account;

	mutex_lock(&accounts_lock);
	account->bytes -= stream->bytes;
	if (!--account->streams) {
		list_del(&account->node);
		kfree(account);
	}
	mutex_unlock(&accounts_lock);
}

int prof_account_charge(struct prof_stream *stream, u64 bytes)
{
	int err = 0;

	mutex_lock(&accounts_lock);
	if (stream->account->bytes + bytes > READ_ONCE(max_bytes)) {
		err = -EDQUOT;
	} else {
		stream->account->bytes += bytes;
		WRITE_ONCE(stream->bytes, stream->bytes + bytes);
	}
	mutex_unlock(&accounts_lock);
	return err;
}

void prof_account_refund(struct prof_stream *stream, u64 bytes)
{
	mutex_lock(&accounts_lock);
	stream->account->bytes -= bytes;
	WRITE_ONCE(stream->bytes, stream->bytes - bytes);
	mutex_unlock(&accounts_lock);
}

void prof_account_info(struct prof_ioc_info *info)
{
	struct prof_account *account;

	info->max_bytes = READ_ONCE(max_bytes);
	info->max_streams = READ_ONCE(max_streams);
	mutex_lock(&accounts_lock);
	account = account_find(current_payer());
	info->bytes = account ? account->bytes : 0;
	info->streams = account ? account->streams : 0;
	mutex_unlock(&accounts_lock);
}
