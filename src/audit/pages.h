/* The two readable forms of an export. Each function adds to `out`. */
#ifndef ATL_AUDIT_PAGES_H
#define ATL_AUDIT_PAGES_H

#include "atl/audit.h"

void atl_csv_head(struct atl_buf *out);
void atl_csv_row(struct atl_buf *out, const struct atl_line *line);

void atl_html_head(struct atl_buf *out, const struct atl_checkpoint *checkpoint);
void atl_html_row(struct atl_buf *out, const struct atl_line *line);
void atl_html_foot(struct atl_buf *out);

#endif
