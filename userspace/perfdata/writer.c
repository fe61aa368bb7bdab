// SPDX-License-Identifier: GPL-2.0
/*
 * perf looks for the table of features where the header says that the data ends.
 * So a flush appends a filler note and a table, and moves the end of the data
 * between the two. When the end moves on, the filler grows to cover its table:
 *
 *   header ... | records | filler  table | records | filler | table | records
 *                                                           ^ the end of the data
 */
#include "perfdata/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "perfdata/head.h"
#include "util/array.h"
#include "util/error.h"

#define MAX_PARTS	8
/* On a full disk, up to this many appends are given up to find room for the table. */
#define NR_RECENT	64
#define MAX_UNWRITTEN	(1 << 20)

struct append {
	uint64_t offset;

	TAILQ_ENTRY(append) link;
};

struct perf_writer {
	int fd;
	char *name;
	bool is_pipe;
	_Atomic bool needs_copy;
	struct file_head head;
	uint64_t flushed;		/* what @end was after the last flush */

	pthread_mutex_t lock;		/* for all below */
	pthread_cond_t progress;
	uint64_t end;
	uint64_t recent[NR_RECENT], nr_appends;
	int err;
	uint64_t failed_at;
	struct records unwritten;

	TAILQ_HEAD(, append) in_flight;	/* by offset */
};

static int write_parts(const struct perf_writer *writer, const struct iovec *parts, int count,
		       uint64_t offset)
{
	struct iovec copy[MAX_PARTS], *left = memcpy(copy, parts, count * sizeof(*parts));

	while (count) {
		ssize_t done = writer->is_pipe ? writev(writer->fd, left, count) :
						 pwritev(writer->fd, left, count, offset);

		if (done < 0 && errno == EINTR)
			continue;
		if (done < 0)
			return -errno;
		offset += done;
		for (; count && (size_t)done >= left->iov_len; count--)
			done -= left++->iov_len;
		if (count)
			*left = (struct iovec){ (char *)left->iov_base + done,
						left->iov_len - done };
	}
	return 0;
}

/* File systems that pin the caller's pages, as 9p and FUSE may, cannot take those of a ring. */
static int write_from_ring(struct perf_writer *writer, const struct iovec *parts, int count,
			   uint64_t offset)
{
	struct records copy = { 0 };
	int err = writer->needs_copy ? -EFAULT : write_parts(writer, parts, count, offset);

	if (err != -EFAULT || writer->is_pipe)
		return err;
	writer->needs_copy = true;
	for (int i = 0; i < count; i++)
		records_put(&copy, parts[i].iov_base, parts[i].iov_len);
	err = write_parts(writer, &(struct iovec){ copy.buf, copy.len }, 1, offset);
	records_free(&copy);
	return err;
}

static int write_at(const struct perf_writer *writer, const void *buf, size_t len, uint64_t offset)
{
	return write_parts(writer, &(struct iovec){ (void *)buf, len }, 1, offset);
}

static int explain(const struct perf_writer *writer, int err)
{
	if (err == -ENOSPC || err == -EDQUOT)
		return fail(-err, "cannot write %s: %m; make room, write elsewhere with -o, or set "
			    "--max-size", writer->name);
	return err ? fail(-err, "cannot write %s: %m", writer->name) : 0;
}

static int append(struct perf_writer *writer, const struct iovec *parts, int count,
		  uint64_t *offset)
{
	struct append self;
	int err;

	pthread_mutex_lock(&writer->lock);
	err = writer->err;
	*offset = self.offset = writer->end;
	if (!err) {
		for (int i = 0; i < count; i++)
			writer->end += parts[i].iov_len;
		writer->recent[writer->nr_appends++ % NR_RECENT] = self.offset;
		TAILQ_INSERT_TAIL(&writer->in_flight, &self, link);
		while (writer->is_pipe && TAILQ_FIRST(&writer->in_flight) != &self)
			pthread_cond_wait(&writer->progress, &writer->lock);
		pthread_mutex_unlock(&writer->lock);

		err = write_from_ring(writer, parts, count, self.offset);

		pthread_mutex_lock(&writer->lock);
		if (err && self.offset < writer->failed_at) {
			writer->err = err;
			writer->failed_at = self.offset;
		}
		TAILQ_REMOVE(&writer->in_flight, &self, link);
		pthread_cond_broadcast(&writer->progress);
	}
	pthread_mutex_unlock(&writer->lock);
	return explain(writer, err);
}

int perf_writer_append(struct perf_writer *writer, const struct iovec *parts, int count)
{
	uint64_t offset;

	return append(writer, parts, count, &offset);
}

int perf_writer_put(struct perf_writer *writer, const struct records *records)
{
	const struct iovec part = { records->buf, records->len };
	int err = records->len ? perf_writer_append(writer, &part, 1) : 0;

	if (!err)
		return 0;
	pthread_mutex_lock(&writer->lock);
	if (writer->unwritten.len < MAX_UNWRITTEN)
		records_put(&writer->unwritten, records->buf, records->len);
	pthread_mutex_unlock(&writer->lock);
	return err;
}

uint64_t perf_writer_size(struct perf_writer *writer)
{
	uint64_t size;

	pthread_mutex_lock(&writer->lock);
	size = MIN(writer->end, writer->failed_at);
	pthread_mutex_unlock(&writer->lock);
	return size;
}

static int write_header(const struct perf_writer *writer, uint64_t data_end, bool with_features)
{
	struct perf_file_header header = writer->head.header;

	header.data.size = data_end - header.data.offset;
	if (!with_features)
		memset(header.features, 0, sizeof(header.features));
	return write_at(writer, &header, sizeof(header), 0);
}

/*
 * Move the end of the data to @offset. First the last flush's filler must grow over its
 * feature table. perf rejects a record that runs past the data, so meanwhile the data is made
 * to end before that filler.
 */
static int end_data_at(const struct perf_writer *writer, uint64_t offset)
{
	const struct perf_event_header grown = { PTCAP_NOTE_TYPE, 0,
						 PTCAP_MIN_NOTE_SIZE + writer->head.table_size };
	uint64_t filler = writer->flushed - grown.size;
	int err = 0;

	if (writer->flushed)
		err = write_header(writer, filler, false) ?:
		      write_at(writer, &grown, sizeof(grown), filler);
	return err ?: write_header(writer, offset, true);
}

int perf_writer_flush(struct perf_writer *writer, uint64_t whole_until)
{
	const struct ptcap_note_filler filler = { { .kind = PTCAP_NOTE_FILLER }, whole_until };
	struct records record = { 0 };
	uint64_t offset;
	int err;

	if (writer->is_pipe || perf_writer_size(writer) == writer->flushed)
		return 0;
	records_add_note(&record, &filler.note, sizeof(filler), NULL, 0);
	records_put(&record, writer->head.table, writer->head.table_size);
	err = append(writer, &(struct iovec){ record.buf, record.len }, 1, &offset);
	records_free(&record);

	pthread_mutex_lock(&writer->lock);
	while (!TAILQ_EMPTY(&writer->in_flight) && TAILQ_FIRST(&writer->in_flight)->offset < offset)
		pthread_cond_wait(&writer->progress, &writer->lock);
	if (writer->failed_at <= offset)
		err = writer->err;
	pthread_mutex_unlock(&writer->lock);

	err = err ?: end_data_at(writer, offset + PTCAP_MIN_NOTE_SIZE);
	if (!err)
		writer->flushed = offset + PTCAP_MIN_NOTE_SIZE + writer->head.table_size;
	return explain(writer, err);
}

int perf_writer_open(struct perf_writer **result, int fd, const char *name,
		     const struct file_description *description, const struct records *build_ids)
{
	struct perf_writer *writer = xmalloc(sizeof(*writer));
	struct records start = { 0 };
	int err;

	*writer = (struct perf_writer){
		.fd = fd, .name = xstrdup(name), .is_pipe = !description->seekable,
		.lock = PTHREAD_MUTEX_INITIALIZER, .progress = PTHREAD_COND_INITIALIZER,
		.failed_at = UINT64_MAX,
	};
	TAILQ_INIT(&writer->in_flight);
	*result = writer;
	if (writer->is_pipe)
		head_add_pipe(&start, description, build_ids);
	else
		head_add_file(&start, &writer->head, description, build_ids);
	err = perf_writer_put(writer, &start);
	records_free(&start);
	return err;
}

static int finish(struct perf_writer *writer, const struct records *build_ids)
{
	struct perf_file_section table[LAST_FEATURE + 1];
	const struct iovec parts[] = { { table, writer->head.table_size },
				       { build_ids->buf, build_ids->len } };

	memcpy(table, writer->head.table, sizeof(table));
	table[0].offset = writer->end + writer->head.table_size;
	table[0].size = build_ids->len;
	return write_parts(writer, parts, ARRAY_SIZE(parts), writer->end) ?:
	       end_data_at(writer, writer->end);
}

/* End the file at @offset, with @len bytes of the sideband that was not written. */
static bool end_file_at(const struct perf_writer *writer, uint64_t offset, size_t len)
{
	const struct iovec parts[] = { { writer->unwritten.buf, len },
				       { (void *)writer->head.table, writer->head.table_size } };

	return !write_parts(writer, parts, ARRAY_SIZE(parts), offset) &&
	       !end_data_at(writer, offset + len) &&
	       !ftruncate(writer->fd, offset + len + writer->head.table_size);
}

/*
 * After a failed write, end the file properly, giving up as few of the last appends as it takes to
 * make room. If that fails, the file ends at the last flush.
 */
static void salvage(const struct perf_writer *writer)
{
	uint64_t at = MIN(writer->end, writer->failed_at), earlier;

	if (!writer->flushed)
		return;
	for (;; at = earlier) {
		earlier = 0;
		for (size_t i = 0; i < NR_RECENT; i++)
			if (writer->recent[i] < at)
				earlier = MAX(earlier, writer->recent[i]);
		if (end_file_at(writer, at, writer->unwritten.len))
			return;
		if (earlier < writer->flushed)
			break;
	}
	if (!end_file_at(writer, at, 0) && ftruncate(writer->fd, writer->flushed))
		warning("%s ends in bytes of no use: %m", writer->name);
}

int perf_writer_close(struct perf_writer *writer, const struct records *build_ids)
{
	int err = writer->err;

	if (!writer->is_pipe) {
		err = err ?: finish(writer, build_ids);
		if (err)
			salvage(writer);
	}
	err = explain(writer, err);
	records_free(&writer->unwritten);
	free(writer->name);
	free(writer);
	return err;
}
