#include "relay.h"

#include <errno.h>
#include <unistd.h>

enum { CHUNK = 64 * 1024, TERMINAL = 2 };

/* The pipe is the job's own, so that it can open it again as /dev/stdout. */
static bool open_pipe(int *reader, int *writer, struct atl_owner owner, struct atl_error *err)
{
	int ends[2];

	if (atl_os_pipe(ends) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot make a pipe");
	*reader = ends[0];
	*writer = ends[1];
	return owner.uid == geteuid() || fchown(ends[0], owner.uid, owner.gid) == 0 ||
	       atl_fail_errno(err, ATL_E_IO, "cannot give a pipe to the job's user");
}

static bool same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool open_outputs(struct atl_relay *relay, int output, struct atl_owner owner, struct atl_error *err)
{
	const int targets[] = { output, STDERR_FILENO };

	for (size_t i = 0; i < ATL_COUNT(targets); i++) {
		int *inner = &relay->streams.fds[i + 1];

		if (isatty(targets[i])) {
			if (relay->outputs[TERMINAL].to < 0)
				relay->outputs[TERMINAL].to = targets[i];
		} else if (i && same_file(targets[0], targets[1])) {
			/* One pipe for both keeps their order. */
			*inner = fcntl(inner[-1], F_DUPFD_CLOEXEC, 0);
		} else {
			relay->outputs[i].to = targets[i];
			if (!open_pipe(&relay->outputs[i].from, inner, owner, err))
				return false;
		}
	}
	return true;
}

static bool open_input(struct atl_relay *relay, int output, struct atl_owner owner, struct atl_error *err)
{
	struct atl_input *input = &relay->input;
	struct stat st = { 0 };

	if (isatty(STDIN_FILENO) && isatty(output)) {
		input->kind = ATL_INPUT_KEYBOARD;
		return true;
	}
	if (!open_pipe(&input->inner, &input->to, owner, err))
		return false;
	fstat(STDIN_FILENO, &st);
	input->kind = S_ISREG(st.st_mode) ? ATL_INPUT_FILE : ATL_INPUT_STREAM;
	if (S_ISFIFO(st.st_mode) && atl_os_pipe_narrow(input->to) == 0)
		input->kind = ATL_INPUT_PIPE;
	relay->streams.fds[0] = fcntl(input->inner, F_DUPFD_CLOEXEC, 0);
	return (relay->streams.fds[0] >= 0 && fcntl(input->to, F_SETFL, O_NONBLOCK) == 0) ||
	       atl_fail_errno(err, ATL_E_IO, "cannot prepare the job's input");
}

bool atl_relay_open(struct atl_relay *relay, int output, struct atl_owner owner, struct atl_error *err)
{
	*relay = (struct atl_relay){ .streams.fds = { -1, -1, -1 },
				     .input = { .to = -1, .inner = -1 },
				     .outputs = { { -1, -1 }, { -1, -1 }, { -1, -1 } } };
	if (!open_outputs(relay, output, owner, err) || !open_input(relay, output, owner, err))
		return false;
	int terminal = relay->outputs[TERMINAL].to;

	if (terminal < 0)
		return true;
	if (tcgetattr(terminal, &relay->streams.modes) < 0 || ioctl(terminal, TIOCGWINSZ, &relay->streams.size) < 0)
		return atl_fail_errno(err, ATL_E_IO, "cannot read the terminal's settings");
	/* While the user's terminal is not raw, it turns line ends by itself. */
	if (relay->input.kind != ATL_INPUT_KEYBOARD)
		relay->streams.modes.c_oflag &= ~(tcflag_t)OPOST;
	return true;
}

void atl_relay_begin(struct atl_relay *relay, int terminal)
{
	for (size_t i = 0; i < ATL_COUNT(relay->streams.fds); i++)
		atl_close(&relay->streams.fds[i]);
	relay->outputs[TERMINAL].from = terminal;
	for (size_t i = 0; i < ATL_COUNT(relay->outputs); i++)
		if (relay->outputs[i].from >= 0)
			fcntl(relay->outputs[i].from, F_SETFL, O_NONBLOCK);
	if (relay->input.kind == ATL_INPUT_KEYBOARD)
		relay->input.to = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
	atl_relay_take_terminal(relay);
}

void atl_relay_wishes(struct pollfd out[static ATL_RELAY_WISHES], const struct atl_relay *relay)
{
	for (size_t i = 0; i < ATL_COUNT(relay->outputs); i++)
		out[i] = (struct pollfd){ relay->outputs[i].from, POLLIN, 0 };
	out[ATL_RELAY_WISHES - 1] = atl_input_wish(&relay->input);
}

static bool deliver(int fd, const char *bytes, size_t len)
{
	while (len) {
		ssize_t put = write(fd, bytes, len);

		if (put < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else if (put < 0 && errno != EINTR)
			return false;
		bytes += put > 0 ? put : 0;
		len -= put > 0 ? (size_t)put : 0;
	}
	return true;
}

/* Gives true if there may be more. When the reader has gone, the job finds its own pipe closed, as it would unfenced.
 */
static bool carry(struct atl_relay *relay, size_t which)
{
	ATL_AUTO(atl_buf) filtered = { 0 };
	struct atl_output *output = &relay->outputs[which];
	char chunk[CHUNK];
	ssize_t got = read(output->from, chunk, sizeof(chunk));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (got > 0 && which == TERMINAL)
		atl_screen_filter(&filtered, &relay->screen, chunk, (size_t)got);
	if (got > 0 && (which == TERMINAL ? deliver(output->to, filtered.data, filtered.len)
					  : deliver(output->to, chunk, (size_t)got)))
		return true;
	if (got > 0 && errno != EPIPE && which != TERMINAL)
		relay->output_errno = errno;
	atl_close(&output->from);
	return false;
}

void atl_relay_move(struct atl_relay *relay, const struct pollfd ready[static ATL_RELAY_WISHES])
{
	for (size_t i = 0; i < ATL_COUNT(relay->outputs); i++)
		if (ready[i].revents)
			carry(relay, i);
	if (ready[ATL_RELAY_WISHES - 1].revents)
		atl_input_move(&relay->input);
}

void atl_relay_drain(struct atl_relay *relay)
{
	/* More than any pipe holds, and yet an end if something still writes. */
	enum { MOST_READS = 64 };

	for (size_t i = 0; i < ATL_COUNT(relay->outputs); i++)
		for (int reads = 0; reads < MOST_READS && relay->outputs[i].from >= 0 && carry(relay, i);)
			reads++;
}

void atl_relay_resize(const struct atl_relay *relay)
{
	const struct atl_output *terminal = &relay->outputs[TERMINAL];
	struct winsize size;

	if (terminal->from >= 0 && ioctl(terminal->to, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->from, TIOCSWINSZ, &size);
}

void atl_relay_take_terminal(struct atl_relay *relay)
{
	if (relay->input.kind != ATL_INPUT_KEYBOARD || !atl_in_foreground() ||
	    (!relay->raw && tcgetattr(STDIN_FILENO, &relay->saved) < 0))
		return;
	struct termios raw = relay->saved;

	cfmakeraw(&raw);
	relay->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
	atl_relay_resize(relay);
}

void atl_relay_return_terminal(struct atl_relay *relay)
{
	ATL_AUTO(atl_buf) reset = { 0 };

	atl_screen_reset(&reset, &relay->screen);
	deliver(relay->outputs[TERMINAL].to, reset.data, reset.len);
	/* The terminal's answers to the job's questions must not reach the user's shell. */
	if (relay->raw && atl_in_foreground())
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &relay->saved);
	relay->raw = false;
}

void atl_relay_release(struct atl_relay *relay)
{
	atl_relay_return_terminal(relay);
	atl_input_release(&relay->input);
	for (size_t i = 0; i < ATL_COUNT(relay->outputs); i++) {
		atl_close(&relay->outputs[i].from);
		atl_close(&relay->streams.fds[i]);
	}
}
