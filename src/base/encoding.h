/* The encodings of Unicode, for unicode.c and reading.c. */
#ifndef ATL_BASE_ENCODING_H
#define ATL_BASE_ENCODING_H

#include "atl/base/text.h"

struct atl_encoding {
	size_t width;
	bool big_endian;
};

/* Reads one character. Gives its length in bytes, or 0 if there is no valid one. */
size_t atl_encoding_next(int32_t *out, const uint8_t *b, size_t len, struct atl_encoding encoding);

#endif
