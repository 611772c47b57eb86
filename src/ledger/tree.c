#include "private.h"

static struct atl_hash node(const struct atl_hash *left, const struct atl_hash *right)
{
	uint8_t bytes[1 + 2 * ATL_HASH_LEN] = { 1 };

	memcpy(bytes + 1, left->bytes, ATL_HASH_LEN);
	memcpy(bytes + 1 + ATL_HASH_LEN, right->bytes, ATL_HASH_LEN);
	return atl_hash_of(ATL_SHA256, bytes, sizeof(bytes));
}

void atl_tree_add(struct atl_tree *tree, const struct atl_hash *leaf)
{
	struct atl_hash carry = *leaf;
	size_t level = 0;

	for (; level + 1 < ATL_COUNT(tree->edge) && (tree->size >> level & 1); level++)
		carry = node(&tree->edge[level], &carry);
	tree->edge[level] = carry;
	tree->size++;
}

struct atl_hash atl_tree_root(const struct atl_tree *tree)
{
	struct atl_hash root = atl_hash_of(ATL_SHA256, "", 0);
	bool any = false;

	for (size_t level = 0; level < ATL_COUNT(tree->edge); level++) {
		if (tree->size >> level & 1) {
			root = any ? node(&tree->edge[level], &root) : tree->edge[level];
			any = true;
		}
	}
	return root;
}
