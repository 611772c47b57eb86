/* Reading a file of unknown encoding, in order to search it. Every reading is UTF-8, composed, with LF and no BOM. */
#ifndef ATL_BASE_READING_H
#define ATL_BASE_READING_H

#include "atl/base/buf.h"

enum atl_file_form {
	ATL_FORM_UTF8,
	ATL_FORM_WIDE,	 /* UTF-16 or UTF-32 */
	ATL_FORM_LEGACY, /* some bytes are not UTF-8, and are taken for Windows-1252 */
	ATL_FORM_BINARY,
};

enum atl_file_form atl_file_form(const struct atl_buf *file);

/*
 * Reading 0 of a text file is its text. The others show what a program that reads bytes might find in a file that is
 * wide or binary. Gives false if the file has no reading with this number.
 */
bool atl_file_reading(struct atl_buf *out, const struct atl_buf *file, int number);
/* A text as the readings would spell it. */
char *atl_text_as_read(const char *text);
/* True if Windows-1252 has every character of the text. */
bool atl_text_fits_legacy(const char *text);

#endif
