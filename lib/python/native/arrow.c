// SPDX-License-Identifier: MIT
/*
 * A source as a stream of Arrow's C interface, whose specification fixes the
 * three structures below. A consumer may move a column out of its batch and keep
 * it, so every node of a schema or a batch has its own reference to the whole.
 */
#include "native.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define ARROW_NULLABLE 2

struct arrow_schema {
	const char *format, *name, *metadata;
	int64_t flags, n_children;
	struct arrow_schema **children, *dictionary;
	void (*release)(struct arrow_schema *schema);
	void *private_data;
};

struct arrow_array {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct arrow_array **children, *dictionary;
	void (*release)(struct arrow_array *array);
	void *private_data;
};

struct arrow_stream {
	int (*get_schema)(struct arrow_stream *stream,
			  struct arrow_schema *out);
	int (*get_next)(struct arrow_stream *stream, struct arrow_array *out);
	const char *(*get_last_error)(struct arrow_stream *stream);
	void (*release)(struct arrow_stream *stream);
	void *private_data;
};

/* The nodes under a schema or a batch. The list of its children follows them. */
struct tree {
	struct shared shared;
	void *data; /* the source or the chunk that they point into */
	const void *no_buffer;
	union node {
		struct {
			struct arrow_schema type, entry_type;
		};
		struct {
			struct arrow_array array, entries;
			const void *buffers[2], *entry_buffers[3];
		};
	} nodes[];
};

static void close_tree(void *tree)
{
	shared_put(((struct tree *)tree)->data);
}

static struct tree *tree_new(void *data, size_t columns)
{
	size_t each = sizeof(union node) + sizeof(void *);
	struct tree *tree =
		shared_new(sizeof(*tree) + columns * each, close_tree);

	if (tree)
		tree->data = shared_get(data);
	return tree;
}

#define RELEASE_NODE(node)                                               \
	do {                                                             \
		for (int64_t i = 0; i < (node)->n_children; i++)         \
			if ((node)->children[i]->release)                \
				(node)->children[i]                      \
					->release((node)->children[i]);  \
		if ((node)->dictionary && (node)->dictionary->release)   \
			(node)->dictionary->release((node)->dictionary); \
		(node)->release = NULL;                                  \
		shared_put((node)->private_data);                        \
	} while (0)

static void release_schema(struct arrow_schema *schema)
{
	RELEASE_NODE(schema);
}

static void release_array(struct arrow_array *array)
{
	RELEASE_NODE(array);
}

static struct arrow_schema schema_node(struct tree *tree, const char *format,
				       const char *name)
{
	return (struct arrow_schema){ .format = format,
				      .name = name,
				      .release = release_schema,
				      .private_data = shared_get(tree) };
}

static int get_schema(struct arrow_stream *stream, struct arrow_schema *out)
{
	struct source *source = ((struct cursor *)stream->private_data)->source;
	struct tree *tree = tree_new(source, source->nr_columns);

	if (!tree)
		return ENOMEM;
	*out = schema_node(tree, "+s", "");
	out->metadata = source->metadata;
	out->n_children = (int64_t)source->nr_columns;
	out->children = (void *)&tree->nodes[source->nr_columns];
	for (size_t i = 0; i < source->nr_columns; i++) {
		const struct column *column = &source->columns[i];
		union node *node = &tree->nodes[i];

		out->children[i] = &node->type;
		node->type = schema_node(tree, column->format, column->name);
		if (column->flags & PROF_COLUMN_NULLABLE)
			node->type.flags = ARROW_NULLABLE;
		if (column->flags & PROF_COLUMN_DICTIONARY) {
			node->entry_type = schema_node(tree, "u", "");
			node->type.dictionary = &node->entry_type;
		}
	}
	shared_put(tree);
	return 0;
}

static struct arrow_array array_node(struct tree *tree, size_t length,
				     const void **buffers, int64_t count)
{
	return (struct arrow_array){ .length = (int64_t)length,
				     .n_buffers = count,
				     .buffers = buffers,
				     .release = release_array,
				     .private_data = shared_get(tree) };
}

static void put_column(struct tree *tree, union node *node, bool dictionary,
		       const struct prof_cells *cells, size_t rows)
{
	const void *valid = cells->nulls ? cells->valid : NULL;

	node->buffers[0] = valid;
	node->buffers[1] = cells->values;
	node->entry_buffers[0] = dictionary ? NULL : valid;
	node->entry_buffers[1] = cells->offsets;
	node->entry_buffers[2] = cells->text;
	if (cells->offsets && !dictionary)
		node->array = array_node(tree, rows, node->entry_buffers, 3);
	else
		node->array = array_node(tree, rows, node->buffers, 2);
	node->array.null_count = (int64_t)cells->nulls;
	if (dictionary) {
		node->entries = array_node(tree, cells->entries,
					   node->entry_buffers, 3);
		node->array.dictionary = &node->entries;
	}
}

static int get_next(struct arrow_stream *stream, struct arrow_array *out)
{
	struct cursor *cursor = stream->private_data;
	const struct source *source = cursor->source;
	struct chunk *chunk;
	struct tree *tree;
	int ret = cursor_next(cursor, &chunk);

	out->release = NULL;
	if (ret < 0)
		interrupt_defer();
	if (ret <= 0)
		return -ret;
	tree = tree_new(chunk, source->nr_columns);
	shared_put(chunk);
	if (!tree)
		return ENOMEM;
	chunk = tree->data;
	*out = array_node(tree, chunk->rows, &tree->no_buffer, 1);
	out->n_children = (int64_t)source->nr_columns;
	out->children = (void *)&tree->nodes[source->nr_columns];
	for (size_t i = 0; i < source->nr_columns; i++) {
		out->children[i] = &tree->nodes[i].array;
		put_column(tree, &tree->nodes[i],
			   source->columns[i].flags & PROF_COLUMN_DICTIONARY,
			   chunk_cells(chunk, i), chunk->rows);
	}
	shared_put(tree);
	return 0;
}

static const char *get_last_error(struct arrow_stream *stream)
{
	const struct cursor *cursor = stream->private_data;

	return cursor->err ? cursor->error : "out of memory";
}

static void release_stream(struct arrow_stream *stream)
{
	shared_put(stream->private_data);
	stream->release = NULL;
}

static void free_stream(struct arrow_stream *stream)
{
	if (stream->release)
		stream->release(stream);
	free(stream);
}

static void unwrap_stream(PyObject *capsule)
{
	free_stream(PyCapsule_GetPointer(capsule, STREAM_CAPSULE));
}

static PyObject *arrow_stream(PyObject *module, PyObject *capsule)
{
	struct arrow_stream *stream;
	struct source *source;
	struct cursor *cursor;

	if (!to_source(capsule, &source))
		return NULL;
	cursor = cursor_new(source);
	stream = cursor ? malloc(sizeof(*stream)) : NULL;
	if (!stream) {
		shared_put(cursor);
		return PyErr_NoMemory();
	}
	*stream = (struct arrow_stream){ get_schema, get_next, get_last_error,
					 release_stream, cursor };
	capsule = PyCapsule_New(stream, STREAM_CAPSULE, unwrap_stream);
	if (!capsule)
		free_stream(stream);
	return capsule;
}

PyMethodDef arrow_methods[] = {
	{ "arrow_stream", arrow_stream, METH_O },
	{},
};
