// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the guest's writes to the share from being lost. At each stat(2), the 9p
 * of Linux 7.3 takes a file's size from the server, and so drops what it has cached
 * beyond that. No mount option will do: uncached writes cannot take the pages of a
 * perf ring, and with cached attributes the guest misses what the host changes.
 */
#include <linux/fs.h>
#include <linux/kprobes.h>
#include <linux/module.h>

/* This is V9FS_STAT2INODE_KEEP_ISIZE, whose header a module cannot see. */
#define KEEP_ISIZE 1

/* The function's second argument is the inode, and its third has the flags. */
static int keep_size(struct kprobe *probe, struct pt_regs *regs)
{
	struct inode *inode = (struct inode *)regs->si;

	if (inode_is_open_for_write(inode) ||
	    mapping_tagged(inode->i_mapping, PAGECACHE_TAG_DIRTY) ||
	    mapping_tagged(inode->i_mapping, PAGECACHE_TAG_WRITEBACK))
		regs->dx |= KEEP_ISIZE;
	return 0;
}

static struct kprobe probe = { .symbol_name = "v9fs_stat2inode_dotl", .pre_handler = keep_size };

static int __init keep_size_init(void)
{
	return register_kprobe(&probe);
}
module_init(keep_size_init);

MODULE_DESCRIPTION("Keeps 9p from shrinking files that are being written");
MODULE_LICENSE("GPL");
