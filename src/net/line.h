/* The line between the supervisor and the porter: the gates, the orders, and then frames each way. */
#ifndef ATL_NET_LINE_H
#define ATL_NET_LINE_H

#include "porter.h"

#define ATL_PORTER_ARGUMENT "--be-the-porter"

/* From the supervisor. The porter's frames have an atl_tidings_kind. */
enum atl_command { ATL_COMMAND_ORDERS, ATL_COMMAND_ANSWER, ATL_COMMAND_HOSTS, ATL_COMMAND_DISMISS };

/* Both ends are the same program. `len` bytes of text follow. */
struct atl_frame {
	int kind;
	enum atl_limit limit;
	int64_t id;
	size_t len;
	struct atl_spending spending;
	struct atl_refusal refusal;
};

bool atl_frame_send(int line, struct atl_frame frame, const char *text, size_t len);
/* Takes the first frame out of what was heard, if it is whole. */
bool atl_frame_take(struct atl_frame *out, struct atl_buf *text, struct atl_buf *heard);
/* One read. False once the line has closed. */
bool atl_frame_listen(struct atl_buf *heard, int line, int flags);

/* The porter's end, which is its standard input. */
bool atl_line_take_orders(struct atl_orders *out);
/* Takes in answers until the porter is dismissed or the line closes, and then ends the process. */
_Noreturn void atl_line_attend(void);

/* spawn_linux.c and spawn_darwin.c */

/* A path that runs this program, or NULL. */
char *atl_porter_program(void);
extern const short atl_porter_spawn_flags;
/* In the porter: closes what it has inherited, and keeps other processes out of its memory where that can be done. */
bool atl_porter_seclude(void);

#endif
