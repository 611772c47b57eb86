#include "stage.h"

bool atl_reviewer_hear(struct atl_ending *ending, const struct atl_hearing *hearing, struct atl_error *err)
{
	(void)ending, (void)hearing, (void)err;
	return true;
}

bool atl_reviewer_packet(struct atl_buf *out, const struct atl_hearing *hearing, struct atl_error *err)
{
	(void)out, (void)hearing;
	return atl_fail(err, ATL_E_UNSUPPORTED, "this version of atl has no reviewer");
}
